"""One model among the broad classes, and one within each.

From "Assessing Changes in Mountain Treeline Ecotones over 30 Years Using CNNs and Historical Aerial Images".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.compound.parts import Loader, pack, unpack
from releve.udfs.learners.base import Learner, Parameters, TrainingSet
from releve.udfs.model import Model


@dataclass(eq=False)
class Hierarchy(Model):
    """A class's probability is that of its broad class, times its own within that."""

    marker: ClassVar[str] = "broad_class_of"
    classes: NDArray
    broad: NDArray
    """For each of `classes`."""
    top: Model
    within: Sequence[Model]
    """For each broad class that has more than one class."""

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        probabilities = self.top.predict_proba(features)[:, np.searchsorted(self.top.classes, self.broad)]
        for model in self.within:
            probabilities[:, np.searchsorted(self.classes, model.classes)] *= model.predict_proba(features)
        return probabilities

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        """From the top down, so that a model within a broad class is asked only about that class's rows."""
        broad, confidence = self.top.classify(features)
        classes = self.classes[(broad[:, None] == self.broad).argmax(axis=1)]
        for model in self.within:
            if (is_own := np.isin(classes, model.classes)).any():
                classes[is_own], within = model.classify(features[is_own])
                confidence[is_own] *= within
        return classes, confidence

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.unique(np.concatenate([model.used_features for model in (self.top, *self.within)]))

    def to_arrays(self) -> dict[str, NDArray]:
        return {self.marker: self.broad, "classes": self.classes, **pack([self.top, *self.within])}

    @classmethod
    def load(cls, learner_name: str, arrays: Mapping[str, NDArray], load: Loader) -> Self:
        top, *within = unpack(arrays, [learner_name] * (1 + len(_divided(arrays[cls.marker]))), load)
        return cls(arrays["classes"], arrays[cls.marker], top, within)


class InHierarchy(Learner):
    """Any learner, fitting a `Hierarchy` with one setting at all levels."""

    def __init__(self, flat: Learner, broad_of: NDArray) -> None:
        """`broad_of` has a code for each class code."""
        self._flat, self._broad_of = flat, broad_of
        vars(self).update(parameters=flat.parameters, sees_images=flat.sees_images)

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        classes = np.unique(training.classes)
        broad, of_rows = self._broad_of[classes], self._broad_of[training.classes]
        if len(np.unique(broad)) in (1, len(classes)):
            return self._flat.fit(training, parameters, seed, threads)
        levels = [replace(training, classes=of_rows), *(training.rows(of_rows == own) for own in _divided(broad))]
        top, *within = (self._flat.fit(level, parameters, seed, threads) for level in levels)
        return Hierarchy(classes, broad, top, within)

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        return self._flat.load(arrays)


def _divided(broad: NDArray) -> NDArray:
    codes, sizes = np.unique(broad, return_counts=True)
    return codes[sizes > 1]
