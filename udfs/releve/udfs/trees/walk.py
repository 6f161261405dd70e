"""Scoring by walking rows down each tree: the cost follows depth, and nothing is spent per batch."""

import numpy as np
from numba import njit, uint32, uint64
from numpy.typing import NDArray

from releve.udfs.trees.packed import PackedTrees, narrowest
from releve.udfs.trees.terms import add_terms

_ROWS_ABREAST = 256


class Walker:
    def __init__(self, trees: PackedTrees) -> None:
        self._trees = trees
        children, votes = trees.children(), trees.leaf_votes()
        # A link is a split's number, or the bitwise complement of a leaf: its vote, or else its number after the votes.
        links = trees.split_numbers()
        links[~trees.is_split] = ~np.where(votes >= 0, votes, np.arange(len(votes), dtype=np.int32) + trees.n_scores)
        self._roots = links[trees.tree_start[:-1]]
        # Large trees wait for memory, and a forest's splits fit four to a cache line.
        thresholds = narrowest(trees.threshold)
        fields = [("threshold", thresholds.dtype), ("test", "u4"), ("links", "i4", (2,))]
        self._splits = np.empty(len(thresholds), np.dtype(fields, align=True))
        self._splits["threshold"] = thresholds
        self._splits["test"] = 2 * trees.feature[trees.is_split] + ~trees.missing_left
        self._splits["links"] = links[children]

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
    n_scores = scores.shape[1]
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
                    value = features[uint64(start + row), split.test >> 1]
                    side = uint32(value > split.threshold) | (uint32(value != value) & split.test)
                    link = links[row] = split.links[side]
                    descending[uint64(n_kept)] = row
                    n_kept += link >= 0
                n_descending = n_kept
            n_pending = 0
            for i in range(n_rows):
                end = uint32(~links[i])
                if end < n_scores:
                    scores[uint64(start + i), end] += 1
                else:
                    leaf, entry = uint64(end - n_scores), uint64(n_pending)
                    pending[entry, 0] = start + i
                    pending[entry, 1], pending[entry, 2] = leaf_first_term[leaf], leaf_first_term[leaf + uint64(1)]
                    n_pending += 1
            add_terms(pending, n_pending, term_score, term_value, scores)
