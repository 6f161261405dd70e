"""The distance from each row to the nearest of some points. No row's result depends on the rows beside it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_ROWS = 128
_CHUNK_ROWS = 32 * _ROWS


def nearest_distances(
    features: NDArray[np.float32], columns: NDArray, centre: NDArray, scale: NDArray, points: NDArray
) -> NDArray[np.float32]:
    """`points` are (columns, points), and lie where (row - centre) * scale does."""
    if not (len(columns) == len(centre) == len(scale) == len(points)) or columns.max(initial=0) >= features.shape[1]:
        raise ValueError("The exemplars do not match the features.")
    # Whole steps of four columns and two points let the kernel keep its sums in registers.
    padded = np.zeros((points.shape[1] + points.shape[1] % 2, -(-len(columns) // 4) * 4 or 4), np.float32)
    padded[:, : len(columns)] = points.T[np.arange(len(padded)) % points.shape[1]]
    distances = np.empty(len(features), np.float32)
    rows = np.zeros((padded.shape[1], _CHUNK_ROWS), np.float32)
    for start in range(0, len(features), _CHUNK_ROWS):
        chunk = features[start : start + _CHUNK_ROWS].T[columns]
        chunk -= centre[:, None]
        np.multiply(chunk, scale[:, None], out=rows[: len(chunk), : chunk.shape[1]])
        distances[start : start + _CHUNK_ROWS] = _nearest(rows, chunk.shape[1], padded)[: chunk.shape[1]]
    return distances


@njit(nogil=True, cache=True, fastmath={"contract"})
def _nearest(rows: NDArray[np.float32], n_rows: int, points: NDArray[np.float32]) -> NDArray[np.float32]:
    width = len(rows)
    distances = np.empty(rows.shape[1], np.float32)
    block = np.empty((width, _ROWS), np.float32)
    sums, least = np.empty((2, _ROWS), np.float32), np.empty(_ROWS, np.float32)
    lengths, pulls = np.zeros(len(points), np.float32), np.float32(-2) * points
    for point in range(len(points)):
        for column in range(width):
            lengths[point] += points[point, column] * points[point, column]
    for start in range(0, n_rows, _ROWS):
        for column in range(width):
            for row in range(_ROWS):
                value = rows[column, start + row]
                block[column, row] = min(max(value, np.float32(-1e6)), np.float32(1e6)) if value == value else 0
        least[:] = np.inf
        for point in range(0, len(points), 2):
            sums[0, :], sums[1, :] = lengths[point], lengths[point + 1]
            for at in range(0, width, 4):
                a0, a1, a2, a3 = pulls[point, at], pulls[point, at + 1], pulls[point, at + 2], pulls[point, at + 3]
                other = point + 1
                b0, b1, b2, b3 = pulls[other, at], pulls[other, at + 1], pulls[other, at + 2], pulls[other, at + 3]
                for row in range(_ROWS):
                    x0, x1, x2, x3 = block[at, row], block[at + 1, row], block[at + 2, row], block[at + 3, row]
                    sums[0, row] = sums[0, row] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                    sums[1, row] = sums[1, row] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
            for row in range(_ROWS):
                least[row] = min(least[row], sums[0, row], sums[1, row])
        for column in range(width):
            for row in range(_ROWS):
                least[row] += block[column, row] * block[column, row]
        for row in range(_ROWS):
            distances[start + row] = np.sqrt(max(least[row], np.float32(0)))
    return distances
