"""scikit-learn's forests, scored with scikit-learn's own answers."""

from collections.abc import Iterator, Set
from itertools import islice, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.trees.ensemble import Tree, TreeEnsemble
from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.walk import Walker

_TREES_HELD = 25

Cut = tuple[int, int | None]
"""Where trees are cut short: the `min_node_size` and `max_depth` of `tree_of`."""


class Forest(TreeEnsemble):
    """Probabilities are the mean of the trees' class shares."""

    @classmethod
    def from_estimator(cls, forest: Any) -> Self:
        """From a fitted RandomForestClassifier or ExtraTreesClassifier."""
        if forest.n_outputs_ != 1:
            raise ValueError(f"This forest predicts {forest.n_outputs_} outputs. Fit one forest for each.")
        trees = map(tree_of, forest.estimators_)
        return cls.from_trees(trees, forest.classes_, forest.n_features_in_)

    def _probabilities(self, scores: NDArray) -> NDArray:
        # Rounding in this division can make a tie, so it has to be the one that scikit-learn does.
        return scores / self.trees.n_trees

    def _comparable(self, features: NDArray) -> NDArray:
        return np.array(features, np.float32)


def staged_winners(
    estimators: Iterator[Any], features: NDArray, n_classes: int, settings: Set[tuple[int, Cut]]
) -> dict[tuple[int, Cut], NDArray]:
    """For each (number of trees, cut), the index of the class that a forest's first trees predict."""
    features = np.array(features, np.float32)
    scores = {cut: np.zeros((len(features), n_classes)) for _, cut in settings}
    stops = {n_trees for n_trees, _ in settings}
    winners = {}
    for start, stop in pairwise(sorted(stops.union(range(0, max(stops), _TREES_HELD)))):
        batch = list(islice(estimators, stop - start))
        for cut, sums in scores.items():
            trees = PackedTrees.pack((tree_of(estimator, *cut) for estimator in batch), batch[0].n_features_in_)
            Walker(trees).add_scores(features, sums)
            if (stop, cut) in settings:
                winners[stop, cut] = (sums / stop).argmax(axis=1)
    return winners


def tree_of(estimator: Any, min_node_size: int = 1, max_depth: int | None = None) -> Tree:
    """A fitted scikit-learn tree, cut short at nodes of `min_node_size` training rows or fewer, and at a depth."""
    tree = estimator.tree_
    is_split = (tree.children_left >= 0) & (tree.n_node_samples > min_node_size)
    if max_depth is not None:
        is_split &= tree.compute_node_depths() <= max_depth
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
