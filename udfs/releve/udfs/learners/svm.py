"""A support vector machine with a radial kernel on standardised features, fitted by LIBSVM."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model
from releve.udfs.svm import SupportVectorMachine, pairwise_terms, standardise

# The distances and one kernel take 16 bytes for each pair of rows: 400 MB at this many rows.
MOST_ROWS_FOR_A_SHARED_KERNEL = 5_000


class SvmLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "c": Parameter(1, 1e-6, 1e6, False, "The cost of a training row on the wrong side of the margin."),
        "gamma": Parameter(
            None,
            1e-9,
            1e3,
            False,
            "How fast the kernel falls with distance. By default 1 / the number of features.",
        ),
    }

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        return _Problem(training).fit(*self._setting(parameters, training))

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        return SupportVectorMachine.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """One distance matrix serves every gamma, and one kernel every c."""
        problem = _Problem(training)
        settings = [self._setting(parameters, training) for parameters in grid]
        distances = (
            problem.squared_distances() if len(problem.rows) <= MOST_ROWS_FOR_A_SHARED_KERNEL else None
        )
        kernel = None if distances is None else np.empty_like(distances)

        def predict(gamma: float, c: float) -> NDArray:
            return problem.fit(gamma, c, kernel).classify(features)[0]

        predicted: dict[tuple[float, float], NDArray] = {}
        # Without a shared kernel, every fit fills a cache of its own.
        with ThreadPoolExecutor(min(threads, 2) if kernel is None else threads) as pool:
            for gamma in {gamma for gamma, _ in settings}:
                if distances is not None:
                    np.exp(np.multiply(distances, -gamma, out=kernel), out=kernel)
                costs = {c for other, c in settings if other == gamma}
                for c, classes in zip(costs, pool.map(partial(predict, gamma), costs), strict=True):
                    predicted[gamma, c] = classes
        return [predicted[setting] for setting in settings]

    def _setting(self, parameters: Parameters, training: TrainingSet) -> tuple[float, float]:
        chosen = self.with_defaults(parameters)
        return chosen.get("gamma", 1 / training.features.shape[1]), chosen["c"]


class _Problem:
    """A training set with each feature brought to mean 0 and standard deviation 1, as R's e1071 does."""

    def __init__(self, training: TrainingSet) -> None:
        known = np.ma.masked_invalid(training.features.astype(np.float64))
        self.centre = known.mean(axis=0).filled(0)
        # A feature that is constant, or known in under two rows, gets a scale of 0 and so plays no part.
        self.scale = (1 / known.std(axis=0, ddof=1)).filled(0) * (np.ma.ptp(known, axis=0).filled(0) > 0)
        # LIBSVM takes the classes two at a time, and reads a shared kernel faster if each is in one piece.
        order = np.argsort(training.classes, kind="stable")
        self.rows = standardise(training.features[order], self.centre, self.scale)
        self.classes, self.codes = np.unique(training.classes[order], return_inverse=True)
        self.weights = training.weights()[order]

    def squared_distances(self) -> NDArray[np.float64]:
        from scipy.spatial.distance import cdist

        return cdist(self.rows, self.rows, "sqeuclidean")

    def fit(self, gamma: float, c: float, kernel: NDArray | None = None) -> SupportVectorMachine:
        if len(self.classes) == 1:
            support, weights, intercepts = np.empty(0, int), np.empty((1, 0)), np.zeros((1, 1))
        else:
            estimator = self._solve(gamma, c, kernel)
            support, (weights, intercepts) = estimator.support_, pairwise_terms(estimator)
        return SupportVectorMachine(
            classes=self.classes,
            centre=self.centre,
            scale=self.scale * np.sqrt(gamma),
            vectors=self.rows[support] * np.sqrt(gamma),
            vector_counts=np.bincount(self.codes[support], minlength=len(self.classes)),
            weights=weights,
            intercepts=intercepts,
            platt=np.empty((2, 0)),
        )

    def _solve(self, gamma: float, c: float, kernel: NDArray | None) -> Any:
        from sklearn import config_context
        from sklearn.svm import SVC

        estimator = SVC(C=c, gamma=gamma, kernel="rbf" if kernel is None else "precomputed", random_state=0)
        with config_context(assume_finite=True):
            return estimator.fit(self.rows if kernel is None else kernel, self.codes, self.weights)


LEARNER = SvmLearner()
