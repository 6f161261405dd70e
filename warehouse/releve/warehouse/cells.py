"""The cells that points, lines and polygons stand for. Shapes are in cell units, and None is no shape."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.grid import CELL_TOLERANCE, Window
from releve.warehouse.region import CENTRE


class ShapeCells(NamedTuple):
    shape: NDArray
    """The position of the shape."""
    row: NDArray
    col: NDArray
    stands_for: NDArray
    """1, or more in a polygon so large that only every few rows and columns were taken."""

    def where(self, is_kept: NDArray) -> "ShapeCells":
        return ShapeCells(*(values[is_kept] for values in self))


def concatenate(parts: list[ShapeCells]) -> ShapeCells:
    if len(filled := [part for part in parts if len(part.shape)]) == 1:
        return filled[0]
    empty = ShapeCells(*np.zeros((4, 0), np.int64))
    return ShapeCells(*(np.concatenate(arrays) for arrays in zip(empty, *filled, strict=True)))


def only(shapes: NDArray, is_wanted: NDArray[np.bool_]) -> NDArray:
    return np.where(is_wanted, shapes, np.array(None))


def cells_touched(shapes: NDArray) -> ShapeCells:
    """The cells that hold points, or that lines run through."""
    points, shape = shapely.get_coordinates(shapely.segmentize(shapes, 0.5), return_index=True)
    # A point on a cell's edge must stay in one cell when reprojection moves it by a rounding error.
    cols, rows = np.floor(points + CELL_TOLERANCE).astype(np.int64).T
    shape, rows, cols = np.unique([shape, rows, cols], axis=1)
    return ShapeCells(shape, rows, cols, np.ones_like(shape))


def central_cells(shapes: NDArray) -> ShapeCells:
    """One cell for each shape, under a point within it."""
    return cells_touched(shapely.point_on_surface(shapes))


def cells_inside(polygons: NDArray, most: float = math.inf, within: Window | None = None) -> ShapeCells:
    """The cells whose centres each polygon holds, polygon by polygon. Polygons may overlap.

    One that holds more than about `most` is thinned evenly. Only where nothing is thinned can `within` cut them.
    """
    strides = np.fmax(1, np.sqrt(shapely.area(polygons) / most)).astype(np.int64)
    shape, rows, cols = _crossings(polygons, strides, within)
    # Along a row, the edges of a polygon take turns to start and to end a run of cells.
    shape, rows, starts, lengths = shape[::2], rows[::2], cols[::2], cols[1::2] - cols[::2]
    cols = _counted_from(starts, lengths)
    if (strides == 1).all():
        return ShapeCells(shape.repeat(lengths), rows.repeat(lengths), cols, np.broadcast_to(np.int64(1), cols.shape))
    stride = strides[shape].repeat(lengths)
    return ShapeCells(shape.repeat(lengths), rows.repeat(lengths) * stride, cols * stride, stride**2)


def shares_inside(polygons: NDArray, cells: ShapeCells) -> NDArray[np.float64]:
    """The share of each cell's area that lies in its polygon."""
    shapely.prepare(polygons)
    own, boxes = polygons[cells.shape], shapely.box(cells.col, cells.row, cells.col + 1, cells.row + 1)
    shares, is_cut = np.ones(len(own)), ~shapely.covers(own, boxes)
    shares[is_cut] = shapely.area(shapely.intersection(own[is_cut], boxes[is_cut]))
    return shares


def _crossings(polygons: NDArray, strides: NDArray, within: Window | None) -> tuple[NDArray, NDArray, NDArray]:
    """Where edges cross rows of centres: the polygon, the row and the next column, in that order."""
    parts, owner = shapely.get_parts(polygons, return_index=True)
    if (shapely.get_type_id(parts) == shapely.GeometryType.MULTIPOLYGON).any():  # within a collection
        parts, whole = shapely.get_parts(parts, return_index=True)
        owner = owner[whole]
    rings, part = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = (points.T - CENTRE) / strides[owner[part[ring]]]
    next_rows = np.ceil(y).astype(np.int64)
    if within:
        next_rows = next_rows.clip(within.row, within.row + within.height)
    counts = np.abs(np.diff(next_rows)) * (np.diff(ring) == 0)
    edge = np.arange(len(counts)).repeat(counts)
    rows = _counted_from(np.minimum(next_rows[:-1], next_rows[1:]), counts)
    along = (rows - y[edge]) / (y[edge + 1] - y[edge])
    cols = np.ceil(x[edge] + along * (x[edge + 1] - x[edge])).astype(np.int64)
    if within:
        cols = cols.clip(within.col, within.col + within.width)
    if not len(rows):
        return rows, rows, rows
    # Sorting one number is many times quicker than sorting by three.
    sizes = len(polygons), int(np.ptp(rows)) + 1, int(np.ptp(cols)) + 1
    keys = np.ravel_multi_index((owner[part[ring[edge]]], rows - rows.min(), cols - cols.min()), sizes)
    shape, down, across = np.unravel_index(np.sort(keys), sizes)
    return shape, down + rows.min(), across + cols.min()


def _counted_from(starts: NDArray, lengths: NDArray) -> NDArray:
    """Runs of consecutive numbers, one after another."""
    return (starts - (np.cumsum(lengths) - lengths)).repeat(lengths) + np.arange(lengths.sum())
