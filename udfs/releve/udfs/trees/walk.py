"""Scoring by walking rows down each tree: the cost follows depth, and nothing is spent per batch."""

import numpy as np
from numba import njit, uint32, uint64
from numpy.typing import NDArray

from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.terms import add_terms

# A link is a split's number, or the bitwise complement of a leaf's.
_SPLIT = np.dtype([("threshold", "f8"), ("feature", "u4"), ("missing_right", "u4"), ("links", "i4", (2,))], align=True)
_ROWS_ABREAST = 256


class Walker:
    def __init__(self, trees: PackedTrees) -> None:
        self._trees = trees
        leaf_number = np.arange(len(trees.feature), dtype=np.int32) - trees.split_number
        links = np.where(trees.is_split, trees.split_number, ~leaf_number)
        self._roots = links[trees.tree_start[:-1]]
        self._splits = np.empty(len(trees.threshold), _SPLIT)
        self._splits["threshold"] = trees.threshold
        self._splits["feature"] = trees.feature[trees.is_split]
        self._splits["missing_right"] = ~trees.missing_left
        self._splits["links"] = links[trees.children]

    def add_scores(self, features: NDArray, scores: NDArray[np.float64]) -> None:
        """Adds each row's leaves to its scores, in the order of the trees."""
        trees = self._trees
        trees.check_width(features)
        _walk(
            features,
            self._roots,
            self._splits,
            trees.leaf_first_term,
            trees.term_score,
            trees.term_value,
            scores,
        )


@njit(nogil=True, cache=True)
def _walk(
    features: NDArray,
    roots: NDArray,
    splits: NDArray,
    leaf_first_term: NDArray,
    term_score: NDArray,
    term_value: NDArray,
    scores: NDArray,
) -> None:
    # Many rows descend a level at a time, without branches, so the processor overlaps their loads.
    # Indices are unsigned to spare numba's test for negative ones.
    links = np.empty(_ROWS_ABREAST, np.int32)
    descending = np.empty(_ROWS_ABREAST, np.uint32)
    pending = np.empty((_ROWS_ABREAST, 3), np.uint32)
    for root in roots:
        for start in range(0, len(features), _ROWS_ABREAST):
            n_rows = min(_ROWS_ABREAST, len(features) - start)
            for i in range(n_rows):
                descending[i], links[i] = i, root
            n_descending = n_rows if root >= 0 else 0
            while n_descending:
                n_kept = 0
                for i in range(n_descending):
                    row = descending[i]
                    split = splits[uint32(links[row])]
                    value = features[uint64(start + row), split.feature]
                    side = uint32(value > split.threshold) | (uint32(value != value) & split.missing_right)
                    link = links[row] = split.links[side]
                    descending[uint64(n_kept)] = row
                    n_kept += link >= 0
                n_descending = n_kept
            for i in range(n_rows):
                leaf = uint32(~links[i])
                pending[i, 0] = start + i
                pending[i, 1], pending[i, 2] = leaf_first_term[leaf], leaf_first_term[leaf + uint32(1)]
            add_terms(pending, n_rows, term_score, term_value, scores)
