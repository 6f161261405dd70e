"""Sorting the images given to `releve init` into sensors."""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from releve.warehouse.errors import listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.cubes import are_complementary, span_of
from releve.warehouse.imagery.files import find_rasters, matches
from releve.warehouse.imagery.grouping import find_grounds, refuse_too_many_files
from releve.warehouse.imagery.guessing import guess_settings
from releve.warehouse.imagery.headers import Raster, read_rasters
from releve.warehouse.imagery.products import Product, choose_products, known_products
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.imagery.timing import UndatedError, time_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.base import as_name
from releve.warehouse.settings.sensor import SensorSettings

_NOT_IMAGERY = band_names.as_word(
    "|".join([*band_names.HEIGHTS, "lulc", "labels?", "reference", "classes", "land_?cover", "slope", "aspect"])
)
_DERIVED_MAP = band_names.as_word("change|difference|classified|(?:forest|water|orthomosaic)_mask")
_MOST_LISTED = 12


def describe_imagery(
    patterns: Sequence[str], inputs: InputFiles, year: int | None = None, sensor: str | None = None
) -> tuple[dict[str, SensorSettings], list[str]]:
    """Sensors for these files, folders or globs, and notes on what was assumed or set aside."""
    notes: list[str] = []
    paths = find_rasters(patterns, inputs)
    refuse_too_many_files(sensor or "imagery", paths, inputs)
    rasters = [raster for path in paths for raster in read_rasters(path, inputs)]
    named = [sensor] if sensor and sensor in known_products(inputs.root) else None
    products = choose_products(rasters, named, inputs.root)
    aside = [raster for raster in rasters if not products[raster] and _is_no_imagery(raster)]
    if aside and len(aside) < len(rasters):
        shown = listing(("/".join([*one.folders[-1:], one.name]) for one in aside), 3)
        notes.append(f"Set aside as not imagery: {shown}. [layers] can use such files.")
        products = {raster: product for raster, product in products.items() if raster not in aside}
    sources = _split(products, inputs)
    sensors: dict[str, SensorSettings] = {}
    for members in sources:
        used = sorted({product.name for raster in members if (product := products[raster])})
        keys = _file_keys(patterns, sorted({raster.path for raster in members}), paths, inputs)
        keys |= {"product": named} if named else {}
        name = (
            sensor if sensor and len(sources) == 1 else "_".join(filter(None, [sensor, _name(members, used, sources)]))
        )
        name = as_name(name, "sensor")
        while name in sensors:
            name = f"{name[:45]}_{len(sensors) + 1}"
        sensors[name] = guess_settings(name, members, keys, year, inputs, notes)
    if len(sensors) > 1:
        notes.append(f"The files differ in bands or resolution, so they became the sensors {listing(sensors)}.")
    return sensors, list(dict.fromkeys(notes))


def _is_no_imagery(raster: Raster) -> bool:
    is_named_so = any(_NOT_IMAGERY.search(text) for text in (raster.stem, *raster.folders[-1:]))
    is_named_so = is_named_so or bool(_DERIVED_MAP.search(raster.stem))
    return len(raster.layers) == 1 and (is_named_so or raster.layers[0].colour == "palette")


def _split(products: dict[Raster, Product | None], inputs: InputFiles) -> list[list[Raster]]:
    """Files of one product, or with like bands and resolution, are one source."""
    sources: dict[Any, list[Raster]] = defaultdict(list)
    sizes: list[float] = []
    for raster, product in products.items():
        if product:
            sources[product.family or product.name].append(raster)
            continue
        size = raster.frame.cell_size
        size = next((known for known in sizes if 1 / 1.5 < known / size < 1.5), size)
        if size not in sizes:
            sizes.append(size)
        try:
            timing = time_rasters({raster: None}, {raster: 0}, SensorSettings(dates="descriptions"), inputs, [])[raster]
            count = min(Counter(timing.whens).values())
        except UndatedError:
            count = len(raster.layers)
        # Bands in files of their own may differ in resolution.
        is_band = count == 1 and band_names.band_word(raster.stem)
        sources[count, len(raster.layers) > count, None if is_band else size].append(raster)
    for key, members in list(sources.items()):
        others = [other for other in sources.values() if other is not members]
        if others and all(band_names.band_word(raster.stem) in band_names.NOT_MEASURED for raster in members):
            ground = find_grounds([*members, *(other[0] for other in others)])
            covered = {ground[raster] for raster in members}
            next((other for other in others if ground[other[0]] in covered), others[0]).extend(sources.pop(key))
    return _with_cubes_joined(list(sources.values()))


def _with_cubes_joined(sources: list[list[Raster]]) -> list[list[Raster]]:
    """A VNIR and a SWIR camera that saw the same ground are one source."""

    def belong_together(first: list[Raster], second: list[Raster]) -> bool:
        one, other = (span_of([layer.wavelength_nm for layer in own[0].layers]) for own in (first, second))
        if not (one and other and are_complementary(one, other) and len(first) == len(second)):
            return False
        crs = first[0].frame.crs
        return any(first[0].frame.outline(crs).intersects(raster.frame.outline(crs)) for raster in second)

    joined: list[list[Raster]] = []
    for source in sources:
        if partner := next((earlier for earlier in joined if belong_together(earlier, source)), None):
            partner += source
        else:
            joined.append(source)
    return joined


def _name(members: Sequence[Raster], products: Sequence[str], sources: Sequence[Sequence[Raster]]) -> str:
    if products:
        return products[0] if len(products) == 1 else re.split(r"[\d_]", products[0])[0]
    folders = [source[0].folders[-1:] for source in sources]
    own = members[0].folders[-1:]
    return (
        "imagery" if len(sources) == 1 else own[0] if own and folders.count(own) == 1 else _name_from_stem(members[0])
    )


def _name_from_stem(raster: Raster) -> str:
    return "_".join(re.findall(r"[^\W\d_]{2,}", raster.stem)[:2]) or "imagery"


def _file_keys(patterns: Sequence[str], own: list[str], everything: list[str], inputs: InputFiles) -> dict[str, Any]:
    """Folders and globs are kept where they fit, so that files added later are found."""
    wanted, is_expanded = set(own), len(patterns) > _MOST_LISTED
    if own == everything and not is_expanded:
        return {"files": list(patterns)}
    by_folder = defaultdict(list)
    for path in own:
        by_folder[path.rpartition("/")[0]].append(path)
    files = []
    for folder, paths in by_folder.items():
        prefix = re.match(r"[^\W\d_]*", Path(paths[0]).name)
        starts = ("", prefix[0] if prefix else "")
        globs = [f"{folder}/{start}*{Path(paths[0]).suffix}".removeprefix("" if folder else "/") for start in starts]
        is_plain = len(paths) > 1 and not is_url(folder) and not glob.has_magic(folder)
        fitting = (pattern for pattern in globs if is_plain and set(matches(pattern, inputs)) == set(paths))
        files += [pattern] if (pattern := next(fitting, None)) else paths
    others = [path for path in everything if path not in wanted]
    if not is_expanded and len(files) > max(_MOST_LISTED, len(others)):
        return {"files": list(patterns), "exclude": others}
    return {"files": files}
