"""Grids of cells, and rectangles of cells on them. Rows count downwards and x always comes before y."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyproj
import shapely
from affine import Affine
from numpy.typing import NDArray

# Files of one product often disagree on their corner by rounding alone.
CELL_TOLERANCE = 1e-3


class Window(NamedTuple):
    """A rectangle of cells. Its row and column may be negative."""

    row: int
    col: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    def overlap(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def hull(self, other: "Window") -> "Window":
        row, col = min(self.row, other.row), min(self.col, other.col)
        bottom = max(self.row + self.height, other.row + other.height)
        right = max(self.col + self.width, other.col + other.width)
        return Window(row, col, bottom - row, right - col)

    def padded(self, cells: int) -> "Window":
        return Window(self.row - cells, self.col - cells, self.height + 2 * cells, self.width + 2 * cells)

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        """Where this window lies in an array that holds `outer`."""
        row, col = self.row - outer.row, self.col - outer.col
        return slice(row, row + self.height), slice(col, col + self.width)

    def tiles(self, side: int) -> Iterator["Window"]:
        """The whole tiles of the grid that this window touches, row by row."""
        for row in range(self.row // side * side, self.row + self.height, side):
            for col in range(self.col // side * side, self.col + self.width, side):
                yield Window(row, col, side, side)

    def cells(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Row and column of every cell, row by row."""
        rows = np.arange(self.row, self.row + self.height, dtype=np.int32)
        cols = np.arange(self.col, self.col + self.width, dtype=np.int32)
        return np.repeat(rows, self.width), np.tile(cols, self.height)


@dataclass(frozen=True)
class Frame:
    """Where the cells of a file lie. Unlike a grid it has edges, and may be rotated or south-up."""

    crs: str
    transform: Affine
    width: int
    height: int

    @property
    def cell_size(self) -> float:
        return math.sqrt(abs(self.transform.determinant))

    def outline(self, crs: str) -> shapely.Polygon:
        corners = [(0, 0), (self.width, 0), (self.width, self.height), (0, self.height)]
        return reproject_outline(shapely.Polygon([self.transform @ xy for xy in corners]), self.crs, crs)


@dataclass(frozen=True)
class Grid:
    """North-up cells without edges, so that a new scene never renumbers the cells of the others."""

    crs: str
    left: float
    top: float
    cell_width: float
    cell_height: float

    def transform(self, window: Window) -> Affine:
        left, top = self.left + window.col * self.cell_width, self.top - window.row * self.cell_height
        return Affine(self.cell_width, 0, left, 0, -self.cell_height, top)

    def frame(self, window: Window) -> Frame:
        return Frame(self.crs, self.transform(window), window.width, window.height)

    def box(self, window: Window) -> shapely.Polygon:
        return self.frame(window).outline(self.crs)

    def centres(self, rows: NDArray, cols: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        return self.left + (cols + 0.5) * self.cell_width, self.top - (rows + 0.5) * self.cell_height

    def window_around(self, shape: shapely.Geometry) -> Window:
        """The smallest window that covers a shape given in the grid's CRS."""
        left, bottom, right, top = shape.bounds
        row = math.floor((self.top - top) / self.cell_height + CELL_TOLERANCE)
        col = math.floor((left - self.left) / self.cell_width + CELL_TOLERANCE)
        end_row = math.ceil((self.top - bottom) / self.cell_height - CELL_TOLERANCE)
        end_col = math.ceil((right - self.left) / self.cell_width - CELL_TOLERANCE)
        return Window(row, col, max(end_row - row, 1), max(end_col - col, 1))

    def window_of(self, frame: Frame) -> Window | None:
        """The window whose cells are exactly the frame's, or None if the frame needs resampling."""
        if not same_crs(self.crs, frame.crs):
            return None
        window = Window(
            round((self.top - frame.transform.f) / self.cell_height),
            round((frame.transform.c - self.left) / self.cell_width),
            frame.height,
            frame.width,
        )
        to_window = ~self.transform(window) @ frame.transform
        corners = [(0, 0), (frame.width, 0), (0, frame.height)]
        return window if all(math.dist(to_window @ xy, xy) < CELL_TOLERANCE for xy in corners) else None


@cache
def parse_crs(crs: str) -> pyproj.CRS:
    return pyproj.CRS.from_user_input(crs)


@cache
def same_crs(first: str, second: str) -> bool:
    return first == second or parse_crs(first).equals(parse_crs(second), ignore_axis_order=True)


@cache
def transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)


def reproject_outline(shape: shapely.Geometry, source: str, target: str) -> shapely.Geometry:
    """A large shape in another CRS, with enough vertices to follow the curve of its edges."""
    if same_crs(source, target):
        return shape
    return reproject_points(shapely.segmentize(shape, shape.length / 256), source, target)


def reproject_points(shapes: Any, source: str, target: str) -> Any:
    """One shape or an array of them, vertex by vertex."""
    if same_crs(source, target):
        return shapes
    return shapely.transform(shapes, transformer(source, target).transform, interleaved=False)
