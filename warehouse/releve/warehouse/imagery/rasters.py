"""Opening rasters, wherever they lie and whatever their format."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.errors import UnusableImageryError
from releve.warehouse.imagery.scene import Band

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

# GDAL keeps the retry settings of a file's opening for all later reads. The user's environment overrides these.
_HTTP_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_MAX_RETRY": "5",
    "GDAL_HTTP_RETRY_DELAY": "0.5",
    "GDAL_HTTP_CONNECTTIMEOUT": "30",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
    "AWS_NO_SIGN_REQUEST": "YES",
}


def is_url(path: str) -> bool:
    return "://" in path


def open_raster(root: Path, band: Band) -> "DatasetReader":
    """The dataset in which the band is number `band.index`. The caller closes it.

    Its place on the ground is `band.frame`: the dataset itself may lack a coordinate system.
    """
    return open_file(root, band.path, band.subdataset)


def open_file(root: Path, path: str, subdataset: str | None = None) -> "DatasetReader":
    import rasterio

    if subdataset is not None:
        from releve.warehouse.imagery import hdf4

        return hdf4.open_dataset(root / path, subdataset)
    options = {key: value for key, value in _HTTP_OPTIONS.items() if is_url(path) and key not in os.environ}
    try:
        with rasterio.Env(**options), warnings.catch_warnings():
            # A missing georeference is reported as an error that names the remedy.
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            return rasterio.open(path if is_url(path) else root / path)
    except rasterio.RasterioIOError as error:
        raise unreadable(path, str(error)) from error


def unreadable(path: str | Path, cause: str) -> StudyError:
    remedy = (
        "Check the address and the connection."
        if is_url(str(path))
        else "It is truncated, damaged or no raster. Copy or download it again, or leave it out."
    )
    return UnusableImageryError(f"{path} cannot be read ({cause.rstrip('.')}). {remedy}", path)
