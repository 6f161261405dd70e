"""Newton's method for three penalised linear classifiers. Each fit starts from the one before it.

scikit-learn's solvers for these objectives take thousands of passes on collinear spectra at a high cost, or cannot
be given a start. Here the time goes into matrix products, which release the GIL.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

MOST_STEPS = 100
MOST_CONJUGATE_STEPS = 100
# Rows whose curvature is below this share of the greatest are left out of the Hessian, never of the gradient.
LEAST_CURVATURE = 1e-6


class Solver(ABC):
    """For standardised rows, class codes from 0 without gaps, and a weight per row."""

    def __init__(self, rows: NDArray, codes: NDArray, weights: NDArray) -> None:
        self.rows = np.column_stack([np.ones(len(rows)), rows])
        self.members = codes == np.arange(codes.max() + 1)[:, None]
        self.weights = weights
        self.terms = np.zeros((len(self.members), self.rows.shape[1]))

    @abstractmethod
    def solve(self, c: float, tolerance: float) -> NDArray:
        """For each class, its intercept and then its weights."""


class Ridge(Solver):
    """c * the multinomial log loss + |weights|² / 2, by conjugate gradients along the rows' principal axes."""

    def __init__(self, rows: NDArray, codes: NDArray, weights: NDArray) -> None:
        is_wide = len(rows) < rows.shape[1]
        variances, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
        kept = variances > 1e-12 * variances.max(initial=0)
        self.axes = rows.T @ vectors[:, kept] / np.sqrt(variances[kept]) if is_wide else vectors[:, kept]
        super().__init__(rows @ self.axes, codes, weights)
        self.is_penalised = np.arange(self.rows.shape[1]) > 0

    def solve(self, c: float, tolerance: float) -> NDArray:
        # scikit-learn gives two classes one set of weights, whose penalty is twice that of its two halves.
        costs = self.weights * (c / 2 if len(self.members) == 2 else c)
        for _ in range(MOST_STEPS):
            if self._step(costs) < tolerance:
                break
        return np.column_stack([self.terms[:, 0], self.terms[:, 1:] @ self.axes.T])

    def _step(self, costs: NDArray) -> float:
        def objective(terms: NDArray, logits: NDArray) -> float:
            logits = logits - logits.max(axis=0)
            losses = np.log(np.exp(logits).sum(axis=0)) - (logits * self.members).sum(axis=0)
            return costs @ losses + (terms[:, 1:] ** 2).sum() / 2

        logits = self.terms @ self.rows.T
        shares = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        gradient = ((shares - self.members) * costs) @ self.rows + self.terms * self.is_penalised
        step = self._direction(gradient, shares, costs)
        change = step @ self.rows.T
        length, promise = _line_search(
            lambda t: objective(self.terms + t * step, logits + t * change), np.vdot(gradient, step)
        )
        self.terms += length * step
        return promise

    def _direction(self, gradient: NDArray, shares: NDArray, costs: NDArray) -> NDArray:
        doubts = costs * (1 - shares.max(axis=0))
        kept = doubts >= LEAST_CURVATURE * doubts.max()
        rows, costs = self.rows[kept].astype(np.float32), costs[kept].astype(np.float32)
        # Without the floor, products fall below float32's normal range, where arithmetic is very slow.
        shares = np.maximum(shares[:, kept], 1e-12).astype(np.float32, order="C")
        weighted = shares * costs
        diagonal = (weighted * (1 - shares)) @ rows**2 + 1
        step, residual = np.zeros_like(gradient), -gradient
        direction, previous, first = np.zeros_like(gradient), 1.0, 0.0
        for _ in range(MOST_CONJUGATE_STEPS):
            scaled = residual / diagonal
            # Adding the same to every class changes no probability.
            scaled -= scaled.mean(axis=0)
            size = np.vdot(residual, scaled)
            first = first or size
            if size <= 3e-3 * first:
                break
            direction, previous = scaled + size / previous * direction, size
            change = direction.astype(np.float32) @ rows.T
            change -= (shares * change).sum(axis=0)
            curved = (weighted * change) @ rows + direction * self.is_penalised
            if (curvature := np.vdot(direction, curved)) <= 0:
                break
            step += size / curvature * direction
            residual = residual - size / curvature * curved
        return step


class _OneAgainstRest(Solver):
    def solve(self, c: float, tolerance: float) -> NDArray:
        is_binary = len(self.members) == 2
        for code in range(is_binary, len(self.members)):
            signs = np.where(self.members[code], 1.0, -1.0)
            for _ in range(MOST_STEPS):
                if self._step(self.terms[code], signs, c * self.weights) < tolerance:
                    break
        return self.terms[1] * np.array([[-0.5], [0.5]]) if is_binary else self.terms

    @abstractmethod
    def _step(self, terms: NDArray, signs: NDArray, costs: NDArray) -> float:
        """Improves `terms` in place. Returns the share of the objective that the step promised."""


