"""Rasters made small enough for the report. Only ground that has data is kept, as a few rectangular pieces."""

import math
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import ArrayLike, NDArray

from releve.warehouse.export.geotiff import extent_of
from releve.warehouse.grid import Window
from releve.warehouse.storage.maps import StoredMap

_DENSE = 0.25
_LONGEST_SIDE = 8_000
"""Browsers refuse larger canvases."""


def windows_with_data(stored: StoredMap, n_cells: int) -> list[Window]:
    """Its tiles, or in an almost empty map the plots in them."""
    if n_cells >= _DENSE * sum(window.size for window in stored.windows):
        return stored.windows
    return [plot for tile in stored.windows for plot in _plots(stored.read(tile) < len(stored.outcomes), tile)]


def pieces_of(windows: Sequence[Window], most: int) -> list[Window]:
    """Rectangles around the windows that hold little empty ground. One, unless the windows are scattered."""
    density = _DENSE
    while len(pieces := _split(windows, density)) > most:
        density /= 4
    return pieces


def shapes_within(sizes: Sequence[tuple[float, float]], most_cells: int) -> list[tuple[int, int]]:
    """The heights and widths of pieces, thinned alike until they fit."""
    cells, side = sum(height * width for height, width in sizes), max(map(max, sizes))
    step = max(1, math.sqrt(cells / most_cells), side / _LONGEST_SIDE)
    return [
        (math.ceil(round(height / step, 3)) or 1, math.ceil(round(width / step, 3)) or 1) for height, width in sizes
    ]


def read_preview(
    path: Path, extent: Window, pieces: Sequence[Window], shapes: Sequence[tuple[int, int]]
) -> tuple[str, set[int]]:
    """The pieces of an exported raster, one after another and deflated, and the values in them. Reads its overviews."""
    with rasterio.Env(GDAL_CACHEMAX=2**25), rasterio.open(path) as file:
        cells = b"".join(
            file.read(
                1, window=rasterio.windows.Window.from_slices(*piece.slices_in(extent)), out_shape=shape
            ).tobytes()
            for piece, shape in zip(pieces, shapes, strict=True)
        )
    is_present = np.zeros(256, bool)
    is_present[np.frombuffer(cells, np.uint8)] = True
    return b64encode(zlib.compress(cells, 3)).decode(), set(np.flatnonzero(is_present).tolist())


def _plots(is_mapped: NDArray[np.bool_], tile: Window) -> Iterator[Window]:
    """What is left between empty rows, and then between empty columns."""
    for top, bottom in _runs(is_mapped.any(axis=1)):
        for left, right in _runs(is_mapped[top:bottom].any(axis=0)):
            rows = np.flatnonzero(is_mapped[top:bottom, left:right].any(axis=1)).tolist()
            yield Window(tile.row + top + rows[0], tile.col + left, rows[-1] - rows[0] + 1, right - left)


def _runs(flags: ArrayLike) -> list[list[int]]:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _split(windows: Sequence[Window], density: float) -> list[Window]:
    hull = extent_of(windows)
    if sum(window.size for window in windows) >= density * hull.size or not windows:
        return [hull]
    axis = int(hull.width > hull.height)
    ordered = sorted(windows, key=lambda window: window[axis])
    # At the widest gap, so that a plot that lies in two tiles stays one piece.
    gaps = {
        cut: (ordered[cut][axis] - ordered[cut - 1][axis], -abs(2 * cut - len(ordered)))
        for cut in range(1, len(ordered))
    }
    cut = max((cut for cut in gaps if len(ordered) <= 8 * (min(cut, len(ordered) - cut) + 1)), key=gaps.__getitem__)
    return _split(ordered[:cut], density) + _split(ordered[cut:], density)
