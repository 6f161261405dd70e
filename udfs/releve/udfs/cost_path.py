"""A two-class SVM solved for a rising series of costs, each starting from the solution before it.

LIBSVM cannot be given a start. This takes the same steps to the same tolerance, from "Working Set Selection
Using Second Order Information for Training Support Vector Machines".
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

TOLERANCE = 1e-3
LEAST_CURVATURE = 1e-12
MOST_STEPS = 10_000_000


def solve_path(kernel: NDArray, signs: NDArray, weights: NDArray, costs: NDArray) -> tuple[NDArray, NDArray]:
    """Coefficients (costs, rows) and intercepts (costs): a margin is kernel @ coefficients + intercept.

    The kernel has ones on its diagonal, `signs` are 1 or -1, and a row's cost is multiplied by its weight.
    """
    coefficients, residuals = np.zeros(len(signs)), signs.astype(np.float64)
    path, intercepts = np.empty((len(costs), len(signs))), np.empty(len(costs))
    limits = np.outer(costs, signs * weights)
    _follow(kernel, np.minimum(limits, 0), np.maximum(limits, 0), coefficients, residuals, path, intercepts)
    return path, intercepts


@njit(nogil=True, cache=True, error_model="numpy")
def _follow(
    kernel: NDArray,
    floors: NDArray,
    ceilings: NDArray,
    coefficients: NDArray,
    residuals: NDArray,
    path: NDArray,
    intercepts: NDArray,
) -> None:
    for cost in range(len(path)):
        floor, ceiling = floors[cost], ceilings[cost]
        midpoint = _optimise(kernel, floor, ceiling, coefficients, residuals)
        total, n_free = 0.0, 0
        for row in range(len(kernel)):
            path[cost, row] = coefficients[row]
            if floor[row] < coefficients[row] < ceiling[row]:
                total += residuals[row]
                n_free += 1
        intercepts[cost] = total / n_free if n_free else midpoint


@njit(error_model="numpy")
def _optimise(kernel: NDArray, floor: NDArray, ceiling: NDArray, coefficients: NDArray, residuals: NDArray) -> float:
    """Raises one coefficient and lowers another until none gains. Returns the middle valid intercept."""
    for _ in range(MOST_STEPS):
        up, highest = 0, -np.inf
        for row in range(len(kernel)):
            residual = residuals[row] if coefficients[row] < ceiling[row] else -np.inf
            if residual > highest:
                up, highest = row, residual
        down, lowest, best_gain = 0, np.inf, 0.0
        for row in range(len(kernel)):
            residual = residuals[row] if coefficients[row] > floor[row] else np.inf
            lowest = min(lowest, residual)
            gain = max(highest - residual, 0.0) ** 2 / max(2 - 2 * kernel[up, row], LEAST_CURVATURE)
            if gain > best_gain:
                down, best_gain = row, gain
        if highest - lowest < TOLERANCE:
            break
        room_up, room_down = ceiling[up] - coefficients[up], coefficients[down] - floor[down]
        step = (highest - residuals[down]) / max(2 - 2 * kernel[up, down], LEAST_CURVATURE)
        step = min(step, room_up, room_down)
        # A limit is met exactly, or rounding would leave the row looking free.
        coefficients[up] = ceiling[up] if step == room_up else coefficients[up] + step
        coefficients[down] = floor[down] if step == room_down else coefficients[down] - step
        for row in range(len(kernel)):
            residuals[row] -= step * (kernel[up, row] - kernel[down, row])
    return (highest + lowest) / 2
