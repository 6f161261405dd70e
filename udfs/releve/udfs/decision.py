"""From the answers of one or more models to a class, or a reason to reject.

The rules follow "A Machine Learning Framework for the Classification of Natura 2000 Habitat Types at Large
Spatial Scales Using MODIS Surface Reflectance Data".
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

REJECTIONS = ("spectral_distance", "too_few_votes", "best_model_disagrees", "low_confidence")
ACCEPTED, DISTANT, TOO_FEW_VOTES, BEST_MODEL_DISAGREES, LOW_CONFIDENCE = range(len(REJECTIONS) + 1)
_FEWEST_CELLS_FOR_A_CENTRE = 10


class Decision(NamedTuple):
    classes: NDArray
    """The leading class, also where it is rejected."""
    confidence: NDArray[np.float32]
    rejection: NDArray[np.uint8]
    """0 where accepted, else the position in `REJECTIONS`, from 1."""


@dataclass(frozen=True)
class ClassCentres:
    """How far the cells of each class lie from their centre. Rows are class codes."""

    feature_spread: NDArray
    centres: NDArray
    distance_mean: NDArray
    distance_spread: NDArray
    """Infinite for a class with too few cells to judge, which then rejects none."""

    @classmethod
    def measure(cls, features: NDArray, classes: NDArray, n_classes: int) -> Self:
        """The paper's principal components are left out: a rotation changes no distance."""
        counts = np.bincount(classes, minlength=n_classes)
        spreads, centres = [], []
        for values in features.T:
            is_known = ~np.isnan(values)
            spreads.append(values[is_known].std(dtype=np.float64) if is_known.any() else 0)
            totals, known = (np.bincount(classes[is_known], own, n_classes) for own in (values[is_known], None))
            centres.append(totals / np.where(known > 0, known, np.nan))
        measured = cls(
            np.array([spread or 1 for spread in spreads], np.float32),
            np.array(centres, np.float32).T,
            np.zeros(n_classes),
            np.full(n_classes, np.inf),
        )
        distances = measured._distances(features, classes)
        for code in np.flatnonzero(counts >= _FEWEST_CELLS_FOR_A_CENTRE):
            measured.distance_mean[code] = distances[classes == code].mean()
            measured.distance_spread[code] = distances[classes == code].std(ddof=1) or np.inf
        return measured

    def z_scores(self, features: NDArray, classes: NDArray) -> NDArray:
        return (self._distances(features, classes) - self.distance_mean[classes]) / self.distance_spread[classes]

    def _distances(self, features: NDArray, classes: NDArray) -> NDArray:
        squares = np.zeros(len(features), np.float32)
        codes = classes.astype(np.intp)
        for values, centres, spread in zip(features.T, self.centres.T, self.feature_spread, strict=True):
            gap = (values - centres[codes]) / spread
            squares += np.fmax(gap * gap, 0)  # a missing value adds nothing
        return np.sqrt(squares)


def vote(
    classes: NDArray, abstains: NDArray[np.bool_], best: int, accept_votes: int | None, min_votes: int | None
) -> Decision:
    """`classes` and `abstains` are (models, cells). Confidence is the leader's share of all models.

    A tie goes to the best model if its class is among the leaders, and is otherwise never accepted.
    """
    models, cells = classes.shape
    accept_votes = min(accept_votes or models // 2 + 1, models)
    min_votes = min(min_votes or -(-models // 3), accept_votes)
    takes_part = ~abstains
    support = np.array([((classes == own) & takes_part).sum(axis=0, dtype=np.int16) for own in classes])
    votes = support.max(axis=0)
    best_leads = support[best] == votes
    leader = np.where(best_leads, classes[best], classes[support.argmax(axis=0), np.arange(cells)])
    is_tied = ((support == votes) & (classes != leader)).any(axis=0)
    is_accepted = ((votes >= accept_votes) & ~is_tied) | ((votes >= min_votes) & best_leads & takes_part[best])
    # Abstentions are the cause where the leader would have been accepted without any.
    was_settled = (classes == leader).sum(axis=0) >= accept_votes
    rejection = np.select(
        [is_accepted, (was_settled & ~is_tied) | (votes == 0), votes < min_votes],
        [ACCEPTED, DISTANT, TOO_FEW_VOTES],
        BEST_MODEL_DISAGREES,
    )
    return Decision(leader, (votes / models).astype(np.float32), rejection.astype(np.uint8))
