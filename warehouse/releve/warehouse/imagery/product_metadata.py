"""Calibration from the metadata files that Sentinel-2 and WorldView-2 scenes bring."""

import math
import re
from datetime import datetime
from pathlib import Path

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.dates import parse_time
from releve.warehouse.imagery.piece import Piece
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles

_SENTINEL2_OFFSET = -0.1
_FIRST_BASELINE_WITH_OFFSET = 400
_FIRST_DAY_WITH_OFFSET = datetime(2022, 1, 25)
_FOLDERS_UP_TO_SAFE = 5


def sentinel2_offset(piece: Piece, inputs: InputFiles) -> tuple[float, str]:
    """The offset that metadata claims, in reflectance, and what leaves it in doubt if anything does."""
    raster = piece.raster
    if raster.tags.get("earthsearch:boa_offset_applied") == "True":
        return 0.0, "the offset is taken as removed, as the catalog says, but no dark ground confirms it."
    for folder in [] if is_url(raster.path) else inputs.path(raster.path).parents[:_FOLDERS_UP_TO_SAFE]:
        for file in (folder / "MTD_MSIL2A.xml", folder / "MTD_MSIL1C.xml"):
            if file.is_file():
                return _offset_in(file, inputs), ""
    stated = [re.sub(r"\D", "", text) for key, text in raster.tags.items() if "baseline" in key]
    stated += re.findall(r"_N(0\d{3})_", " ".join([raster.path, *raster.tags.values()]))
    if baseline := next(filter(None, stated), None):
        return (_SENTINEL2_OFFSET if int(baseline) >= _FIRST_BASELINE_WITH_OFFSET else 0.0), ""
    if piece.layer.offset:
        return piece.layer.offset, ""
    if piece.when.time and piece.when.time >= _FIRST_DAY_WITH_OFFSET:
        return (
            _SENTINEL2_OFFSET,
            "no baseline is stated, so the offset of -0.1 is inferred from the date and the values.",
        )
    return 0.0, "no baseline is stated, so no offset is applied, but it is as bright as a reprocessed scene with one."


def _offset_in(file: Path, inputs: InputFiles) -> float:
    def read() -> float:
        found = re.search(rb"<(?:BOA|RADIO)_ADD_OFFSET\b[^>]*>\s*(-?\d+)", file.read_bytes())
        return int(found[1]) / 10_000 if found else 0.0

    return inputs.remember(file, "offset", read)


def worldview_scale(piece: Piece, calibration: str, inputs: InputFiles) -> float:
    """From digital numbers to radiance (W m-2 sr-1 µm-1) or top-of-atmosphere reflectance."""
    image, band = inputs.path(piece.raster.path), piece.described
    stems = dict.fromkeys((image.stem, re.sub(r"_R\d+C\d+", "", image.stem)))  # tiles share one file
    files = (image.with_name(stem + suffix) for stem in stems for suffix in (".IMD", ".imd", ".XML", ".xml"))
    file = next((file for file in files if file.is_file()), None)
    remedy = 'Put the complete IMD or XML file beside the image, or set calibration = "none".'
    if file is None or band is None or band.match is None or band.solar_irradiance is None:
        raise StudyError(f"{piece.raster.path} has no metadata with calibration factors. {remedy}")
    text = file.read_text(encoding="utf-8", errors="replace")

    def value(key: str, after: str = "") -> str:
        # IMD writes `key = value;` where XML writes <KEY>value</KEY>.
        found = re.search(rf"{after}\b{key}\s*[=>]\s*([^;<\s]+)", text, re.IGNORECASE | re.DOTALL)
        if not found:
            raise StudyError(f"{inputs.text(file)} gives no {key} for {piece.name}. {remedy}")
        return found[1]

    group = rf"\b(?:{band.match.pattern})\b(?:(?!END_GROUP|</BAND_).)*?"
    radiance = float(value("absCalFactor", group)) / float(value("effectiveBandwidth", group))
    if calibration == "radiance":
        return radiance
    when = parse_time(value("(?:firstLineTime|earliestAcqTime)")) or piece.when
    day = when.time.timetuple().tm_yday if when.time else 94
    sun_distance_au = 1 - 0.01672 * math.cos(math.radians(0.9856 * (day - 4)))
    sun_height = math.sin(math.radians(float(value("meanSunEl"))))
    return radiance * math.pi * sun_distance_au**2 / (band.solar_irradiance * sun_height)
