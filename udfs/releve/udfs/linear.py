"""The model of every linear learner: a weight for each class and feature."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model

BLOCK_VALUES = 2**17
LARGEST_LOGIT = 1e30


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    """Probabilities are the softmax of weights · (row - centre) + intercepts. A missing value takes the centre."""

    classes: NDArray
    centre: NDArray[np.float32]
    weights: NDArray[np.float64]
    """(classes, features)."""
    intercepts: NDArray[np.float64]

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        posteriors = np.empty((len(self.classes), len(features)), np.float32)
        for block, odds in self._odds(features):
            np.divide(odds, odds.sum(axis=0), out=posteriors[:, block])
        return posteriors.T

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        classes, confidence = np.empty(len(features), self.classes.dtype), np.empty(len(features), np.float32)
        for block, odds in self._odds(features):
            classes[block], confidence[block] = self.classes[odds.argmax(axis=0)], 1 / odds.sum(axis=0)
        return classes, confidence

    def scores(self, features: NDArray) -> NDArray[np.floating]:
        """The logits."""
        logits = np.empty((len(self.classes), len(features)), np.float32)
        for block, scores in self._logits(features):
            logits[:, block] = scores
        return logits.T

    def _odds(self, features: NDArray) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """For each block of rows, every class's odds against the best class: (classes, rows)."""
        for block, scores in self._logits(features):
            with np.errstate(over="ignore"):
                scores -= scores.max(axis=0)
            yield block, np.exp(scores, out=scores)

    def _logits(self, features: NDArray) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        features = np.asarray(features)
        if features.ndim != 2 or features.shape[1] != len(self.centre):
            raise ValueError(f"The linear model takes rows of {len(self.centre)} features, not shape {features.shape}.")
        block_rows = max(BLOCK_VALUES // max(self.weights.shape), 64)
        for start in range(0, len(features), block_rows):
            block = slice(start, start + block_rows)
            with np.errstate(over="ignore", invalid="ignore"):
                rows = np.subtract(features[block], self.centre, dtype=np.float32)
                scores = self.weights.astype(np.float32) @ rows.T
                scores += self.intercepts.astype(np.float32)[:, None]
                # Rows with a missing value, or too large for float32.
                if len(again := np.flatnonzero(~np.isfinite(scores.sum(axis=0)))):
                    exact = self.weights @ zero_missing(rows[again]).T + self.intercepts[:, None]
                    scores[:, again] = exact / np.maximum(np.abs(exact).max(axis=0) / LARGEST_LOGIT, 1)
            yield block, scores

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.weights.any(axis=0))

    def to_arrays(self) -> dict[str, NDArray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        try:
            model = cls(*(arrays[field.name] for field in fields(cls)))
        except KeyError as missing:
            raise ValueError(f"The stored linear model lacks {missing}.") from None
        numbers = model.centre, model.weights, model.intercepts
        if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in numbers):
            raise ValueError("The stored linear model must hold finite numbers.")
        shape = model.classes.shape + model.centre.shape
        if model.weights.shape != shape or model.intercepts.shape != shape[:1] or len(shape) != 2 or not shape[0]:
            raise ValueError(
                "The stored linear model must have an intercept for each class, and a weight for each feature."
            )
        return model


def zero_missing(values: NDArray) -> NDArray:
    is_known = np.isfinite(values)
    return values if is_known.all() else np.where(is_known, values, 0)
