"""Square blocks for labels that have no group of their own, sized by how far labels agree."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from releve.warehouse.labels.correlogram import rounded

# A buffer of one range around blocks of this many ranges leaves a fold about three quarters of its training ground.
_RANGES_A_SIDE = 4
# The most labels that one block may hold, as a share of all: in general, and to keep alike labels together.
_FULLEST, _FULLEST_IF_NEEDED = 0.06, 0.25
# A class that has more than this share in one block has too little elsewhere to learn from.
_FULLEST_OF_CLASS = 0.8


@dataclass(frozen=True)
class Places:
    """Where labels lie. Only those that `train` decide sizes."""

    xy: NDArray
    classes: NDArray
    trains: NDArray
    range_m: float

    def default_size(self, least_m: float) -> float:
        """Some ranges a side, or less, down to about the least, where there would be too few to deal into folds."""
        size = rounded(_RANGES_A_SIDE * self.range_m) or even_size(self.xy[self.trains], 32)
        while size > least_m:
            smaller, fullest = rounded(size * 0.8), _fullest_share(self._squares(size)[self.trains])
            if fullest <= _FULLEST:
                break
            whole, still_whole = (self._is_in_whole_clump(side)[self.trains].mean() for side in (size, smaller))
            would_part_the_alike = whole > max(still_whole, 0.7) or smaller < 0.6 * self.range_m
            if would_part_the_alike and fullest <= _FULLEST_IF_NEEDED:
                break
            size = smaller
        return size

    def blocks(self, size_m: float, least_m: float) -> NDArray:
        """Each label's block. A class that would lie nearly all in one block gets smaller ones, to be tested."""
        squares = self._squares(size_m)
        names = block_names(squares)
        for code in np.unique(self.classes[self.trains]):
            own, parts = self.classes == code, 1
            found = squares[own]
            while _fullest_share(found[self.trains[own]]) > _FULLEST_OF_CLASS and size_m / parts >= 2 * least_m:
                parts *= 2
                found = squares_of(self.xy[own], size_m / parts)
            if parts > 1 and _fullest_share(found[self.trains[own]]) < 1:
                names[own] = block_names(found) + f" of 1/{parts} size"
        return names

    def _squares(self, size_m: float) -> NDArray:
        """A whole clump goes to the block that holds its middle."""
        if not self.range_m:
            return squares_of(self.xy, size_m)
        return squares_of(np.where(self._is_in_whole_clump(size_m)[:, None], self._clumps[0], self.xy), size_m)

    def _is_in_whole_clump(self, size_m: float) -> NDArray:
        """Clumps are cut only if they are much wider than a block."""
        return self._clumps[1] <= 1.5 * size_m if self.range_m else np.zeros(len(self.xy), bool)

    @cached_property
    def _clumps(self) -> tuple[NDArray, NDArray]:
        """For each label, the middle and width of its clump: labels of one class, linked over a part of the range."""
        from scipy.spatial import KDTree

        cells = pd.DataFrame(np.column_stack([np.floor(3 * self.xy / self.range_m), 2 * self.classes]))
        cell = cells.groupby([0, 1, 2], sort=False).ngroup().to_numpy()
        occupied = cells.drop_duplicates().to_numpy()
        links = KDTree(occupied).query_pairs(1, p=np.inf, output_type="ndarray")
        clumps = pd.DataFrame(self.xy).groupby(first_linked(links[:, 0], links[:, 1], len(occupied))[cell])
        low, high = clumps.transform("min").to_numpy(), clumps.transform("max").to_numpy()
        return (low + high) / 2, (high - low).max(axis=1)


def even_size(xy: NDArray, n_a_side: int) -> float:
    """The size at which about n by n blocks cover the places, rounded so that moving one seldom changes it."""
    width, height = np.ptp(xy, axis=0) if len(xy) else (0, 0)
    return rounded(max(math.sqrt(width * height), max(width, height) / n_a_side) / n_a_side)


def squares_of(xy: NDArray, size_m: float) -> NDArray:
    """Each place's block, as east + north * 1j."""
    return np.floor(xy / size_m) @ [1, 1j]


def block_names(squares: NDArray) -> NDArray:
    codes, distinct = pd.factorize(squares)
    return np.array([f"block {int(square.real)} {int(square.imag)}" for square in distinct], object)[codes]


def first_linked(first: NDArray, second: NDArray, n: int) -> NDArray[np.intp]:
    """For each of n things, the first one that a chain of these links joins it to."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, component = connected_components(coo_array((np.ones(len(first)), (first, second)), shape=(n, n)), directed=False)
    return np.unique(component, return_index=True)[1][component]


def _fullest_share(squares: NDArray) -> float:
    return np.bincount(pd.factorize(squares)[0], minlength=1).max() / max(len(squares), 1)
