"""Sums over a sliding square window, in constant time per cell."""

from collections.abc import Mapping

import numpy as np
from numba import njit
from numpy.typing import NDArray


def window_sums(values: NDArray[np.integer | np.bool_], radius: int) -> NDArray[np.int64]:
    """The sum around each cell at least `radius` from the edge. Integers, so no rounding depends on the tiling."""
    sums = np.empty((values.shape[0] - 2 * radius, values.shape[1] - 2 * radius), np.int64)
    _slide(np.ascontiguousarray(values, np.int32), 2 * radius, np.zeros(values.shape[1], np.int64), sums)
    return sums


def window_shares(codes: NDArray, weights: NDArray, bins: Mapping[str, int], radius: int) -> dict[str, NDArray]:
    """For each named code, its share of the whole-number weights in the window."""
    total = np.maximum(window_sums(weights, radius), 1.0)
    return {
        name: (window_sums(weights * (codes == code), radius) / total).astype(np.float32) for name, code in bins.items()
    }


@njit(nogil=True, cache=True)
def _slide(values: NDArray[np.int32], span: int, columns: NDArray[np.int64], sums: NDArray[np.int64]) -> None:
    for row in range(len(values)):
        for column in range(len(columns)):
            columns[column] += values[row, column]
        if row < span:
            continue
        total = 0
        for column in range(span):
            total += columns[column]
        for column in range(len(columns) - span):
            total += columns[column + span]
            sums[row - span, column] = total
            total -= columns[column]
        for column in range(len(columns)):
            columns[column] -= values[row - span, column]
