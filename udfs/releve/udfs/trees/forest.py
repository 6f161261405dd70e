"""scikit-learn's forests, scored with scikit-learn's own answers."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.trees.ensemble import Tree, TreeEnsemble
from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.walk import Walker


class Forest(TreeEnsemble):
    """Probabilities are the mean of the trees' class shares."""

    @classmethod
    def from_estimator(cls, forest: Any, min_node_size: int = 1) -> Self:
        """From a fitted RandomForestClassifier or ExtraTreesClassifier."""
        if forest.n_outputs_ != 1:
            raise ValueError(f"This forest predicts {forest.n_outputs_} outputs. Fit one forest for each.")
        trees = (_tree_of(estimator, min_node_size) for estimator in forest.estimators_)
        return cls.from_trees(trees, forest.classes_, forest.n_features_in_)

    def _probabilities(self, scores: NDArray) -> NDArray:
        # Rounding in this division can make a tie, so it has to be the one that scikit-learn does.
        return scores / self.trees.n_trees

    def _comparable(self, features: NDArray) -> NDArray:
        return np.array(features, np.float32)


def staged_classes(
    forest: Any, features: NDArray, stages: Sequence[int], min_node_size: int
) -> Iterator[tuple[int, NDArray]]:
    """For each of a rising series of tree counts, the classes that a forest's first trees predict."""
    features = np.array(features, np.float32)
    scores = np.zeros((len(features), len(forest.classes_)))
    for start, stop in pairwise([0, *stages]):
        trees = (_tree_of(estimator, min_node_size) for estimator in forest.estimators_[start:stop])
        Walker(PackedTrees.pack(trees, forest.n_features_in_)).add_scores(features, scores)
        yield stop, forest.classes_[(scores / stop).argmax(axis=1)]


def _tree_of(estimator: Any, min_node_size: int) -> Tree:
    """A fitted scikit-learn tree, cut short at nodes of `min_node_size` training rows or fewer."""
    tree = estimator.tree_
    is_split = (tree.children_left >= 0) & (tree.n_node_samples > min_node_size)
    # Features are float32, so a threshold rounded down to float32 splits them alike in half the space.
    threshold = tree.threshold.astype(np.float32)
    np.nextafter(threshold, -np.inf, out=threshold, where=threshold > tree.threshold)
    return Tree(
        feature=np.where(is_split, tree.feature, -1),
        threshold=threshold,
        left=tree.children_left,
        right=tree.children_right,
        missing_left=tree.missing_go_to_left,
        values=tree.value[:, 0],
    )
