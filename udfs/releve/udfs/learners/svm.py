"""A support vector machine with a radial kernel on standardised features, fitted by LIBSVM."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model
from releve.udfs.scaling import centre_and_scale, standardise
from releve.udfs.svm import SupportVectorMachine, pairwise_terms, radial_kernel

# For all the threads of a search together. It is enough for about 7,000 rows in the two largest classes.
PATH_BYTES = 400_000_000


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
    sharing_a_fit = ("c",)

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        return _Problem(training).fit(*self._setting(parameters, training))

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        return SupportVectorMachine.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """One kernel serves every c. The models equal those of `fit` to within the solver's tolerance."""
        problem = _Problem(training)
        settings = [self._setting(parameters, training) for parameters in grid]
        n_paths = PATH_BYTES // problem.path_bytes(len({c for _, c in settings}))
        if not n_paths:
            return super().predict_grid(training, features, grid, seed, threads)

        def predict(gamma: float) -> dict[float, NDArray]:
            costs = sorted({c for other, c in settings if other == gamma})
            models = problem.fit_path(gamma, costs)
            return {c: model.classify(features)[0] for c, model in zip(costs, models, strict=True)}

        gammas = {gamma for gamma, _ in settings}
        with ThreadPoolExecutor(min(threads, n_paths)) as pool:
            predicted = dict(zip(gammas, pool.map(predict, gammas), strict=True))
        return [predicted[gamma][c] for gamma, c in settings]

    def _setting(self, parameters: Parameters, training: TrainingSet) -> tuple[float, float]:
        chosen = self.with_defaults(parameters)
        return chosen.get("gamma", 1 / training.features.shape[1]), chosen["c"]


class _Problem:
    """A training set with each feature brought to mean 0 and standard deviation 1, as R's e1071 does."""

    def __init__(self, training: TrainingSet) -> None:
        self.centre, self.scale = centre_and_scale(training.features)
        order = np.argsort(training.classes, kind="stable")
        self.rows = standardise(training.features[order], self.centre, self.scale)
        self.classes, self.codes = np.unique(training.classes[order], return_inverse=True)
        self.weights = training.weights()[order]

    def fit(self, gamma: float, c: float) -> SupportVectorMachine:
        from sklearn.svm import SVC

        weights, intercepts = np.zeros((len(self.classes), len(self.rows))), np.zeros((1, 1))
        if len(self.classes) > 1:
            estimator = SVC(C=c, gamma=gamma, random_state=0).fit(self.rows, self.codes, self.weights)
            weights[:, estimator.support_], intercepts = pairwise_terms(estimator)
        return self._model(gamma, weights, intercepts)

    def fit_path(self, gamma: float, costs: Sequence[float]) -> Iterator[SupportVectorMachine]:
        """A model for each of the rising costs. It holds the kernel of one pair of classes at a time."""
        from releve.udfs.cost_path import solve_path

        n_classes = len(self.classes)
        weights = np.zeros((len(costs), n_classes, len(self.rows)))
        intercepts = np.zeros((len(costs), n_classes, n_classes))
        for first, second in combinations(range(n_classes), 2):
            pair = np.flatnonzero((self.codes == first) | (self.codes == second))
            rows, is_first = self.rows[pair] * np.sqrt(gamma), self.codes[pair] == first
            path, constants = solve_path(
                radial_kernel(rows, rows),
                np.where(is_first, 1, -1),
                self.weights[pair],
                np.array(costs, float),
            )
            weights[:, np.where(is_first, second, first), pair] = np.abs(path)
            intercepts[:, first, second], intercepts[:, second, first] = constants, -constants
        return (self._model(gamma, *terms) for terms in zip(weights, intercepts, strict=True))

    def path_bytes(self, n_costs: int) -> int:
        """The memory that `fit_path` takes for its largest kernel and its solutions."""
        largest_pair = int(np.sort(np.bincount(self.codes))[-2:].sum())
        return 8 * (largest_pair**2 + n_costs * len(self.classes) * len(self.rows))

    def _model(self, gamma: float, weights: NDArray, intercepts: NDArray) -> SupportVectorMachine:
        is_support = weights.any(axis=0)
        return SupportVectorMachine(
            classes=self.classes,
            centre=self.centre,
            scale=self.scale * np.sqrt(gamma),
            vectors=self.rows[is_support] * np.sqrt(gamma),
            vector_counts=np.bincount(self.codes[is_support], minlength=len(self.classes)),
            weights=weights[:, is_support],
            intercepts=intercepts,
            platt=np.empty((2, 0)),
        )


LEARNER = SvmLearner()
