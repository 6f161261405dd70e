"""Coarser cells as area averages of finer ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.reading import CLEAR, NOT_OBSERVED, BandReader, Plane, as_stored
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.imagery.scene import Band, Scene

_ROUNDING = 1e-7


@dataclass(frozen=True)
class Coarsening:
    """A coarse cell is observed, or cloudy, where its centre is. So the tiles of a mosaic leave no holes."""

    fine: Grid
    coarse: Grid
    """With the same CRS and origin."""
    is_fitted: bool = True

    def planes(self, reader: BandReader, source: Scene, bands: Sequence[Band], window: Window) -> list[Plane]:
        down = _Axis(window.row, window.height, self.coarse.cell_height / self.fine.cell_height)
        across = _Axis(window.col, window.width, self.coarse.cell_width / self.fine.cell_width)
        covered = Window(down.first, across.first, down.count, across.count)
        sums, areas = np.zeros((2, len(bands), *window.shape), np.float32)
        at_centres = [Plane(np.zeros(window.shape, band.dtype), np.zeros(window.shape, bool)) for band in bands]
        for part in filter(None, (tile.overlap(covered) for tile in covered.tiles(TILE))):
            planes, flags = reader.on(self.fine).read_flagged(source, bands, part)
            if (flags == NOT_OBSERVED).all():
                continue
            (rows, row_shares), (cols, col_shares) = down.shares(*part[::2]), across.shares(*part[1::2])
            own, under = zip(down.centres(*part[::2]), across.centres(*part[1::2]), strict=True)
            own_cells, cells_under, is_clear = np.ix_(*own), np.ix_(*under), flags == CLEAR
            for at, plane in enumerate(planes):
                at_centres[at].values[own_cells] = plane.values[cells_under]
                at_centres[at].is_valid[own_cells] = plane.is_valid[cells_under]
                if not bands[at].is_categorical:
                    counts = plane.is_valid & is_clear
                    values = np.where(counts, plane.values, 0).astype(np.float32, copy=False)
                    sums[at, rows, cols] += row_shares @ values @ col_shares.T
                    areas[at, rows, cols] += row_shares @ counts.astype(np.float32) @ col_shares.T
        for plane, total, area in zip(at_centres, sums, areas, strict=True):
            plane.values[area > 0] = as_stored(total[area > 0] / area[area > 0], plane.values.dtype)
        return at_centres


class _Axis:
    """Some coarse cells along one axis, measured in fine cells."""

    def __init__(self, first: int, count: int, ratio: float) -> None:
        self._edges = (first + np.arange(count + 1)) * ratio
        self.first = math.floor(self._edges[0] + _ROUNDING)
        self.count = math.ceil(self._edges[-1] - _ROUNDING) - self.first

    def shares(self, first: int, count: int) -> tuple[slice, NDArray[np.float32]]:
        """The coarse cells that these fine ones reach, and how much of each fine cell lies in each."""
        fine = first + np.arange(count)
        shares = np.minimum(self._edges[1:, None], fine + 1) - np.maximum(self._edges[:-1, None], fine)
        shares[shares < _ROUNDING] = 0
        reached = np.flatnonzero(shares.any(axis=1))
        span = slice(reached[0], reached[-1] + 1)
        return span, shares[span].astype(np.float32)

    def centres(self, first: int, count: int) -> tuple[NDArray, NDArray]:
        """The coarse cells whose centres lie in these fine ones, and in which."""
        under = np.floor((self._edges[:-1] + self._edges[1:]) / 2 + _ROUNDING).astype(int) - first
        own = np.flatnonzero((under >= 0) & (under < count))
        return own, under[own]
