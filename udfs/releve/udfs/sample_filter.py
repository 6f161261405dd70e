"""Leaving untypical samples out of training."""

import numpy as np
from numpy.typing import NDArray

FEWEST_LEFT = 5


def within_percentiles(features: NDArray, strata: NDArray, low: float, high: float) -> NDArray[np.bool_]:
    """Rows whose every feature lies within these percentiles of their stratum, limits included.

    With many features the rule can empty a small stratum, so one that would keep under five rows keeps all.
    """
    passes = np.ones(len(features), bool)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        own = features[rows]
        # A feature that no row has would make NumPy warn.
        own = own[:, ~np.isnan(own).all(axis=0)]
        lowest, highest = (np.nanpercentile if np.isnan(own).any() else np.percentile)(own, [low, high], axis=0)
        is_typical = ~((own < lowest) | (own > highest)).any(axis=1)
        if is_typical.sum() >= FEWEST_LEFT:
            passes[rows] = is_typical
    return passes
