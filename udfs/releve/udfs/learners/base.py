"""The one interface behind which all learners sit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model

Parameters = Mapping[str, float]


class Parameter(NamedTuple):
    """A setting of a learner. A default of None is worked out from the data."""

    default: float | None
    lowest: float
    highest: float
    is_whole: bool
    description: str


@dataclass(frozen=True)
class TrainingSet:
    features: NDArray
    """float32, (rows, features), NaN where missing."""
    classes: NDArray
    """An integer code per row. Codes may have gaps."""
    balance_classes: bool = False
    """Weigh each class by the inverse of its frequency."""

    def weights(self) -> NDArray[np.float64]:
        """A weight per row. Their mean is 1."""
        if not self.balance_classes:
            return np.ones(len(self.classes))
        _, codes, counts = np.unique(self.classes, return_inverse=True, return_counts=True)
        return (counts.mean() / counts)[codes]


class Learner(ABC):
    """Fits models. Importing a learner imports no library: that waits until it fits or loads a model."""

    parameters: ClassVar[Mapping[str, Parameter]]
    sharing_a_fit: ClassVar[tuple[str, ...]] = ()
    """Settings that differ only in these parameters cost `predict_grid` one fit between them."""

    def with_defaults(self, parameters: Parameters) -> dict[str, float]:
        """The given parameters, and the defaults of the others unless they depend on the data."""
        defaults = {name: known.default for name, known in self.parameters.items() if known.default is not None}
        return {**defaults, **parameters}

    @abstractmethod
    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        """Parameters that are left out take their defaults. The model does not depend on `threads`."""

    @abstractmethod
    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        """A model from its `to_arrays`."""

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """The classes that each setting in the grid predicts. Learners override this to share work."""
        return [self.fit(training, setting, seed, threads).classify(features)[0] for setting in grid]
