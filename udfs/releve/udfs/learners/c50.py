"""Boosted, pruned gain-ratio trees in the manner of Quinlan's C5.0."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model


class C50Learner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "trials": Parameter(25, 1, 1_000, True, "The most trees to boost. 1 gives a single tree."),
        "min_cases": Parameter(
            2, 1, 100_000, True, "The least weight of training rows on each side of a split (R's minCases)."
        ),
        "confidence": Parameter(0.25, 0.001, 0.999, False, "The lower it is, the harder trees are pruned."),
    }
    sharing_a_fit = ("trials",)

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        from releve.udfs.c50.boosting import Booster

        trials, pruning = self._setting(parameters)
        booster = Booster(training.features, training.classes, training.weights())
        return booster.fit({trials}, *pruning)[trials]

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        from releve.udfs.trees.ensemble import TreeEnsemble

        return TreeEnsemble.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """Sorts once, shares trees between numbers of trials, and gives exactly what `fit` would."""
        from releve.udfs.c50.boosting import Booster

        booster = Booster(training.features, training.classes, training.weights())
        settings = [self._setting(parameters) for parameters in grid]

        def predict(pruning: tuple[float, float]) -> dict[int, NDArray]:
            models = booster.fit({trials for trials, other in settings if other == pruning}, *pruning)
            return {trials: model.classify(features)[0] for trials, model in models.items()}

        prunings = {pruning for _, pruning in settings}
        with ThreadPoolExecutor(threads) as pool:
            predicted = dict(zip(prunings, pool.map(predict, prunings), strict=True))
        return [predicted[pruning][trials] for trials, pruning in settings]

    def _setting(self, parameters: Parameters) -> tuple[int, tuple[float, float]]:
        chosen = self.with_defaults(parameters)
        return int(chosen["trials"]), (float(chosen["min_cases"]), chosen["confidence"])


LEARNER = C50Learner()
