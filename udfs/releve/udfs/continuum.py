"""Continuum removal."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_BLOCK = 64


def continuum_removed(spectra: NDArray[np.float32], wavelengths: NDArray) -> NDArray[np.float32]:
    """(bands, cells) divided by each cell's upper convex hull. Wavelengths must not fall.

    A negative value counts as 0, and where the hull is 0 too the result is 1. A cell that lacks a band has no result.
    """
    removed = np.empty(spectra.shape, np.float32)
    _divide_by_hulls(np.ascontiguousarray(spectra, np.float32), np.asarray(wavelengths, np.float64), removed)
    return removed


@njit(cache=True, nogil=True, error_model="numpy")
def _divide_by_hulls(spectra: NDArray, wavelengths: NDArray, removed: NDArray) -> None:
    bands, cells = spectra.shape
    # A block is turned on its side first, since a cell's bands lie far apart in memory.
    block, corners = np.empty((_BLOCK, bands), np.float64), np.empty(bands, np.int64)
    for first in range(0, cells, _BLOCK):
        count = min(_BLOCK, cells - first)
        for band in range(bands):
            for cell in range(count):
                value = spectra[band, first + cell]
                block[cell, band] = 0 if value < 0 else value
        for cell in range(count):
            if np.isfinite(block[cell].sum()):
                _divide_by_hull(block[cell], wavelengths, corners)
            else:
                block[cell] = np.nan
        for band in range(bands):
            for cell in range(count):
                removed[band, first + cell] = block[cell, band]


@njit(cache=True, nogil=True, error_model="numpy")
def _divide_by_hull(y: NDArray, x: NDArray, corners: NDArray) -> None:
    """Andrew's monotone chain finds the corners."""
    count = 0
    for band in range(len(y)):
        while count > 1:
            a, b = corners[count - 2], corners[count - 1]
            if (y[b] - y[a]) * (x[band] - x[a]) > (y[band] - y[a]) * (x[b] - x[a]):
                break
            count -= 1
        corners[count] = band
        count += 1
    for corner in range(count - 1):
        a, b = corners[corner], corners[corner + 1]
        slope = (y[b] - y[a]) / (x[b] - x[a])
        for band in range(a + 1, b):
            hull = y[a] + slope * (x[band] - x[a])
            y[band] = y[band] / hull if hull > 0 else 1
        y[a] = 1
    y[-1] = 1
