"""HDF-EOS grids, as MODIS products come. The GDAL in rasterio's wheels cannot read HDF4."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rasterio
from affine import Affine
from rasterio.io import DatasetReader

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.rasters import unreadable

_DTYPES = {5: "float32", 6: "float64", 20: "int8", 21: "uint8", 22: "int16", 23: "uint16", 24: "int32"}
_DTYPES |= {3: "uint8", 25: "uint32"}
_LIBRARY_LOCK = threading.Lock()  # the HDF4 library is not thread-safe


def read_headers(path: Path) -> list[dict[str, Any]]:
    """One header for each grid in the file, with a layer for each of its two-dimensional fields."""
    with _opened(path) as file:
        headers = []
        for header, fields in _grids(file, path):
            layers = []
            for field in fields:
                dataset = file.select(field)
                if dataset.info()[1] == 2:
                    layers.append(_layer(field, dataset.info()[3], dataset.attributes()))
            headers.append({**header, "layers": layers})
        return headers


def open_dataset(path: Path, field: str) -> DatasetReader:
    with _opened(path) as file:
        header = next(header for header, fields in _grids(file, path) if field in fields)
        values = file.select(field).get()
    profile = {**header, "transform": Affine(*header["transform"]), "count": 1, "dtype": values.dtype}
    dataset = rasterio.open(field, "w+", driver="MEM", **profile)
    dataset.write(values, 1)
    return dataset


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        from pyhdf.error import HDF4Error
        from pyhdf.SD import SD
    except ImportError as error:
        raise StudyError(
            f'{path.name} is an HDF4 file, which needs an extra. In Relevé\'s folder, run: pip install ".[hdf4]"'
        ) from error
    with _LIBRARY_LOCK:
        try:
            file = SD(str(path))
            try:
                yield file
            finally:
                file.end()
        except (HDF4Error, ValueError) as error:
            raise unreadable(path, str(error)) from error


def _grids(file: Any, path: Path) -> Iterator[tuple[dict[str, Any], list[str]]]:
    structure = file.attributes().get("StructMetadata.0", "")
    grids = re.findall(r"\bGROUP=GRID_\d+(.*?)END_GROUP=GRID_\d+", structure, re.DOTALL)
    if not grids or any("GCTP_SNSOID" not in grid for grid in grids):
        raise StudyError(
            f"{path} holds no sinusoidal HDF-EOS grid, so its place on the ground is unknown. Convert it to GeoTIFF."
        )
    for grid in grids:
        values = dict(re.findall(r"(\w+)=\(?([^)\n]*)", grid))
        width, height = int(values["XDim"]), int(values["YDim"])
        left, top = map(float, values["UpperLeftPointMtrs"].split(","))
        right, bottom = map(float, values["LowerRightMtrs"].split(","))
        radius = float(values["ProjParams"].split(",")[0])
        header = {
            "crs": f"+proj=sinu +lon_0=0 +x_0=0 +y_0=0 +R={radius} +units=m +no_defs",
            "transform": [(right - left) / width, 0, left, 0, (bottom - top) / height, top],
            "width": width,
            "height": height,
        }
        yield header, [name for name in re.findall(r'DataFieldName="(.*?)"', grid) if name in file.datasets()]


def _layer(field: str, type_code: int, attributes: dict[str, Any]) -> dict[str, Any]:
    factor = attributes.get("scale_factor", 1.0)
    # Vegetation index products state a divisor where the others state a factor.
    scale = 1 / factor if factor > 1 else factor
    return {
        "index": 1,
        "subdataset": field,
        "label": field,
        "dtype": _DTYPES[type_code],
        "nodata": attributes.get("_FillValue"),
        "scale": scale,
        "offset": 0.0 - attributes.get("add_offset", 0.0) * scale,
    }
