"""The one interface behind which all learners sit."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model
from releve.udfs.out_of_bag import NO_VOTE, map_draws

Parameters = Mapping[str, float]


class Parameter(NamedTuple):
    """A setting of a learner. A default of None is worked out from the data."""

    default: float | None
    lowest: float
    highest: float
    is_whole: bool
    description: str


class Network(NamedTuple):
    """Where a neural network starts from."""

    backbone: str | None = None
    """A name on Hugging Face, or a folder."""
    weights: str | None = None
    """A file."""


@dataclass(frozen=True)
class TrainingSet:
    features: NDArray
    """float32, (rows, features), NaN where missing. For a learner that sees images, uint8 (rows, bands, side, side)."""
    classes: NDArray
    """An integer code per row. Codes may have gaps."""
    balance_classes: bool = False
    """Weigh each class by the inverse of its frequency."""
    network: Network = field(default_factory=Network)

    def rows(self, which: NDArray | slice) -> "TrainingSet":
        return replace(self, features=self.features[which], classes=self.classes[which])

    def weights(self) -> NDArray[np.float64]:
        """A weight per row. Their mean is 1."""
        if not self.balance_classes:
            return np.ones(len(self.classes))
        _, codes, counts = np.unique(self.classes, return_inverse=True, return_counts=True)
        return (counts.mean() / counts)[codes]


class Learner(ABC):
    """Fits models. Importing a learner imports no library: that waits until it fits or loads a model."""

    parameters: ClassVar[Mapping[str, Parameter]]
    sees_images: ClassVar[bool] = False
    """It takes each patch's image in place of features, and its models are stored as safetensors."""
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
        """A model from its `to_arrays`. Raises ValueError if the arrays are not a sound model."""

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """The classes that each setting in the grid predicts. Learners override this to share work."""
        return [self.fit(training, setting, seed, threads).classify(features)[0] for setting in grid]

    def out_of_bag(
        self, training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int, threads: int
    ) -> NDArray[np.int16]:
        """The class that a model fitted on each draw gives the rows that the draw left out, and -1 elsewhere.

        `counts` is (draws, rows), like the result: how often each draw takes each row. A draw that takes no row
        gives no vote, and one that takes a single class votes for it.
        """

        def vote(taken: NDArray, draw_seed: int) -> NDArray:
            return np.empty(0) if taken.all() else self._classify_left_out(training, taken, parameters, draw_seed)

        votes = np.full(counts.shape, NO_VOTE, np.int16)
        for draw, classes in map_draws(vote, counts, seed, threads):
            votes[draw, counts[draw] == 0] = classes
        return votes

    def _classify_left_out(self, training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int) -> NDArray:
        """One draw of `out_of_bag`. Learners override this if they can do better than repeat the rows."""
        drawn = training.rows(np.repeat(np.arange(len(counts)), counts))
        return self.fit(drawn, parameters, seed, 1).classify(training.features[counts == 0])[0]
