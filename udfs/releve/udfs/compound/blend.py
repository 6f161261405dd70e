"""Calibrated probabilities, of one model or as a weighted mean of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.compound.parts import Loader, pack, unpack
from releve.udfs.model import Model

_BLOCK_ROWS = 16_384


@dataclass(eq=False)
class Blend(Model):
    """All parts know the same classes."""

    marker: ClassVar[str] = "blend_weights"
    learners: Sequence[str]
    parts: Sequence[Model]
    sharpness: NDArray
    """For each part, the factor on its scores before the softmax: the inverse of its temperature."""
    weights: NDArray
    class_factors: NDArray
    """On each class's probability, before they are scaled to add up to 1 again."""

    def __post_init__(self) -> None:
        self.classes = self.parts[0].classes

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        # With a row for each class, NumPy's sums and maxima run along whole rows.
        mixed = np.zeros((len(self.classes), len(features)), np.float32)
        for start in range(0, len(features), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            for part, sharpness, weight in zip(self.parts, self.sharpness, self.weights, strict=True):
                mixed[:, block] += np.float32(weight) * softmax(part.scores(features[block]).T, sharpness)
        mixed *= self.class_factors.astype(np.float32)[:, None]
        mixed /= mixed.sum(axis=0)
        return mixed.T

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.unique(np.concatenate([part.used_features for part in self.parts]))

    def to_arrays(self) -> dict[str, NDArray]:
        return {
            self.marker: self.weights,
            "sharpness": self.sharpness,
            "class_factors": self.class_factors,
            "learners": np.frombuffer(" ".join(self.learners).encode(), np.uint8),
            **pack(self.parts),
        }

    @classmethod
    def load(cls, _: str, arrays: Mapping[str, NDArray], load: Loader) -> Self:
        names = arrays["learners"].tobytes().decode().split()
        return cls(names, unpack(arrays, names, load), arrays["sharpness"], arrays[cls.marker], arrays["class_factors"])


def softmax(scores: NDArray, sharpness: float) -> NDArray[np.float32]:
    """Of (classes, rows)."""
    odds = np.multiply(scores, np.float32(sharpness), dtype=np.float32, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds
