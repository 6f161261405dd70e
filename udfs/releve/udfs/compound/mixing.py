"""From held-out scores to a blend: each model's temperature, which models take part, and the classes' factors.

Scores and probabilities are (classes, rows), and `truth` is each row's position among the classes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.compound.blend import softmax

MOST_PARTS = 3
_LEAST_GAIN = 0.02
"""The share of the loss that a further model must remove, since each one slows the map."""
_FLOOR = 1e-3
"""Under each probability in the loss, so that one wrong label cannot decide."""
_RARITY_POWERS = (0, 0.25, 0.5, 0.75, 1)
_LEAST_F1_GAIN = 0.005
_EM_ROUNDS = 30


class Mix(NamedTuple):
    weights: NDArray
    """For each candidate. Most are 0."""
    class_factors: NDArray
    loss: float


def fit_sharpness(scores: NDArray, truth: NDArray) -> float:
    """Temperature scaling, from "On Calibration of Modern Neural Networks". It changes no row's leading class."""
    from scipy.optimize import minimize_scalar

    gaps = (scores.max(axis=0) - scores)[np.isfinite(scores)]
    unit = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0
    # Like Platt's targets, this keeps a few rows that are all right from being taken for certainty.
    doubt = 1 / (len(truth) + 2)

    def loss(log_sharpness: float) -> float:
        probabilities = softmax(scores, np.exp(log_sharpness) / unit)
        of_all = np.log(probabilities + 1e-12).mean()
        return -(1 - doubt) * np.log(_of_truth(probabilities, truth) + _FLOOR / 10).mean() - doubt * of_all

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 5), method="bounded", options={"xatol": 0.02}).x) / unit)


def choose_mix(candidates: Sequence[NDArray], truth: NDArray) -> Mix:
    """Adds one model at a time, as in "Ensemble Selection from Libraries of Models"."""
    right = np.array([_of_truth(probabilities, truth) for probabilities in candidates], np.float64) + _FLOOR
    row_weights = _row_weights(truth)
    chosen: list[int] = []
    loss, weights = np.inf, np.zeros(len(candidates))
    while len(chosen) < min(MOST_PARTS, len(candidates)):
        tried = {
            other: _mixture(right[[*chosen, other]], row_weights) for other in range(len(right)) if other not in chosen
        }
        best = min(tried, key=lambda other: tried[other][0])
        if tried[best][0] > loss - _LEAST_GAIN * max(loss, _FLOOR):
            break
        chosen.append(best)
        loss, weights[chosen] = tried[best]
    return Mix(
        weights, _class_factors(np.tensordot(weights[chosen], [candidates[own] for own in chosen], 1), truth), loss
    )


def log_loss(probabilities: NDArray, truth: NDArray) -> float:
    """What `choose_mix` lowers."""
    return float(-_row_weights(truth) @ np.log(_of_truth(probabilities, truth) + _FLOOR))


def macro_f1(probabilities: NDArray, truth: NDArray) -> float:
    """Over the classes that occur or are predicted."""
    predicted, n_classes = probabilities.argmax(axis=0), len(probabilities)
    right = np.bincount(truth[predicted == truth], minlength=n_classes)
    sizes = np.bincount(truth, minlength=n_classes) + np.bincount(predicted, minlength=n_classes)
    return float(np.mean(2 * right[sizes > 0] / sizes[sizes > 0]))


def _of_truth(probabilities: NDArray, truth: NDArray) -> NDArray:
    return probabilities[truth, np.arange(len(truth))]


def _row_weights(truth: NDArray) -> NDArray:
    """Halfway between counting rows and counting classes: a rare class matters, but its few rows are noisy."""
    weights = np.bincount(truth)[truth] ** -0.5
    return weights / weights.sum()


def _mixture(right: NDArray, row_weights: NDArray) -> tuple[float, NDArray]:
    """The least loss of a weighted mean of these models, and its weights."""
    weights = np.full(len(right), 1 / len(right))
    for _ in range(_EM_ROUNDS if len(right) > 1 else 0):
        weights *= right @ (row_weights / (weights @ right))
    return float(-row_weights @ np.log(weights @ right)), weights


def _class_factors(probabilities: NDArray, truth: NDArray) -> NDArray:
    """Rare classes are favoured only as far as that raises macro F1."""
    rarity = len(truth) / (np.bincount(truth, minlength=len(probabilities)) + 1)
    # A class that was never held out gives no sign of what favouring it would cost.
    rarity = np.where(np.isin(np.arange(len(rarity)), truth), rarity, rarity.min())
    scores = np.array([macro_f1(probabilities * rarity[:, None] ** power, truth) for power in _RARITY_POWERS])
    return rarity ** _RARITY_POWERS[int(np.argmax(scores >= scores.max() - _LEAST_F1_GAIN))]
