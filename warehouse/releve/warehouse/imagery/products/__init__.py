"""Products: what the files of a known sensor are called and what their numbers mean. Each is one TOML file."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.imagery.band_names import check_names
from releve.warehouse.imagery.headers import Raster, bare
from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.sensor import QualityRule


class Encoding(Settings):
    """How measurements are stored. A band's own keys override its product's."""

    scale: float = 1.0
    offset: float = 0.0
    """The physical value is stored * scale + offset."""
    nodata: tuple[float, ...] = ()
    valid_range: tuple[float, float] | None = None
    """Stored values outside it mean no observation."""


class ProductBand(Encoding):
    """[bands.NAME] of a product."""

    match: re.Pattern[str] | None = None
    """What a band description, asset or file name calls this band, as a whole word in any case."""
    wavelength_nm: float | None = None
    width_nm: float | None = None
    """Full width at half maximum, to simulate the band from a spectrum."""
    solar_irradiance: float | None = None
    """In W m-2 µm-1, to turn radiance into reflectance."""
    is_quality: bool = False


class Product(Encoding):
    """A product's file."""

    name: str
    family: str | None = None
    """Products of one family have like bands, and `releve init` makes them one sensor."""
    recognise: re.Pattern[str] | None = None
    """Found in the path or the tags of the product's files. Without it, the product has to be named."""
    scene: re.Pattern[str] | None = None
    """The part of a path that all files of one acquisition share, and that holds its date."""
    ignore: re.Pattern[str] | None = None
    """Found in the paths of files to pass over, such as previews."""
    band_orders: tuple[list[str], ...] = ()
    """The bands of files that hold several without naming them: one list for each number of bands."""
    metadata: Literal["sentinel2", "worldview"] | None = None
    """The kind of metadata file that gives each scene's calibration."""
    bands: dict[str, ProductBand]
    quality: tuple[QualityRule, ...] = ()

    def band_in(self, text: str) -> str | None:
        """The band that a text speaks of. The last one counts, since a product's name comes first."""
        found = [
            (match.end(), len(match[0]), name)
            for name, band in self.bands.items()
            for match in _word(band.match.pattern if band.match else name).finditer(text)
        ]
        return max(found)[2] if found else text.lower() if text.lower() in self.bands else None

    def encoding(self, name: str) -> Encoding:
        band = self.bands[name]
        own = {key: getattr(band, key) for key in band.model_fields_set & set(Encoding.model_fields)}
        return band if band.is_quality else self.model_copy(update=own)


def acquisition_of(raster: Raster, product: Product | None) -> str | None:
    """What its catalog or its product calls the scene that a file belongs to."""
    found = [match[0] for match in product.scene.finditer(bare(raster.path))] if product and product.scene else []
    return raster.tags.get("stac_item") or (found[-1] if found else None)


def known_products(root: Path) -> dict[str, Product]:
    """The study's own, from its folder `sensors`, come first and replace those of the same name."""
    own = {file.stem: _read(file) for file in sorted((root / "sensors").glob("*.toml"))}
    return own | {name: product for name, product in _built_in().items() if name not in own}


def candidate_products(named: list[str] | None, root: Path) -> list[Product]:
    """Those named, or else all."""
    known = known_products(root)
    for name in named or ():
        if name not in known:
            raise StudyError(
                f'product = "{name}" is not known.{did_you_mean(name, known)} The products are {listing(known)}. '
                f"Add your own as sensors/{name}.toml in the study folder."
            )
    return [known[name] for name in (known if named is None else named)]


def choose_products(rasters: Sequence[Raster], named: list[str] | None, root: Path) -> dict[Raster, Product | None]:
    """Each raster's product: the one named, or else whichever candidate recognises it."""
    candidates = candidate_products(named, root)
    if named and len(named) == 1:
        return dict.fromkeys(rasters, candidates[0])
    chosen = {
        raster: recognise([raster.name, " ".join(raster.tags.values()), *raster.folders[:-6:-1]], candidates)
        for raster in rasters
    }
    if named and (strangers := [raster.path for raster, product in chosen.items() if not product]):
        raise StudyError(f"{strangers[0]} is not named like any of {listing(named)}. Give it a sensor of its own.")
    return chosen


def recognise(texts: Sequence[str], candidates: Sequence[Product]) -> Product | None:
    """By the first text that any product recognises."""
    return next((one for text in texts for one in candidates if one.recognise and one.recognise.search(text)), None)


@cache
def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


@cache
def _built_in() -> dict[str, Product]:
    return {file.stem: _read(file) for file in sorted(Path(__file__).parent.glob("*.toml"))}


def _read(file: Path) -> Product:
    try:
        product = Product.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")) | {"name": file.stem})
    except ValidationError as error:
        first = error.errors()[0]
        raise StudyError(f"{file}, at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}") from None
    except ValueError as error:
        raise StudyError(f"{file} is not valid TOML: {error}.") from None
    check_names(list(product.bands), str(file))
    used = {name for order in product.band_orders for name in order} | {rule.band for rule in product.quality}
    if unknown := sorted(used - set(product.bands)):
        raise StudyError(f'{file} speaks of the band "{unknown[0]}". Describe it under [bands.{unknown[0]}].')
    return product
