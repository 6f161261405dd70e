"""A classifier whose class scores are sums over the leaves that a row reaches."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model
from releve.udfs.trees.bitsets import ROWS
from releve.udfs.trees.packed import PackedTrees, Tree
from releve.udfs.trees.scorer import Scorer

__all__ = ["Tree", "TreeEnsemble"]

# Rows are scored a chunk at a time, so that their copies and scores stay small.
_CHUNK_ROWS = 8192
_CHUNK_CELLS = 2**20
# Trees that do not stay in cache are fetched again for each chunk, and so are worth larger ones.
_SPLITS_IN_CACHE = 2**19


class TreeEnsemble(Model):
    """Probabilities are the summed leaf values, scaled to add up to 1."""

    def __init__(self, trees: PackedTrees, classes: NDArray) -> None:
        if classes.shape != (trees.n_scores,) or not classes.size:
            raise ValueError("The trees are damaged: their scores do not match the classes.")
        self.trees = trees
        self.classes = classes

    @classmethod
    def from_trees(cls, trees: Iterable[Tree], classes: NDArray, n_features: int) -> Self:
        return cls(PackedTrees.pack(trees, n_features), np.asarray(classes))

    def to_arrays(self) -> dict[str, NDArray]:
        return self.trees.to_arrays() | {"classes": self.classes}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        return cls(PackedTrees.from_arrays(arrays), arrays.get("classes", np.empty(0)))

    @property
    def used_features(self) -> NDArray[np.intp]:
        return self.trees.used_features

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        probabilities = np.empty((len(features), len(self.classes)))
        for rows, chunk in self._chunks(features):
            probabilities[rows] = chunk
        return probabilities

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        winners, confidence = np.empty(len(features), np.intp), np.empty(len(features), np.float32)
        for rows, chunk in self._chunks(features):
            winners[rows] = chunk.argmax(axis=1)
            confidence[rows] = chunk[np.arange(len(chunk)), winners[rows]]
        return self.classes[winners], confidence

    def _chunks(self, features: NDArray) -> Iterator[tuple[slice, NDArray]]:
        """Runs of rows, and their probabilities."""
        self.trees.check_width(features)
        n_blocks = _CHUNK_CELLS // (self.trees.n_features + self.trees.n_scores) // ROWS
        n_rows = min(max(n_blocks, 1) * ROWS, _CHUNK_ROWS)
        n_rows *= 4 if len(self.trees.threshold) > _SPLITS_IN_CACHE else 1
        for start in range(0, len(features), n_rows):
            rows = slice(start, start + n_rows)
            yield rows, self._probabilities(self._scorer.scores(self._comparable(features[rows])))

    def _comparable(self, features: NDArray) -> NDArray:
        """A copy of the features as the thresholds are to see them."""
        return np.array(features, np.float32 if np.can_cast(features.dtype, np.float32) else np.float64)

    def _probabilities(self, scores: NDArray) -> NDArray:
        """Where no leaf speaks for any class, all are equally likely."""
        totals = scores.sum(axis=1, keepdims=True)
        return np.divide(scores, totals, out=np.full_like(scores, 1 / scores.shape[1]), where=totals != 0)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.trees)
