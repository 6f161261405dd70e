"""How far apart labels must be before they agree no more than chance."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

FEWEST_LABELS = 30
_MOST_LABELS = 3_000
_FEWEST_PAIRS = 30
_LEAST_EXCESS = 0.05
_EDGES_M = 2 ** np.arange(-4, 26, 1 / 3)


class Lag(NamedTuple):
    from_m: float
    to_m: float
    n_pairs: int
    agreement: float
    chance_agreement: float
    is_in_range: bool


def correlogram(xy: NDArray, classes: NDArray, groups: NDArray) -> list[Lag]:
    """The share of pairs of labels with the same class, by their distance. Empty for too few labels.

    Classes and groups are integer codes, and -1 is no group. Labels of one group, or on one spot, are no pair:
    no split parts them.
    """
    from scipy.spatial.distance import pdist

    # In the order of their places, so that the order of the labels plays no part.
    order = np.lexsort((classes, xy[:, 1], xy[:, 0]))
    order = order[np.diff(np.column_stack([xy, classes])[order], axis=0, prepend=np.nan).any(axis=1)]
    if len(order) < FEWEST_LABELS:
        return []
    kept = np.random.default_rng(0).permutation(order)[:_MOST_LABELS]
    classes, groups, distances = classes[kept], groups[kept], pdist(xy[kept])
    first, second = np.triu_indices(len(kept), 1)
    is_pair = (distances > _EDGES_M[0]) & ((groups[first] != groups[second]) | (groups[first] < 0))
    first, second, bins = first[is_pair], second[is_pair], np.searchsorted(_EDGES_M, distances[is_pair])
    shares = (np.bincount(classes)[classes] - 1) / (len(kept) - 1)
    terms = None, classes[first] == classes[second], (shares[first] + shares[second]) / 2
    totals = np.column_stack([np.bincount(bins, term) for term in terms])

    lags: list[Lag] = []
    pooled, start = np.zeros(3), 0.0
    for number in np.flatnonzero(totals[:, 0]):
        start, pooled = start or _EDGES_M[number - 1], pooled + totals[number]
        if (n := int(pooled[0])) >= _FEWEST_PAIRS:
            agreement, chance = (pooled[1:] / n).tolist()
            needed = max(_LEAST_EXCESS * (1 - chance), 2.5 * math.sqrt(chance * (1 - chance) / n))
            is_in_range = agreement - chance > needed and (not lags or lags[-1].is_in_range)
            lags.append(Lag(rounded(start, 3), rounded(_EDGES_M[number], 3), n, agreement, chance, is_in_range))
            pooled, start = np.zeros(3), 0.0
    return lags


def centres_of(shapes: NDArray) -> NDArray:
    """Of their bounding boxes."""
    return shapely.bounds(shapes).reshape(-1, 2, 2).mean(axis=1)


def range_m(lags: list[Lag]) -> float:
    """0 where even the nearest labels do not clearly agree."""
    return max((lag.to_m for lag in lags if lag.is_in_range), default=0.0)


def rounded(metres: float, digits: int = 2) -> float:
    return float(f"{metres:.{digits}g}")
