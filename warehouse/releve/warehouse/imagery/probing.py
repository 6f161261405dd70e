"""Reads a raster's header with GDAL, and makes sure that the file is whole."""

import math
import re
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import Interleaving, MaskFlags
from rasterio.io import DatasetReader

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery import hdf4
from releve.warehouse.imagery.band_names import in_nanometres
from releve.warehouse.imagery.headers import Layer
from releve.warehouse.imagery.rasters import is_url, open_file, unreadable
from releve.warehouse.inputs import InputFiles

_TAGS_OF_INTEREST = re.compile("date|time|baseline|product|mission|platform|sensor|satellite", re.IGNORECASE)
_BLOCKS_CHECKED = 5_000


def read_headers(path: str, inputs: InputFiles) -> list[dict[str, Any]]:
    if path.lower().endswith(".hdf") and not is_url(path):
        return hdf4.read_headers(inputs.path(path))
    with open_file(inputs.root, path) as dataset:
        if not dataset.count or "complex" in dataset.dtypes[0]:
            raise StudyError(
                f"{path} has no bands of real numbers at its top level. Convert the variables that you need "
                "to GeoTIFF with gdal_translate."
            )
        if not is_url(path):
            _check_whole(dataset, inputs.path(path))
        flags = dataset.mask_flag_enums[0]
        envi = {key.lower(): value for key, value in dataset.tags(ns="ENVI").items()}
        tags = dataset.tags() | dataset.tags(ns="IMAGERY") | envi
        header = {
            "crs": _crs_text(dataset.crs.to_wkt()) if dataset.crs else None,
            "transform": list(dataset.transform)[:6],
            "width": dataset.width,
            "height": dataset.height,
            "layers": _layers(dataset, envi),
            "mask": "alpha" if MaskFlags.alpha in flags else "mask" if MaskFlags.per_dataset in flags else "",
            "tags": {key.lower(): text[:200] for key, text in tags.items() if _TAGS_OF_INTEREST.search(key)},
        }
        if dataset.driver == "VRT":
            header["sources"] = [inputs.text(file) for file in dataset.files[1:] if Path(file).exists()]
        return [header]


@cache
def _crs_text(wkt: str) -> str | None:
    crs = rasterio.CRS.from_wkt(wkt)
    if not (crs.is_geographic or crs.is_projected):
        return None
    authority = crs.to_authority(confidence_threshold=90)
    return ":".join(authority) if authority else wkt


def _layers(dataset: DatasetReader, envi: dict[str, str]) -> list[dict[str, Any]]:
    is_good = [float(flag) != 0 for flag in re.findall(r"[\d.eE+-]+", envi.get("bbl", ""))]
    if is_good and len(is_good) != dataset.count:
        raise StudyError(
            f"The bad band list (bbl) of {dataset.name} has {len(is_good)} entries for {dataset.count} bands. "
            "Correct its header."
        )
    divisor = float(envi.get("reflectance_scale_factor", 1)) or 1.0
    wavelengths = [_wavelength_nm(dataset.tags(at), label or "") for at, label in enumerate(dataset.descriptions, 1)]
    # Software that knows no wavelengths writes the bands' numbers in their place.
    if dataset.count > 2 and wavelengths == [in_nanometres(at) for at in dataset.indexes]:
        wavelengths = [None] * dataset.count
    columns = dataset.dtypes, dataset.descriptions, dataset.colorinterp, dataset.nodatavals
    layers = []
    for index, (dtype, label, colour, nodata, scale, offset) in enumerate(
        zip(*columns, dataset.scales, dataset.offsets, strict=True), start=1
    ):
        layer = Layer(
            index,
            dtype,
            label=(label or "").strip(),
            colour=colour.name if colour.name in ("red", "green", "blue", "alpha", "palette") else "",
            nodata=None if nodata is None or math.isnan(nodata) else nodata,
            scale=scale / divisor,
            offset=offset / divisor,
            wavelength_nm=wavelengths[index - 1],
            is_bad=bool(is_good) and not is_good[index - 1],
        )
        layers.append({k: v for k, v in layer._asdict().items() if v != Layer._field_defaults.get(k, ...)})
    return layers


def _wavelength_nm(tags: dict[str, str], label: str) -> float | None:
    tags = {key.lower(): value for key, value in tags.items()}
    stated = f"{tags.get('wavelength', '')} {tags.get('wavelength_units', '')}".strip()
    match = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d+)?)\s*(nm|nano\w*|[uµ]m|micro\w*|unknown)?", stated, re.I)
    match = match or re.search(r"(\d+\.?\d*)\s*(nm|nanomet\w+|[uµ]m|micromet\w+)\b", label, re.I)
    return in_nanometres(float(match[1])) if match else None


def _check_whole(dataset: DatasetReader, file: Path) -> None:
    """GDAL opens a truncated file without complaint, and reads the lost part of an ENVI file as zeros."""
    size, needed = file.stat().st_size, 0
    if dataset.driver == "GTiff":
        needed = _end_of_tiff_blocks(dataset)
    elif dataset.driver == "JP2OpenJPEG":
        needed = _end_of_jp2_boxes(file, size)
    elif dataset.driver == "ENVI" and dataset.tags(ns="ENVI").get("file_compression", "0") == "0":
        needed = int(dataset.tags(ns="ENVI").get("header_offset", 0))
        needed += dataset.count * dataset.width * dataset.height * np.dtype(dataset.dtypes[0]).itemsize
    if size < needed:
        raise unreadable(file, f"it ends after {size:,} of at least {needed:,} bytes")
    if dataset.driver != "JP2OpenJPEG":
        last_cell = ((dataset.height - 1, dataset.height), (dataset.width - 1, dataset.width))
        try:
            dataset.read(dataset.count, window=last_cell, masked=True)
        except rasterio.RasterioIOError as error:
            raise unreadable(file, str(error.__cause__ or error)) from error


def _end_of_tiff_blocks(dataset: DatasetReader) -> int:
    height, width = dataset.block_shapes[0]
    bands = [1] if dataset.interleaving == Interleaving.pixel else dataset.indexes[::-1]
    rows, cols = range(math.ceil(dataset.height / height)), range(math.ceil(dataset.width / width))
    return max(
        sum(
            int(dataset.get_tag_item(f"BLOCK_{part}_{col}_{row}", "TIFF", bidx=band) or 0)
            for part in ("OFFSET", "SIZE")
        )
        for band, row, col in islice(product(bands, rows[::-1], cols[::-1]), _BLOCKS_CHECKED)
    )


def _end_of_jp2_boxes(file: Path, size: int) -> int:
    end = 0
    with file.open("rb") as content:
        while end + 8 <= size:
            content.seek(end)
            box = content.read(16)
            length = int.from_bytes(box[:4])
            length = int.from_bytes(box[8:]) if length == 1 else length
            if length < 8 or box.startswith(b"\xff\x4f"):
                # The code stream runs to the end of the file, and must close with its end marker.
                content.seek(size - 2)
                return size if content.read(2) == b"\xff\xd9" else size + 2
            end += length
    return end
