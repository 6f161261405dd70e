"""Linear discriminant analysis, with the pooled covariance shrunk towards its diagonal."""

import numpy as np
from numpy.typing import NDArray

from releve.udfs.linear import LinearModel, zero_missing

# Keeps collinear features solvable. It is the variance below which MASS drops a direction.
LEAST_SHRINKAGE = 1e-8


class Scatter:
    """How rows vary within and between classes. Each row counts `repeats` times, or once."""

    def __init__(self, features: NDArray, classes: NDArray, equal_priors: bool, repeats: NDArray | None = None) -> None:
        self._repeats = np.ones(len(classes)) if repeats is None else repeats.astype(np.float64)
        self.classes, codes = np.unique(classes, return_inverse=True)
        members = (codes == np.arange(len(self.classes))[:, None]) * self._repeats
        sizes = members.sum(axis=1)
        self.priors = np.full(len(sizes), 1 / len(sizes)) if equal_priors else sizes / sizes.sum()

        totals = self._repeats @ zero_missing(features)
        # Rounded to the features' own type, the mean of a constant is that constant exactly.
        self.centre = (totals / np.maximum(self._repeats @ np.isfinite(features), 1)).astype(np.float32)
        rows = zero_missing(np.subtract(features, self.centre, dtype=np.float64))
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

    def model(self, shrinkage: float | None) -> LinearModel:
        weights = self.solve(self.means, shrinkage)
        intercepts = np.log(self.priors) - (weights * self.means).sum(axis=1) / 2
        return LinearModel(self.classes, self.centre, weights, intercepts)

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
