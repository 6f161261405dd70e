"""A random forest, fitted by scikit-learn."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model

if TYPE_CHECKING:
    from releve.udfs.trees.forest import Cut

_BATCH_BYTES = 2**27


class ForestLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "trees": Parameter(200, 1, 10_000, True, "The number of trees."),
        "min_node_size": Parameter(
            1, 1, 100_000, True, "A node with this many training rows or fewer is not split (R's nodesize)."
        ),
        "max_depth": Parameter(None, 1, 1_000, True, "The most splits from root to leaf. By default no limit."),
        "split_features": Parameter(
            None,
            1,
            5_000,
            True,
            "The features tried at each split (R's mtry). By default the square root of their number.",
        ),
    }
    sharing_a_fit = ("trees", "min_node_size", "max_depth")
    has_random_thresholds: ClassVar[bool] = False

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        from releve.udfs.trees.forest import Forest, tree_of

        n_trees, cut, split_features = self._settings(parameters, training)
        trees = (tree_of(tree, *cut) for tree in self._grow(training, n_trees, split_features, seed, threads))
        return Forest.from_trees(trees, np.unique(training.classes), training.features.shape[1])

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        from releve.udfs.trees.forest import Forest

        return Forest.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """Grows one forest for each `split_features`, and gives exactly what `fit` would for each setting."""
        from releve.udfs.trees.forest import staged_winners

        settings = [self._settings(parameters, training) for parameters in grid]
        classes, winners = np.unique(training.classes), {}
        for split_features in {tried for _, _, tried in settings}:
            wanted = {(n_trees, cut) for n_trees, cut, tried in settings if tried == split_features}
            trees = self._grow(training, max(n_trees for n_trees, _ in wanted), split_features, seed, threads)
            winners[split_features] = staged_winners(trees, features, len(classes), wanted)
        return [classes[winners[tried][n_trees, cut]] for n_trees, cut, tried in settings]

    def grow_on_draw(self, training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int) -> Any:
        """One scikit-learn tree on a bootstrap draw. The draws are the forest, so `trees` plays no part."""
        _, (min_node_size, max_depth), split_features = self._settings(parameters, training)
        weights = _balanced(counts, training.weights(), seed) if training.balance_classes else counts
        limits = {"max_depth": max_depth, "min_samples_split": min_node_size + 1, "max_features": split_features}
        return self._tree(training, weights, not np.isfinite(training.features).all(), random_state=seed, **limits)

    def _tree(self, training: TrainingSet, weights: NDArray | None, has_gaps: bool, **options: Any) -> Any:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(splitter="random" if self.has_random_thresholds else "best", **options)
        # The input check is slow, but without it scikit-learn does not look for missing values.
        with config_context(skip_parameter_validation=True):
            return tree.fit(training.features, training.classes, weights, check_input=has_gaps)

    def _classify_left_out(self, training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int) -> NDArray:
        estimator = self.grow_on_draw(training, counts, parameters, seed)
        return node_classes(estimator)[estimator.tree_.apply(training.features[counts == 0])]

    def _settings(self, parameters: Parameters, training: TrainingSet) -> tuple[int, "Cut", int]:
        n_features = training.features.shape[1]
        chosen = self.with_defaults(parameters)
        # Selection can leave fewer features than the study asked to try.
        split_features = min(chosen.get("split_features", math.sqrt(n_features)), n_features)
        max_depth = int(chosen["max_depth"]) if "max_depth" in chosen else None
        return int(chosen["trees"]), (int(chosen["min_node_size"]), max_depth), int(split_features)

    def _grow(self, training: TrainingSet, n_trees: int, split_features: int, seed: int, threads: int) -> Iterator[Any]:
        """Trees are grown in full and cut short afterwards, so that one forest serves every node size and depth.

        They are those of scikit-learn's forest with this seed. That class is not used, since it changes the warning
        filters of the whole process, which two threads cannot do at once, and holds all trees in memory.
        """
        training = replace(training, features=np.asfortranarray(training.features, np.float32))
        has_gaps, n_rows = not np.isfinite(training.features).all(), len(training.classes)
        weights = training.weights() if training.balance_classes else None
        chances = None if weights is None else weights / weights.sum()

        def grow(tree_seed: int) -> Any:
            own: NDArray | None = weights
            if not self.has_random_thresholds:
                own = np.bincount(np.random.RandomState(tree_seed).choice(n_rows, n_rows, p=chances), minlength=n_rows)
            return self._tree(training, own, has_gaps, max_features=split_features, random_state=tree_seed)

        seeds = np.random.RandomState(seed).randint(2**31 - 1, size=n_trees).tolist()
        # scikit-learn keeps a number per class at every node, and about a node per row: gigabytes for a large forest.
        batch_size = max(_BATCH_BYTES // (n_rows * (64 + 8 * len(np.unique(training.classes)))), threads)
        with ThreadPoolExecutor(threads) as pool:
            for start in range(0, n_trees, batch_size):
                yield from (pool.map if threads > 1 else map)(grow, seeds[start : start + batch_size])


def node_classes(estimator: Any) -> NDArray:
    """The class that each node of a scikit-learn tree votes for."""
    return estimator.classes_[estimator.tree_.value[:, 0].argmax(axis=1)]


def _balanced(counts: NDArray, weights: NDArray, seed: int) -> NDArray:
    """Row weights that average counts * weights.

    Weights alone barely change a tree that is grown until its leaves are pure. scikit-learn's balanced forest
    takes a row with probability 1 - exp(-weight), so the draw is thinned to hold the classes in those proportions.
    """
    kept = np.expm1(-weights) / np.expm1(-weights.max())
    thinned = (np.random.default_rng(seed).random(len(counts)) < kept) * counts * weights / kept
    return thinned if thinned.any() else counts


LEARNER = ForestLearner()
