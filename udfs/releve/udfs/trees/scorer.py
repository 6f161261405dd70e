"""Sums of leaves, by whichever way is cheaper for these trees and this many rows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from releve.udfs.trees.bitsets import ROWS
from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.sliced import Slicer, can_slice
from releve.udfs.trees.walk import Walker

# Rough costs in nanoseconds. Only their ratios matter, and only where the two ways are about as fast.
_WALK_PER_LEVEL = 2.3
_SLICE_PER_SPLIT = 5.0
_SLICE_PER_RANK_BIT = 0.55


class Scorer:
    """Either way, a row's highest score and any ties for it are those of adding the trees one by one."""

    def __init__(self, trees: PackedTrees) -> None:
        self._trees = trees
        n_splits, n_used = len(trees.threshold), len(trees.used_features)
        self._walk_per_row = _WALK_PER_LEVEL * np.log2(np.diff(trees.tree_first_split) + 1).sum()
        self._slice_per_block = _SLICE_PER_SPLIT * n_splits if can_slice(trees) else np.inf
        self._slice_per_row = _SLICE_PER_RANK_BIT * n_used * np.log2(2 + n_splits / max(n_used, 1))
        # Twice the most that the order of summation can move a score.
        largest = np.abs(trees.term_value).max(initial=0)
        self._rounding = 2 * np.finfo(float).eps * trees.n_trees**2 * largest

    def scores(self, features: NDArray) -> NDArray[np.float64]:
        n_rows = len(features)
        slicing = np.ceil(n_rows / ROWS) * self._slice_per_block + n_rows * self._slice_per_row
        return self.sliced(features) if slicing < n_rows * self._walk_per_row else self.walked(features)

    def walked(self, features: NDArray) -> NDArray[np.float64]:
        scores = np.zeros((len(features), self._trees.n_scores))
        self._walker.add_scores(features, scores)
        return scores

    def sliced(self, features: NDArray) -> NDArray[np.float64]:
        scores = self._slicer.scores(features)
        if not self._slicer.keeps_tree_order:
            is_near_top = scores >= scores.max(axis=1, keepdims=True) - self._rounding
            if (nearly_tied := np.flatnonzero(is_near_top.sum(axis=1) > 1)).size:
                scores[nearly_tied] = self.walked(features[nearly_tied])
        return scores

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self._trees)

    @cached_property
    def _slicer(self) -> Slicer:
        return Slicer(self._trees)
