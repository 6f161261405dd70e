"""Linear discriminant analysis, with the pooled covariance shrunk towards its diagonal."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.model import Model

# Keeps collinear features solvable. It is the variance below which MASS drops a direction.
LEAST_SHRINKAGE = 1e-8
BLOCK_VALUES = 2**17


@dataclass(frozen=True, eq=False)
class LinearDiscriminant(Model):
    """Posteriors are the softmax of weights · (row - centre) + intercepts. A missing value takes the centre."""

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

    def _odds(self, features: NDArray) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """For each block of rows, every class's odds against the best class: (classes, rows)."""
        features = np.asarray(features)
        if features.ndim != 2 or features.shape[1] != len(self.centre):
            raise ValueError(f"The LDA takes rows of {len(self.centre)} features, not shape {features.shape}.")
        block_rows = max(BLOCK_VALUES // max(self.weights.shape), 64)
        for start in range(0, len(features), block_rows):
            block = slice(start, start + block_rows)
            with np.errstate(over="ignore", invalid="ignore"):
                rows = np.subtract(features[block], self.centre, dtype=np.float32)
                scores = self.weights.astype(np.float32) @ rows.T
                scores += self.intercepts.astype(np.float32)[:, None]
                # Rows with a missing value, or too large for float32.
                if len(again := np.flatnonzero(~np.isfinite(scores.sum(axis=0)))):
                    exact = self.weights @ _zero_missing(rows[again]).T + self.intercepts[:, None]
                    scores[:, again] = exact - exact.max(axis=0)
                scores -= scores.max(axis=0)
            yield block, np.exp(scores, out=scores)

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
            raise ValueError(f"The stored LDA lacks {missing}.") from None
        numbers = model.centre, model.weights, model.intercepts
        if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in numbers):
            raise ValueError("The stored LDA must hold finite numbers.")
        shape = model.classes.shape + model.centre.shape
        if model.weights.shape != shape or model.intercepts.shape != shape[:1] or len(shape) != 2 or not shape[0]:
            raise ValueError("The stored LDA must have an intercept for each class, and a weight for each feature.")
        return model


class Scatter:
    """How rows vary within and between classes. Each row counts `repeats` times, or once."""

    def __init__(self, features: NDArray, classes: NDArray, equal_priors: bool, repeats: NDArray | None = None) -> None:
        self._repeats = np.ones(len(classes)) if repeats is None else repeats.astype(np.float64)
        self.classes, codes = np.unique(classes, return_inverse=True)
        members = (codes == np.arange(len(self.classes))[:, None]) * self._repeats
        sizes = members.sum(axis=1)
        self.priors = np.full(len(sizes), 1 / len(sizes)) if equal_priors else sizes / sizes.sum()

        totals = self._repeats @ _zero_missing(features)
        # Rounded to the features' own type, the mean of a constant is that constant exactly.
        self.centre = (totals / np.maximum(self._repeats @ np.isfinite(features), 1)).astype(np.float32)
        rows = _zero_missing(np.subtract(features, self.centre, dtype=np.float64))
        self.means = members @ rows / sizes[:, None]
        rows -= self.means[codes]
        degrees_of_freedom = max(sizes.sum() - len(sizes), 1)
        rows *= np.sqrt(self._repeats / degrees_of_freedom)[:, None]

        within = np.einsum("ij,ij->j", rows, rows)
        total = within + sizes @ (self.means - sizes @ self.means / sizes.sum()) ** 2 / degrees_of_freedom
        self.wilks_lambda = np.divide(within, total, out=np.ones_like(total), where=total > 0)
        # A feature that varies only between classes is given a spread small enough to keep them apart.
        self.deviations = np.sqrt(np.where(self.wilks_lambda > 1e-20, within, total * 1e-4))
        self._scale = np.divide(1, self.deviations, out=np.zeros_like(total), where=total > 0)
        rows *= self._scale
        self._residuals = rows
        """Scaled so that their cross product is the pooled correlation matrix."""

    def model(self, shrinkage: float | None) -> LinearDiscriminant:
        weights = self.solve(self.means, shrinkage)
        intercepts = np.log(self.priors) - (weights * self.means).sum(axis=1) / 2
        return LinearDiscriminant(self.classes, self.centre, weights, intercepts)

    def solve(self, vectors: NDArray, shrinkage: float | None) -> NDArray[np.float64]:
        """Each row of `vectors` times the inverse of the shrunk covariance. None shrinks as Ledoit and Wolf do."""
        residuals, targets = self._residuals, (vectors * self._scale).T
        is_wide = len(residuals) < residuals.shape[1]
        system = residuals @ residuals.T if is_wide else residuals.T @ residuals
        shrinkage = max(self._ledoit_wolf(system) if shrinkage is None else shrinkage, LEAST_SHRINKAGE)
        system *= 1 - shrinkage
        system[np.diag_indices_from(system)] += shrinkage
        if is_wide:
            # Woodbury's identity: the system has the size of the rows, however many features there are.
            explained = residuals.T @ np.linalg.solve(system, residuals @ targets)
            return ((targets - (1 - shrinkage) * explained) / shrinkage).T * self._scale
        return np.linalg.solve(system, targets).T * self._scale

    def _ledoit_wolf(self, products: NDArray) -> float:
        """The sampling variance of the correlations, over their squared distance from the identity."""
        squares = np.vdot(products, products)
        distance = squares - np.trace(products)
        if distance < 1e-9:
            return 1.0
        lengths = np.einsum("ij,ij->i", self._residuals, self._residuals)
        # A repeated row is one observation with more weight. As several, it would hide sampling variance.
        shares = self._repeats / self._repeats.sum()
        return float(np.clip((lengths @ lengths - squares * (shares @ shares)) / distance, 0, 1))


def _zero_missing(values: NDArray) -> NDArray:
    is_known = np.isfinite(values)
    return values if is_known.all() else np.where(is_known, values, 0)
