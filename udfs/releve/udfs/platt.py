"""Class probabilities from one-against-one margins, equal to LIBSVM's.

The second method of "Probability Estimates for Multi-class Classification by Pairwise Coupling".
"""

import numpy as np
from numpy.typing import NDArray

LEAST_PROBABILITY = 1e-7


def coupled_probabilities(margins: NDArray, platt: NDArray) -> NDArray[np.float64]:
    """(rows, classes), from margins (classes, classes, rows) and each pair's sigmoid (2, pairs)."""
    n_classes, _, n_rows = margins.shape
    first, second = np.triu_indices(n_classes, 1)
    slopes, offsets = platt[:, :, None]
    wins = 1 / (1 + np.exp(slopes * margins[first, second] + offsets))
    wins = wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    pairwise = np.zeros(margins.shape)
    pairwise[first, second], pairwise[second, first] = wins, 1 - wins
    form = -pairwise * pairwise.swapaxes(0, 1)
    form[np.diag_indices(n_classes)] = (pairwise**2).sum(axis=0)

    # The minimum of p·form·p has a closed form, but LIBSVM stops short of it, so its steps are retraced.
    probabilities = np.full((n_classes, n_rows), 1 / n_classes)
    moving = np.arange(n_rows)
    for _ in range(max(100, n_classes)):
        estimate = probabilities[:, moving]
        gradient = np.einsum("ijr,jr->ir", form, estimate)
        is_moving = np.abs(gradient - (estimate * gradient).sum(axis=0)).max(axis=0) >= 0.005 / n_classes
        if not is_moving.any():
            break
        moving = moving[is_moving]
        form, estimate, gradient = (part.compress(is_moving, axis=-1) for part in (form, estimate, gradient))
        for index in range(n_classes):
            step = ((estimate * gradient).sum(axis=0) - gradient[index]) / form[index, index]
            estimate[index] += step
            estimate /= 1 + step
            gradient = (gradient + step * form[index]) / (1 + step)
        probabilities[:, moving] = estimate
    return probabilities.T