class SquaredHinge(_OneAgainstRest):
    """c * the squared hinge loss + |weights and intercept|² / 2."""

    def _step(self, terms: NDArray, signs: NDArray, costs: NDArray) -> float:
        from scipy.optimize import brentq

        gaps = 1 - signs * (self.rows @ terms)
        roots = np.sqrt(2 * costs[gaps > 0])
        rows, targets = self.rows[gaps > 0] * roots[:, None], signs[gaps > 0] * roots
        # On the rows inside the margin this is ridge regression, solved on the shorter side of the matrix.
        is_wide = len(rows) < rows.shape[1]
        system = rows @ rows.T if is_wide else rows.T @ rows
        system.flat[:: len(system) + 1] += 1
        best = np.linalg.solve(system, targets) @ rows if is_wide else np.linalg.solve(system, targets @ rows)
        step = best - terms
        change = signs * (self.rows @ step)
        along, squared, pull = terms @ step, step @ step, 2 * costs * change

        def slope(length: float) -> float:
            return along + length * squared - pull @ np.maximum(gaps - length * change, 0)

        promise = -slope(0) / (costs @ np.maximum(gaps, 0) ** 2 + terms @ terms / 2)
        if promise > 0:
            terms += step * (brentq(slope, 0, 2, rtol=1e-4, disp=False) if slope(2) > 0 else 2)
        return promise


class Lasso(_OneAgainstRest):
    """c * the log loss + |weights|₁. A step moves the weights in use, and those that most want to leave zero."""

    def __init__(self, rows: NDArray, codes: NDArray, weights: NDArray) -> None:
        super().__init__(rows, codes, weights)
        self.columns = np.ascontiguousarray(self.rows.T)

    def _step(self, terms: NDArray, signs: NDArray, costs: NDArray) -> float:
        is_used = terms != 0
        is_used[0] = True
        margins = signs * (terms[is_used] @ self.columns[is_used])
        errors = (1 - np.tanh(margins / 2)) / 2
        gradient = self.columns @ (-costs * signs * errors)
        excess = np.where(is_used, 0, np.abs(gradient) - 1)
        entering = np.argsort(-excess, kind="stable")[: 20 + is_used.sum() // 2]
        moving = np.concatenate([np.flatnonzero(is_used), entering[excess[entering] > 0]])
        start, columns = terms[moving], self.columns[moving]
        sides = np.sign(np.where(start == 0, -gradient[moving], start))
        sides[0] = 0

        curvatures = costs * errors * (1 - errors)
        kept = curvatures >= LEAST_CURVATURE * curvatures.max()
        scaled = columns[:, kept] * np.sqrt(curvatures[kept])
        hessian = scaled @ scaled.T
        # Duplicate features would make it singular.
        hessian.flat[:: len(hessian) + 1] += 1e-8 * (hessian.diagonal().max() + 1)
        slopes = gradient[moving] + sides
        # Inverted through its factor, so that it stays positive definite.
        root = np.linalg.inv(np.linalg.cholesky(hessian))
        step = _descend_within_signs(root.T @ root, slopes, start, sides) - start
        change = signs * (step @ columns)

        def objective(length: float) -> float:
            moved = margins + length * change
            losses = np.log1p(np.exp(-np.abs(moved))) - np.minimum(moved, 0)
            return costs @ losses + sides @ (start + length * step)

        length, promise = _line_search(objective, slopes @ step)
        terms[moving] = start + length * step
        # A weight that was held at zero in this step may yet have much to give.
        return max(promise, min(excess.max(), 1) ** 2 / 100) if length else 0


def _descend_within_signs(inverse: NDArray, slopes: NDArray, start: NDArray, sides: NDArray) -> NDArray:
    """Walks towards the least of a quadratic. A weight that reaches zero is held there, and the walk turns."""
    point, target = start.copy(), start - inverse @ slopes
    held, is_free = np.empty_like(inverse), np.ones(len(start), bool)
    for n_held in range(len(start)):
        crossing = np.flatnonzero((sides * target < 0) & is_free)
        if not len(crossing):
            break
        shares = point[crossing] / (point[crossing] - target[crossing])
        first = crossing[shares.argmin()]
        point += shares.min() * (target - point)
        # The inverse Hessian's column, given the weights already held: one step of a Cholesky factorisation.
        column = inverse[first] - held[:n_held, first] @ held[:n_held]
        pivot = column[first]
        target -= column * (target[first] / pivot)
        held[n_held], is_free[first] = column / np.sqrt(pivot), False
    return target * is_free


def _line_search(objective: Callable[[float], float], slope: float) -> tuple[float, float]:
    """A step length that lowers the objective, and the share of it that a full step promised. Zeros if none does."""
    start, length = objective(0), 1.0
    while slope < 0 and length > 1e-9:
        if objective(length) <= start + 1e-4 * length * slope:
            return length, -slope / start
        length /= 2
    return 0.0, 0.0
