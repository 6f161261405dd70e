"""Linear learners that trade the loss on the training rows against the size of their weights."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.linear import LinearModel
from releve.udfs.model import Model
from releve.udfs.penalised_fits import Solver
from releve.udfs.scaling import centre_and_scale, standardise

# A fit is done when a Newton step promises less than this share of the objective.
TOLERANCE = 1e-5
# Newton's method is quick only near its answer, so a high cost is reached through rough fits at lower ones.
ROUGH_TOLERANCE = 3e-2
STEPPING_STONES = 10.0 ** np.arange(-2, 6)


class PenalisedLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "c": Parameter(1, 1e-6, 1e6, False, "The weight of the training loss against the penalty. Lower is simpler."),
    }
    sharing_a_fit = ("c",)

    def __init__(self, solver: type[Solver]) -> None:
        self._solver = solver

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        return next(self._path(training, {self.with_defaults(parameters)["c"]}))[1]

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        return LinearModel.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """Each c starts from the one below it. The models equal those of `fit` to within the tolerance."""
        costs = [self.with_defaults(setting)["c"] for setting in grid]
        predicted = {c: model.classify(features)[0] for c, model in self._path(training, set(costs))}
        return [predicted[c] for c in costs]

    def _path(self, training: TrainingSet, costs: set[float]) -> Iterator[tuple[float, LinearModel]]:
        classes, codes = np.unique(training.classes, return_inverse=True)
        mean, scale = centre_and_scale(training.features)
        centre, varying = mean.astype(np.float32), np.flatnonzero(scale)
        rows = standardise(training.features[:, varying], centre[varying].astype(float), scale[varying])
        solver = self._solver(rows, codes, training.weights())
        for c in sorted(costs.union(STEPPING_STONES[max(costs) > STEPPING_STONES])):
            terms = np.zeros((1, len(varying) + 1))
            if len(classes) > 1:
                terms = solver.solve(c, TOLERANCE if c in costs else ROUGH_TOLERANCE)
            if c in costs:
                weights = np.zeros((len(classes), len(centre)))
                weights[:, varying] = terms[:, 1:] * scale[varying]
                yield c, LinearModel(classes, centre, weights, terms[:, 0].copy())
