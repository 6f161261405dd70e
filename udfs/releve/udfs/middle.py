"""The middle of a series at each cell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_ROWS = 8192


def middle_two(series: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
    """(2, rows): the two values whose mean is the median, or the median twice. NaN is skipped."""
    middles = np.empty((2, len(series[0])), np.float32)
    for start in range(0, middles.shape[1], _ROWS):
        block = np.array([values[start : start + _ROWS] for values in series])
        known = len(series) - np.isnan(block).sum(axis=0, dtype=np.int32)
        ordered = block.T.copy()
        ordered.sort()
        firsts = np.arange(0, ordered.size, len(series))
        middles[:, start : start + _ROWS] = ordered.take([firsts + np.maximum(known - 1, 0) // 2, firsts + known // 2])
    return middles
