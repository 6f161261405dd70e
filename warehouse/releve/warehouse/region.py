"""Which cells of a grid a shape covers. A cell belongs to a shape that holds its centre."""

import math
import threading
from collections.abc import Callable
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window, reproject_points
from releve.warehouse.imagery.resampling import TILE

# Breaks ties for a centre exactly on an edge, the same way in every tile.
_NUDGE = 1e-6
CENTRE = 0.5 + _NUDGE
# rasterio silences a warning of its own while it rasterises, in a way that two threads undo.
_RASTERISING = threading.Lock()


class Region:
    """A polygon on a grid."""

    def __init__(self, shape: shapely.Geometry, grid: Grid) -> None:
        self.shape = shape
        self.grid = grid
        self.window = grid.window_around(shape)
        self.in_cells = on_grid(shape, grid.crs, grid)

    def tiles(self, side: int) -> list[Window]:
        """The parts of the grid's tiles that the shape reaches, row by row."""
        reached: dict[Window, Window] = {}
        for part in shapely.get_parts(self.shape):
            around = self.grid.window_around(part)
            tiles = list(around.tiles(side))
            shapely.prepare(part)
            for tile, touches in zip(tiles, shapely.intersects(part, self._boxes(tiles)), strict=True):
                if touches and (piece := tile.overlap(around)):
                    reached[tile] = piece.hull(reached.get(tile, piece))
        return [reached[tile] for tile in sorted(reached)]

    def covers(self, window: Window) -> NDArray[np.bool_]:
        from rasterio.features import rasterize

        row, col, height, width = window
        nearby = shapely.clip_by_rect(self.in_cells, col - 1, row - 1, col + width + 1, row + height + 1)
        if nearby.area == 0:
            return np.zeros(window.shape, bool)
        if nearby.covers(shapely.box(col + 0.25, row + 0.25, col + width - 0.25, row + height - 0.25)):
            return np.ones(window.shape, bool)
        polygons = [part for part in shapely.get_parts(nearby) if part.area > 0]
        transform = Affine.translation(col + _NUDGE, row + _NUDGE)
        with _RASTERISING:
            return rasterize(polygons, out_shape=window.shape, transform=transform, dtype="uint8").view(bool)

    def lattice(self, most: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Rows and columns of about `most` evenly spaced cells inside, or of all where there are fewer."""
        stride = max(1, math.ceil(math.sqrt(self.in_cells.area / most)))
        shapely.prepare(self.in_cells)
        found = []
        for tile in self.tiles(256 * stride):
            rows, cols = np.meshgrid(
                np.arange(tile.row + -tile.row % stride, tile.row + tile.height, stride),
                np.arange(tile.col + -tile.col % stride, tile.col + tile.width, stride),
                indexing="ij",
            )
            inside = shapely.contains_xy(self.in_cells, cols + CENTRE, rows + CENTRE)
            found.append((rows[inside], cols[inside]))
        return np.concatenate([rows for rows, _ in found]), np.concatenate([cols for _, cols in found])

    def _boxes(self, windows: list[Window]) -> NDArray:
        rows, cols, heights, widths = np.array(windows).T
        left, top = self.grid.centres(rows - 0.5, cols - 0.5)
        return shapely.box(left, top - heights * self.grid.cell_height, left + widths * self.grid.cell_width, top)


def on_grid(shapes: Any, crs: str, grid: Grid) -> Any:
    """A shape, or an array of them, in cell units: x is the column and y the row, so cell (0, 0) is the unit square."""
    corner, cell = np.array([grid.left, grid.top]), np.array([grid.cell_width, -grid.cell_height])
    return shapely.transform(reproject_points(shapes, crs, grid.crs), lambda xy: (xy - corner) / cell)


def off_grid(shapes: Any, grid: Grid, crs: str) -> Any:
    """The inverse of `on_grid`."""
    corner, cell = np.array([grid.left, grid.top]), np.array([grid.cell_width, -grid.cell_height])
    return reproject_points(shapely.transform(shapes, lambda xy: xy * cell + corner), grid.crs, crs)


class TileCells(NamedTuple):
    window: Window
    """Just around the cells."""
    members: NDArray[np.intp]
    """Their positions among all cells."""
    places: NDArray
    """Their positions in the window, row by row."""

    @classmethod
    def of(cls, rows: NDArray, cols: NDArray, members: Any = slice(None)) -> "TileCells":
        rows, cols = rows[members], cols[members]
        row, col = (int(own.min()) if len(own) else 0 for own in (rows, cols))
        window = Window(row, col, int(rows.max(initial=row)) - row + 1, int(cols.max(initial=col)) - col + 1)
        return cls(window, members, (rows - row) * window.width + (cols - col))


def by_tile(rows: NDArray, cols: NDArray, side: int) -> list[TileCells]:
    """Without any cell, one tile that holds none."""
    order = np.lexsort((cols // side, rows // side))
    is_new_tile = (np.diff(rows[order] // side) != 0) | (np.diff(cols[order] // side) != 0)
    return [TileCells.of(rows, cols, members) for members in np.split(order, np.flatnonzero(is_new_tile) + 1)]


def values_at(read: Callable[[Window], NDArray], rows: NDArray, cols: NDArray) -> NDArray:
    """Of scattered cells, from a raster that is read by windows."""
    tiles = by_tile(rows, cols, TILE)
    values = np.concatenate([read(window).ravel()[places] for window, _, places in tiles])
    return values[np.argsort(np.concatenate([tile.members for tile in tiles]))]


def trace(labels: NDArray, is_wanted: NDArray[np.bool_], window: Window) -> tuple[list[int], NDArray]:
    """The label, and the polygon in cell units, of each patch of wanted cells that are alike and share edges."""
    from rasterio.features import shapes

    # Centred, since rasterio takes a transform that is the identity for a missing one.
    found = list(shapes(labels, is_wanted, transform=Affine.translation(0.5, 0.5)))
    if not found:
        return [], np.empty(0, object)
    polygons = [shape["coordinates"] for shape, _ in found]
    rings = list(chain.from_iterable(polygons))
    corners = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), float).reshape(-1, 2)
    offsets = [np.fromiter(accumulate(map(len, parts), initial=0), np.int64) for parts in (rings, polygons)]
    corners += (window.col - 0.5, window.row - 0.5)
    return [int(value) for _, value in found], shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)
