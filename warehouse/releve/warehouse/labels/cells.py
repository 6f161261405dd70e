"""The cells that labelled points, lines and polygons stand for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.grid import CELL_TOLERANCE, Window
from releve.warehouse.region import holds_centres

_CELLS_AT_ONCE = 2**20
_PIECE_SIDE = 256


class LabelCells(NamedTuple):
    shape: NDArray
    """The position of the label."""
    row: NDArray
    col: NDArray
    stands_for: NDArray
    """1, or more in a polygon so large that only every few rows and columns were taken."""


def concatenate(parts: list[LabelCells]) -> LabelCells:
    empty = LabelCells(*np.zeros((4, 0), np.int64))
    return LabelCells(*(np.concatenate(arrays) for arrays in zip(empty, *parts, strict=True)))


def cells_touched(shapes: NDArray) -> LabelCells:
    """The cells that hold points, or that lines run through. Shapes are in cell units."""
    points, shape = shapely.get_coordinates(shapely.segmentize(shapes, 0.5), return_index=True)
    # A point on a cell's edge must stay in one cell when reprojection moves it by a rounding error.
    cols, rows = np.floor(points + CELL_TOLERANCE).astype(np.int64).T
    shape, rows, cols = np.unique([shape, rows, cols], axis=1)
    return LabelCells(shape, rows, cols, np.ones_like(shape))


def cells_inside(polygons: NDArray, most: int) -> LabelCells:
    """The cells whose centres the polygons hold, thinned evenly where one holds more than about `most`."""
    shapely.prepare(polygons)
    strides = np.fmax(1, np.sqrt(shapely.area(polygons) / most)).astype(np.int64)
    pieces = np.array(list(_pieces(polygons, strides)), np.int64).reshape(-1, 5)
    sizes = pieces[:, 3] * pieces[:, 4]
    found = []
    for batch in np.split(pieces, np.flatnonzero(np.diff(np.cumsum(sizes) // _CELLS_AT_ONCE)) + 1):
        counts = batch[:, 3] * batch[:, 4]
        shape, row, col, _, width = np.repeat(batch, counts, axis=0).T
        place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        rows, cols = (row + place // width) * strides[shape], (col + place % width) * strides[shape]
        inside = holds_centres(polygons[shape], rows, cols)
        found.append(LabelCells(shape[inside], rows[inside], cols[inside], strides[shape[inside]] ** 2))
    return concatenate(found)


def _pieces(polygons: NDArray, strides: NDArray) -> Iterator[tuple[int, int, int, int, int]]:
    """Windows to test, counted in strides. A long, thin polygon gets only those that it runs through."""
    present = np.flatnonzero(~shapely.is_missing(polygons))
    bounds = np.floor(shapely.bounds(polygons[present]) / strides[present, None]).astype(np.int64)
    for position, (left, top, right, bottom) in zip(present.tolist(), bounds.tolist(), strict=True):
        around = Window(top, left, bottom - top + 1, right - left + 1)
        if around.size <= _PIECE_SIDE**2:
            yield position, *around
            continue
        for tile in around.tiles(_PIECE_SIDE):
            corners = np.array([tile.col, tile.row, tile.col + tile.width, tile.row + tile.height])
            if polygons[position].intersects(shapely.box(*corners * strides[position])):
                yield position, *tile
