"""The settings of one sensor, guessed from its files: dates, bands, clouds, fill values and scale."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery import band_names
from releve.warehouse.imagery.dates import find_days
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.grouping import arrange, find_grounds
from releve.warehouse.imagery.headers import Raster
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.products import choose_products
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.imagery.side_tables import read_dates, read_wavelengths
from releve.warehouse.imagery.timing import UndatedError, time_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings

_DATE_TABLE = re.compile(r"(.*[_-])?(timeline|dates|timestamps|times)(\.(csv|txt|tsv))?", re.IGNORECASE)
_WAVELENGTH_TABLE = re.compile(r".*wavelength.*\.(csv|txt|tsv)", re.IGNORECASE)
_FILES_GLIMPSED = 12
_MOST_SPECTRAL_BANDS = 16  # of a multispectral sensor


def guess_settings(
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
        notes.append(
            f"Images such as {rasters[0].name} take their year from the names of files or folders, and not from "
            f"--year. If those numbers are no years, set year = {year} for their sensor."
        )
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
