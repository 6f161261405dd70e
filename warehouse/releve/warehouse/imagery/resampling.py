"""Bringing values from one set of cells to another."""

import math
import warnings
from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.grid import CELL_TOLERANCE, Frame, Grid, Window, same_crs

TILE = 256
"""Side of a stored tile. Resampling also works on these fixed tiles, so no result depends on the caller's."""
_MOST_SOURCE_CELLS = 2048**2
_KERNEL_MARGIN = 3
_MOST_BLOCK_SIDE = 64

# rasterio hides this about its own scratch datasets, in a way that fails when two threads do it at once.
warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio.warp")


def choose_method(source: Frame, grid: Grid, is_categorical: bool, wanted: str = "auto") -> str:
    """`wanted` is a method of GDAL's, "auto", or "smooth", which never copies one value to several cells."""
    source_cell_area = source.outline(grid.crs).area / (source.width * source.height)
    is_coarser = grid.cell_width * grid.cell_height > 2 * source_cell_area
    if is_categorical:
        return "mode" if is_coarser else "nearest"
    if wanted not in ("auto", "smooth"):
        return wanted
    if is_coarser:
        return "average"
    # Where each cell lies within one source cell, its measured value can be kept.
    to_grid = ~grid.transform(Window(0, 0, 1, 1)) @ source.transform
    corners = [to_grid @ xy for xy in [(0, 0), (1, 0), (0, 1), (source.width, source.height)]]
    nests = same_crs(source.crs, grid.crs) and np.allclose(corners, np.round(corners), 0, CELL_TOLERANCE)
    return "nearest" if nests and wanted == "auto" else "bilinear"


def resample(
    read: Callable[[Window], NDArray], source: Frame, grid: Grid, window: Window, method: str, out: NDArray
) -> None:
    """Fill `out`, (layers, height, width) of floats, from `read`, which gives a window of the source.

    NaN is no observation, and cells that the source does not reach are left as they are.
    """
    from rasterio.warp import Resampling, reproject

    if method == "nearest" and (nearest := nearest_cells(source, grid, window)):
        under, rows, cols, is_inside = nearest
        np.copyto(out, read(under).take(rows, 1).take(cols, 2), where=is_inside)
        return
    reached = grid.window_around(source.outline(grid.crs))
    pieces = [piece for tile in window.tiles(TILE) if (piece := tile.overlap(reached))]
    while pieces:
        piece = pieces.pop()
        wanted = piece.overlap(window)
        needed = _source_window(source, grid.frame(piece)) if wanted else None
        if wanted is None or needed is None:
            continue
        if needed.size * len(out) > _MOST_SOURCE_CELLS and piece.size > 1:
            half = 2 ** math.ceil(math.log2(max(piece.shape))) // 2
            pieces += [part for tile in piece.tiles(half) if (part := tile.overlap(piece))]
            continue
        if method == "average" and (blocks := _whole_blocks(source, grid, piece)):
            out[:, *wanted.slices_in(window)] = _block_means(read(blocks), piece.shape)[:, *wanted.slices_in(piece)]
            continue
        warped = np.full((len(out), *piece.shape), np.nan, out.dtype)
        reproject(
            read(needed),
            warped,
            src_transform=source.transform @ source.transform.translation(needed.col, needed.row),
            src_crs=source.crs,
            src_nodata=np.nan,
            dst_transform=grid.transform(piece),
            dst_crs=grid.crs,
            dst_nodata=np.nan,
            resampling=Resampling[method],
            # GDAL would otherwise widen its kernel by the shapes of the two windows, and blur some tiles.
            XSCALE=1,
            YSCALE=1,
            UNIFIED_SRC_NODATA="NO",
        )
        out[:, *wanted.slices_in(window)] = warped[:, *wanted.slices_in(piece)]


def nearest_cells(source: Frame, grid: Grid, window: Window) -> tuple[Window, NDArray, NDArray, NDArray] | None:
    """The part of the source to read, its row and column under each cell's centre, and which cells it reaches.

    Picking these spares warping each band of a cube. None where the source is rotated or in another CRS.
    """
    to_source = ~source.transform @ grid.transform(Window(0, 0, 1, 1))
    if to_source.b or to_source.d or not same_crs(source.crs, grid.crs):
        return None
    # A centre on the edge of two cells takes the later one, as in GDAL, however the coordinates were rounded.
    rows = np.floor((window.row + np.arange(window.height) + 0.5) * to_source.e + to_source.f + 1e-7).astype(int)
    cols = np.floor((window.col + np.arange(window.width) + 0.5) * to_source.a + to_source.c + 1e-7).astype(int)
    near_rows, near_cols = rows.clip(0, source.height - 1), cols.clip(0, source.width - 1)
    part = Window(*map(int, (near_rows.min(), near_cols.min(), np.ptp(near_rows) + 1, np.ptp(near_cols) + 1)))
    if part.size > 4 * max(window.size, TILE**2):
        return None
    return part, near_rows - part.row, near_cols - part.col, np.outer(rows == near_rows, cols == near_cols)


def _whole_blocks(source: Frame, grid: Grid, window: Window) -> Window | None:
    """The source's cells under a window, if each of its cells is exactly a small block of them."""
    to_source = ~source.transform @ grid.transform(window)
    across, shear_x, col, shear_y, down, row = whole = [round(term) for term in to_source[:6]]
    if shear_x or shear_y or not (0 < across <= _MOST_BLOCK_SIDE and 0 < down <= _MOST_BLOCK_SIDE):
        return None
    blocks = Window(row, col, down * window.height, across * window.width)
    is_inside = blocks.overlap(Window(0, 0, source.height, source.width)) == blocks
    return (
        blocks if is_inside and same_crs(source.crs, grid.crs) and np.allclose(to_source[:6], whole, 0, 1e-7) else None
    )


def _block_means(values: NDArray, shape: tuple[int, int]) -> NDArray:
    """What GDAL's average gives, several times sooner."""
    down, across = values.shape[1] // shape[0], values.shape[2] // shape[1]

    def sums(plane: NDArray, dtype: type) -> NDArray:
        rows = plane.reshape(shape[0], down, -1).sum(axis=1, dtype=dtype)
        return sum((rows[:, step::across] for step in range(1, across)), rows[:, ::across])

    with np.errstate(invalid="ignore"):
        planes = zip(values, ~np.isnan(values), strict=True)
        return np.array([sums(np.where(known, own, 0), np.float64) / sums(known, np.int16) for own, known in planes])


def _source_window(source: Frame, target: Frame) -> Window | None:
    x, y = shapely.get_coordinates(target.outline(source.crs)).T
    cols, rows = ~source.transform @ (x, y)
    row, col = math.floor(rows.min()), math.floor(cols.min())
    around = Window(row, col, math.ceil(rows.max()) - row, math.ceil(cols.max()) - col)
    return around.padded(_KERNEL_MARGIN).overlap(Window(0, 0, source.height, source.width))
