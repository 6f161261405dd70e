"""95% confidence intervals of shares, such as accuracies."""

import numpy as np
from numpy.typing import NDArray

_TAILS = (0.025, 0.975)
_DRAWS = 1000


def clopper_pearson(correct: NDArray, total: NDArray) -> tuple[NDArray, NDArray]:
    """The exact binomial interval, which takes samples as independent. NaN where the total is 0."""
    from scipy.special import betaincinv

    wrong = total - correct
    low = np.where(correct > 0, betaincinv(correct, wrong + 1, _TAILS[0]), 0)
    high = np.where(wrong > 0, betaincinv(correct + 1, wrong, _TAILS[1]), 1)
    return np.where(total > 0, low, np.nan), np.where(total > 0, high, np.nan)


def grouped_interval(correct: NDArray, total: NDArray, seed: int) -> tuple[NDArray, NDArray]:
    """The interval from resampling whole groups. Both arrays are (groups, shares).

    It is widened to Clopper-Pearson's where that is wider, since resampling a few groups without an error
    would claim certainty.
    """
    random = np.random.default_rng(seed)
    groups = len(total)
    draws = np.empty((_DRAWS, total.shape[1]))
    for draw in draws:
        times_drawn = np.bincount(random.integers(groups, size=groups), minlength=groups)
        with np.errstate(invalid="ignore"):
            draw[:] = (times_drawn @ correct) / (times_drawn @ total)
    low, high = clopper_pearson(correct.sum(axis=0), total.sum(axis=0))
    is_defined = ~np.isnan(low)
    resampled = np.nanquantile(draws[:, is_defined], _TAILS, axis=0).reshape(2, -1)
    low[is_defined] = np.minimum(low[is_defined], resampled[0])
    high[is_defined] = np.maximum(high[is_defined], resampled[1])
    return low, high
