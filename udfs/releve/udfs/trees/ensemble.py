"""A classifier whose class scores are sums over the leaves that a row reaches."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model
from releve.udfs.trees.packed import PackedTrees, Tree
from releve.udfs.trees.walk import Walker

__all__ = ["Tree", "TreeEnsemble"]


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
        for rows, scores in self._scores(features):
            probabilities[rows] = self._probabilities(scores)
        return probabilities

    def _probabilities(self, scores: NDArray) -> NDArray:
        scores[~scores.any(axis=1)] = 1
        return scores / scores.sum(axis=1, keepdims=True)

    def _comparable(self, features: NDArray) -> NDArray:
        """A copy of the features as the thresholds are to see them."""
        return np.array(features, np.result_type(features.dtype, np.float32))

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.trees)

    def _scores(self, features: NDArray) -> Iterator[tuple[slice, NDArray]]:
        if features.ndim != 2 or features.shape[1] != self.trees.n_features:
            raise ValueError(
                f"The model takes rows of {self.trees.n_features} features, not {features.shape}."
            )
        for start in range(0, len(features), 4096):
            rows = slice(start, start + 4096)
            chunk = self._comparable(features[rows])
            scores = np.zeros((len(chunk), self.trees.n_scores))
            self._walker.add_scores(chunk, scores)
            yield rows, scores
