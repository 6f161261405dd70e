"""A few thousand cells of each layer, enough to check what a file's metadata claims."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.imagery.headers import Layer, Raster, remembered
from releve.warehouse.imagery.rasters import open_file, unreadable
from releve.warehouse.inputs import InputFiles

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

_SIDE = 64
_PATCHES = 4  # along each side, where thinning the whole file would decode all of it
_CELLS_DECODED = 4_000_000
_USUAL_FILLS = (0, -999, -3000, -9999, -10000, -28672, -32767, -32768, 65535)


class Glimpse(NamedTuple):
    """Stored values of one layer. The percentiles leave out nodata, zeros and other usual fill values."""

    low: float | None
    """The first percentile. None where nothing is left, as for the next two."""
    median: float | None
    high: float | None
    """The 99th percentile."""
    distinct: int
    is_whole: bool
    border: float | None
    """A value that all layers of the file hold on a good part of its rim."""
    stray_fill: float | None
    """A usual fill value, far below any measurement, that is present but not declared."""


def glimpse(raster: Raster, layer: Layer, inputs: InputFiles) -> Glimpse:
    """All layers of the file are looked at together, and remembered."""
    subdataset = layer.subdataset

    def look() -> list[Glimpse]:
        from rasterio import RasterioIOError

        with open_file(inputs.root, raster.path, subdataset) as dataset:
            try:
                cells = _thinned(dataset)
            except RasterioIOError as error:
                raise unreadable(raster.path, str(error.__cause__ or error)) from error
        layers = [own for own in raster.layers if own.subdataset == subdataset]
        border = _border(cells[[own.colour != "alpha" or len(layers) == 1 for own in layers]])
        return [_summary(cells[own.index - 1], own.nodata, border) for own in layers]

    return Glimpse(*remembered(inputs, raster.path, f"glimpse of {subdataset}", look)[layer.index - 1])


def _thinned(dataset: "DatasetReader") -> NDArray:
    height, width = dataset.shape
    if height * width * dataset.count <= _CELLS_DECODED or dataset.overviews(1):
        return dataset.read(out_shape=(dataset.count, min(height, _SIDE), min(width, _SIDE)))

    def spans(length: int) -> list[tuple[int, int]]:
        side = min(_SIDE // _PATCHES, length)
        return [(int(start), int(start) + side) for start in np.linspace(0, length - side, _PATCHES)]

    return np.block([[dataset.read(window=(rows, cols)) for cols in spans(width)] for rows in spans(height)])


def _border(cells: NDArray) -> float | None:
    rim = np.concatenate([cells[:, 0], cells[:, -1], cells[:, :, 0], cells[:, :, -1]], axis=1)
    values, counts = np.unique(rim[0, (rim == rim[0]).all(axis=0)], return_counts=True)
    return float(values[counts.argmax()]) if counts.size and counts.max() >= 0.05 * rim.shape[1] else None


def _summary(cells: NDArray, nodata: float | None, border: float | None) -> Glimpse:
    present = cells[np.isfinite(cells) & (cells != (np.nan if nodata is None else nodata))].astype(float)
    is_fill = np.isin(present, _USUAL_FILLS) | (np.abs(present) > 1e30)
    values = np.sort(present[~is_fill])
    low, median, high = (float(values[int(q * values.size)]) if values.size else None for q in (0.01, 0.5, 0.99))
    strays = present[is_fill & (present < min(-998, 2 * (low or 0)))]
    return Glimpse(
        low,
        median,
        high,
        distinct=len(np.unique(present)),
        is_whole=bool((values % 1 == 0).all()),
        border=None if border == nodata else border,
        stray_fill=float(strays.min()) if strays.size else None,
    )
