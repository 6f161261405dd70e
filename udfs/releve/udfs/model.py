"""What every fitted model offers, whichever learner made it."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray


class Model(ABC):
    """A fitted classifier, held as plain arrays.

    Features come as a (rows, features) array in either memory order; NaN is a missing value. Scoring uses
    the calling thread only and releases the GIL, so that callers can spread tiles or blocks over threads.
    """

    classes: NDArray
    """The classes that it was trained on, in the order of its probability columns."""

    @abstractmethod
    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        """One row per input row and one column per class."""

    def scores(self, features: NDArray) -> NDArray[np.floating]:
        """Evidence for each class, on a scale that calibration turns into probabilities by a softmax."""
        return np.log(self.predict_proba(features) + np.float32(1e-3))

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        """The class of each row, and the model's confidence in it from 0 to 1."""
        probabilities = self.predict_proba(features)
        return self.classes[probabilities.argmax(axis=1)], probabilities.max(axis=1).astype(np.float32)

    @property
    @abstractmethod
    def used_features(self) -> NDArray[np.intp]:
        """The columns that can change a prediction. The others may hold anything."""

    @abstractmethod
    def to_arrays(self) -> dict[str, NDArray]:
        """The whole model as arrays of numbers, for storage without pickles. Its learner's `load` reads them."""
