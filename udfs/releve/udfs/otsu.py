"""Otsu's threshold, for a kind of ground that a scene may not have."""

import numpy as np
from numpy.typing import NDArray

_LEAST_EXPLAINED = 0.7
"""Of the variance, by the split. Cutting one normal distribution in two explains 0.64."""
_FEWEST = 20
_MOST_SPLITS = 4


def otsu(values: NDArray) -> tuple[float, float]:
    """The threshold, halfway between two values, and the share of the variance that it explains."""
    ordered = np.sort(values).astype(np.float64)
    if ordered[0] == ordered[-1]:
        return ordered[0], 0.0
    centred, below = ordered - ordered.mean(), np.arange(1, len(ordered))
    between = np.cumsum(centred)[:-1] ** 2 / (below * below[::-1])
    best = between.argmax()
    return ordered[best : best + 2].mean(), between[best] / centred.var()


def threshold_of_high_mode(values: NDArray, limit: float) -> float | None:
    """The threshold below a distinct group of values that mostly lie above `limit`, or None if there is none.

    Otsu's method always finds a threshold, if only between two kinds of vegetation. The upper part is then split
    again, which finds a pond among them.
    """
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST:
        return None
    # A ratio is huge at a few cells, which would be split off in place of the group.
    values = np.minimum(values, max(np.percentile(values, 99.5), limit + np.ptp(np.percentile(values, [5, 95]))))
    upper = values
    for _ in range(_MOST_SPLITS):
        threshold, explained = otsu(upper)
        if not len(upper := upper[upper > threshold]):
            break
        if explained >= _LEAST_EXPLAINED and np.median(upper) > limit:
            return float(threshold)
        # Where even the lower part is no vegetation, as under a cloud, a further split would cut off any piece.
        if len(upper) < _FEWEST or np.median(values[values <= threshold]) > limit:
            break
    return None
