"""Breiman's "Random Forests", fitted by scikit-learn."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model


class ForestLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "trees": Parameter(200, 1, 10_000, True, "The number of trees."),
        "min_node_size": Parameter(
            1, 1, 100_000, True, "A node with this many training rows or fewer is not split (R's nodesize)."
        ),
        "split_features": Parameter(
            None,
            1,
            5_000,
            True,
            "The features tried at each split (R's mtry). By default the square root of their number.",
        ),
    }
    sharing_a_fit = ("trees", "min_node_size")

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        from releve.udfs.trees.forest import Forest

        n_trees, min_node_size, split_features = self._settings(parameters, training)
        return Forest.from_estimator(_grow(training, n_trees, split_features, seed, threads), min_node_size)

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        from releve.udfs.trees.forest import Forest

        return Forest.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """Grows one forest for each `split_features`, and gives exactly what `fit` would for each setting."""
        from releve.udfs.trees.forest import staged_classes

        settings = [self._settings(parameters, training) for parameters in grid]
        predicted = {}
        for split_features in {tried for _, _, tried in settings}:
            wanted = {(n_trees, size) for n_trees, size, tried in settings if tried == split_features}
            forest = _grow(training, max(wanted)[0], split_features, seed, threads)
            for min_node_size in {size for _, size in wanted}:
                stages = sorted(n_trees for n_trees, size in wanted if size == min_node_size)
                for n_trees, classes in staged_classes(forest, features, stages, min_node_size):
                    predicted[n_trees, min_node_size, split_features] = classes
        return [predicted[setting] for setting in settings]

    def _settings(self, parameters: Parameters, training: TrainingSet) -> tuple[int, int, int]:
        n_features = training.features.shape[1]
        chosen = self.with_defaults(parameters)
        # Selection can leave fewer features than the study asked to try.
        split_features = min(chosen.get("split_features", np.sqrt(n_features)), n_features)
        return int(chosen["trees"]), int(chosen["min_node_size"]), int(split_features)


def _grow(training: TrainingSet, n_trees: int, split_features: int, seed: int, threads: int) -> Any:
    """Trees are always grown in full and cut short afterwards, so that one forest serves every node size."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(
        n_trees,
        max_features=split_features,
        class_weight="balanced" if training.balance_classes else None,
        random_state=seed,
        n_jobs=threads,
    ).fit(training.features, training.classes)


LEARNER = ForestLearner()
