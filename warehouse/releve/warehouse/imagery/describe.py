"""What `releve init` writes about imagery: sensors, with every guess spelled out."""

import glob
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.cubes import are_complementary, span_of
from releve.warehouse.imagery.dates import find_days
from releve.warehouse.imagery.discovery import arrange, find_grounds, refuse_too_many_files
from releve.warehouse.imagery.files import find_rasters, matches
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.headers import Raster, read_rasters
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import Product, choose_products, known_products
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.imagery.side_tables import read_dates, read_wavelengths
from releve.warehouse.imagery.timing import UndatedError, time_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.base import as_name
from releve.warehouse.settings.sensor import SensorSettings

_NOT_IMAGERY = band_names.as_word(
    "|".join([*band_names.HEIGHTS, "lulc", "labels?", "reference", "classes", "land_?cover", "slope", "aspect"])
)
_DERIVED_MAP = band_names.as_word("change|difference|classified|(?:forest|water|orthomosaic)_mask")
_DATE_TABLE = re.compile(r"(.*[_-])?(timeline|dates|timestamps|times)(\.(csv|txt|tsv))?", re.IGNORECASE)
_WAVELENGTH_TABLE = re.compile(r".*wavelength.*\.(csv|txt|tsv)", re.IGNORECASE)
_FILES_GLIMPSED = 12
_MOST_SPECTRAL_BANDS = 16  # of a multispectral sensor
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
        name = base = as_name(name, "sensor")
        while name in sensors:
            name = f"{base[:45]}_{len(sensors) + 1}"
            base = name
        sensors[name] = _describe(name, members, keys, year, inputs, notes)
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
        sizes.append(size) if size not in sizes else None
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
    return "imagery" if len(sources) == 1 else own[0] if own and folders.count(own) == 1 else _by_content(members[0])


def _by_content(raster: Raster) -> str:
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


def _describe(
    name: str, rasters: list[Raster], keys: dict[str, Any], year: int | None, inputs: InputFiles, notes: list[str]
) -> SensorSettings:
    keys |= _time_keys(rasters, keys, year, inputs, notes)
    scenes = arrange(name, rasters, SensorSettings(**keys), inputs, notes)
    fullest = max(scenes, key=len)
    names = {piece.name for scene in scenes for piece in scene}
    if used := sorted({scene[0].product.name for scene in scenes if scene[0].product}):
        keys["product"] = used
        wanted = {rule.band for scene in scenes if scene[0].product for rule in scene[0].product.quality}
        if wanted and not wanted & names:
            notes.append(f"{name} has no {listing(sorted(wanted))} band, so clouds are not masked. Add its files.")
            keys["quality"] = []
        return SensorSettings(**keys)
    if masks := [band for band in band_names.CLOUD_MASKS if band in names]:
        keys["quality"] = [{"band": band} for band in masks]
        notes.append(f"Cells where {listing(masks)} is not 0 are taken as cloudy.")
    if unused := sorted({piece.name for piece in fullest if piece.is_code} - set(masks)):
        notes.append(f"Kept in the pixel table, but not as measurements: {listing(unused)}.")
    if len(fullest) > 1 and len({piece.raster for piece in fullest}) == 1:
        if not any(piece.layer.label for piece in fullest) and "red" in names and len(names) == len(fullest):
            keys["bands"] = [piece.name for piece in fullest]
        for table in _tables_near(fullest[0].raster, _WAVELENGTH_TABLE, 3, inputs):
            if not fullest[0].wavelength_nm and len(read_wavelengths(table, inputs)) == len(fullest):
                keys.setdefault("wavelengths", table)
                notes.append(f"Wavelengths are read from {keys['wavelengths']}.")
    if "wavelengths" not in keys and not fullest[0].wavelength_nm and len(names) > _MOST_SPECTRAL_BANDS:
        notes.append(f"{name} has {len(names)} bands of one time. If they are several dates, set dates and bands.")
    measured = [[piece for piece in scene if not piece.is_code] for scene in scenes]
    sample = measured[:: max(1, len(measured) // _FILES_GLIMPSED)]
    return SensorSettings(**keys, **_value_keys([piece for scene in sample for piece in scene], keys, inputs, notes))


def _time_keys(
    rasters: list[Raster], keys: dict[str, Any], year: int | None, inputs: InputFiles, notes: list[str]
) -> dict[str, Any]:
    products, grounds = choose_products(rasters, keys.get("product"), inputs.root), find_grounds(rasters)

    def timed(**own: Any) -> list[Any]:
        return [one.whens for one in time_rasters(products, grounds, SensorSettings(**own), inputs, []).values()]

    def works(**own: Any) -> bool:
        try:
            return bool(timed(**own))
        except UndatedError:
            return False

    if works(dates="descriptions"):
        return {"dates": "descriptions"}
    for table in _tables_near(rasters[0], _DATE_TABLE, 1, inputs):
        rows = read_dates(table, inputs)
        is_by_file = any(file for file, _ in rows)
        are_stacks = len(rows) > 1 and all(len(raster.layers) % len(rows) == 0 for raster in rasters)
        # Files with a day in each name are single dates, which such a table merely lists.
        if is_by_file or (
            are_stacks and not all(day and not day.has_others for day in find_days([one.stem for one in rasters]))
        ):
            notes.append(f"Dates are read from {table}.")
            return {"dates": table}
    if not works():
        if year is None:
            raise StudyError(
                f"No date was found for {listing((raster.name for raster in rasters), 3)} in names, band descriptions "
                "or tags. Give the year of the imagery, such as --year 2020."
            )
        return {"year": year}
    if year is not None and timed(year=year) != timed():
        return {"year": year}
    return next(({"dates": one} for one in ("names", "tags") if works(dates=one) and timed(dates=one) == timed()), {})


def _tables_near(raster: Raster, pattern: re.Pattern[str], levels: int, inputs: InputFiles) -> Iterator[str]:
    for folder in [] if is_url(raster.path) else inputs.path(raster.path).parents[:levels]:
        yield from (
            inputs.text(file) for file in sorted(folder.glob("*")) if pattern.fullmatch(file.name) and file.is_file()
        )


def _value_keys(pieces: Sequence[Piece], keys: dict[str, Any], inputs: InputFiles, notes: list[str]) -> dict[str, Any]:
    """Fill values and a scale that the files do not declare."""
    found: dict[str, Any] = {}
    seen = [glimpse(piece.raster, piece.layer, inputs) for piece in pieces]
    if strays := sorted({one.stray_fill for one in seen if one.stray_fill is not None}):
        found["nodata"] = strays
        notes.append(f"{listing(f'{value:g}' for value in strays)} is taken as nodata, though the files do not say so.")
    borders = Counter(one.border for piece, one in zip(pieces, seen, strict=True) if not piece.has_mask)
    if fills := [value for value, _ in borders.most_common() if value in (0, 255, 65535)]:
        found["fill"] = fills[0]
        notes.append(f"A border where all bands are {fills[0]:g} is taken as outside the image (fill).")
    highs = [one.high for one in seen if one.high is not None]
    is_spectral = "wavelengths" in keys or all(one.centre_nm or one.name in band_names.SPECTRAL for one in pieces)
    is_unscaled = all(piece.layer.scale == 1 and not piece.layer.colour for piece in pieces)
    if is_spectral and is_unscaled and highs and 1500 < sorted(highs)[int(0.9 * len(highs))] <= 12_000:
        found["scale"] = 0.0001
        notes.append("The values look like reflectance x 10000, so scale is 0.0001. Remove it if they are not.")
    return found
