"""The observed cells of one map, or of two, from which samples are drawn. Maps are read tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Window
from releve.warehouse.ground import cell_areas_m2
from releve.warehouse.parallel import in_order
from releve.warehouse.region import values_at
from releve.warehouse.storage.maps import StoredMap

REJECTED = "rejected"
Result = TypeVar("Result")
Classes = tuple[str | None, ...]
"""A cell's class in each map, or None where that map rejects it."""


class Extent(NamedTuple):
    n_cells: int
    area_m2: float


def stratum_of(classes: Classes) -> str:
    """A stratum for every pair of classes would make too many, so change is told apart only by what it led to."""
    if None in classes:
        return REJECTED
    if len(classes) == 1:
        return str(classes[0])
    return f"stable {classes[0]}" if classes[0] == classes[1] else f"change to {classes[1]}"


class Population:
    def __init__(self, maps: Sequence[StoredMap], threads: int) -> None:
        """The maps are of one experiment."""
        self._maps, self._threads = maps, threads
        outcomes = maps[0].outcomes
        names = [None, *maps[0].classes]
        self._combinations: list[Classes] = list(product(names, repeat=len(maps)))
        self._radix = len(names)
        # One code stands for all ground that either map did not observe.
        self._unobserved = len(self._combinations)
        codes = [names.index(own.name) if own.is_observed else self._unobserved for own in outcomes]
        self._codes = np.array([*codes, self._unobserved], np.int32)

    @cached_property
    def extents(self) -> dict[Classes, Extent]:
        """Of each combination of classes that occurs."""

        def count(window: Window, codes: NDArray) -> NDArray:
            areas = cell_areas_m2(self._maps[0].grid, window).ravel()
            return np.array([np.bincount(codes.ravel(), own, self._unobserved + 1) for own in (None, areas)])

        counts, areas = sum(self._by_tile(count), np.zeros((2, self._unobserved + 1)))
        return {
            own: Extent(int(counts[code]), areas[code]) for code, own in enumerate(self._combinations) if counts[code]
        }

    @cached_property
    def strata(self) -> dict[str, Extent]:
        found: dict[str, Extent] = {}
        for classes, extent in self.extents.items():
            n_cells, area = found.get(name := stratum_of(classes), (0, 0.0))
            found[name] = Extent(n_cells + extent.n_cells, float(area + extent.area_m2))
        return dict(sorted(found.items()))

    def draw(self, sizes: NDArray, seed: int) -> tuple[NDArray, NDArray, NDArray]:
        """Row, column and position in `strata` of so many cells from each, with chances in proportion to their area.

        This is sequential Poisson sampling. A cell's key comes from its place alone, so tiles make no difference.
        """
        positions = {name: position for position, name in enumerate(self.strata)}
        stratum_by_code = np.array([*(positions.get(stratum_of(own), -1) for own in self._combinations), -1])
        limits = np.append(np.full(len(sizes), np.inf), -np.inf)

        def contenders(window: Window, codes: NDArray) -> NDArray:
            (rows, cols), strata = window.cells(), stratum_by_code[codes.ravel()]
            keys = _uniform(rows, cols, seed) / cell_areas_m2(self._maps[0].grid, window).ravel()
            is_low = keys <= limits[strata]
            return np.array([own[is_low] for own in (keys, rows, cols, strata)], float)

        kept = np.empty((4, 0))
        for found in self._by_tile(contenders):
            kept = np.hstack([kept, found])
            kept = kept[:, np.lexsort(kept[[0, 3]])]
            strata = kept[3].astype(int)
            turn = np.arange(len(strata)) - np.searchsorted(strata, strata) + 1
            is_last = turn == sizes[strata]
            limits[strata[is_last]] = kept[0, is_last]
            kept = kept[:, turn <= sizes[strata]]
        rows, cols, strata = kept[1:].astype(np.int64)
        return rows, cols, strata

    def every(self, spacing: int) -> tuple[NDArray, NDArray]:
        """Row and column of the observed cells in every so many rows and columns."""

        def on_lattice(window: Window, codes: NDArray) -> NDArray:
            rows, cols = lattice(window, spacing)
            is_observed = codes[rows - window.row, cols - window.col] != self._unobserved
            return np.array([rows[is_observed], cols[is_observed]])

        rows, cols = np.hstack([np.empty((2, 0), np.int64), *self._by_tile(on_lattice)])
        return rows, cols

    def _by_tile(self, work: Callable[[Window, NDArray], Result]) -> Iterator[Result]:
        def read(window: Window) -> Result:
            codes = np.zeros(window.shape, np.int32)
            for own in self._maps:
                codes = np.minimum(codes * self._radix + self._codes[own.read(window)], self._unobserved)
            return work(window, codes)

        return in_order(read, self._maps[0].windows, self._threads)


def lattice(window: Window, spacing: int) -> tuple[NDArray, NDArray]:
    """Rows and columns of the window's cells that lie in the middle of the grid's squares of `spacing` cells."""
    rows, cols = (
        np.arange(first + (spacing // 2 - first) % spacing, first + count, spacing)
        for first, count in ((window.row, window.height), (window.col, window.width))
    )
    return np.repeat(rows, len(cols)), np.tile(cols, len(rows))


def classes_at(stored: StoredMap, rows: NDArray, cols: NDArray) -> NDArray:
    """None where the map has no class."""
    return np.array([*(outcome.name for outcome in stored.outcomes), None], object)[values_at(stored.read, rows, cols)]


def _uniform(rows: NDArray, cols: NDArray, seed: int) -> NDArray[np.float64]:
    """A number between 0 and 1 for each cell: the output of the generator SplitMix64 at the cell's position."""
    state = ((rows.astype(np.int64) << 32) + cols).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    return ((state >> np.uint64(12)) + 0.5) / 2**52
