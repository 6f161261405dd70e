"""From the answers of one or more models to a class, or a reason to reject.

The rules follow "A Machine Learning Framework for the Classification of Natura 2000 Habitat Types at Large
Spatial Scales Using MODIS Surface Reflectance Data".
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

REJECTIONS = (
    "spectral_distance", "too_few_votes", "best_model_disagrees", "low_confidence", "small_margin", "not_applicable",
)  # fmt: skip
ACCEPTED, DISTANT, TOO_FEW_VOTES, BEST_MODEL_DISAGREES, LOW_CONFIDENCE, SMALL_MARGIN, NOT_APPLICABLE = range(7)
_FEWEST_CELLS_FOR_A_CENTRE = 10


class Decision(NamedTuple):
    classes: NDArray
    """The leading class, also where it is rejected."""
    confidence: NDArray[np.float32]
    rejection: NDArray[np.uint8]
    """0 where accepted, else the position in `REJECTIONS`, from 1."""
    probabilities: NDArray[np.float32] | None = None
    """(classes, rows), where they were asked for. Those of a vote are the classes' shares of it."""
    dissimilarity: NDArray[np.float32] | None = None
    """Above 1 is outside the area of applicability."""
    disagreement: NDArray[np.float32] | None = None
    """The share of the learners that would give another class."""

    @classmethod
    def of(cls, probabilities: NDArray, min_margin: float = 0) -> Self:
        """The most probable class, rejected unless it leads the next by more than `min_margin`."""
        classes = np.zeros(probabilities.shape[1], np.uint8)
        first, second = np.zeros((2, len(classes)), np.float32)
        # NumPy's argmax across rows is several times slower.
        for code, own in enumerate(probabilities):
            classes = np.maximum(classes, (own > first) * np.uint8(code))
            if min_margin:
                np.maximum(second, np.minimum(first, own), out=second)
            np.maximum(first, own, out=first)
        is_close = first - second <= np.float32(min_margin) if min_margin else np.zeros(len(classes), bool)
        return cls(classes, first, is_close * np.uint8(SMALL_MARGIN), probabilities)

    def at(self, rows: NDArray | slice) -> "Decision":
        return Decision._make(None if values is None else values[..., rows] for values in self)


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
    classes: NDArray, abstains: NDArray, best: int | None, accept_votes: int | None, min_votes: int | None
) -> Decision:
    """`classes` and `abstains` are (models, cells), the latter 0 or why a model abstains.

    Confidence is the leader's share of all models. A tie goes to the best model if its class is among the leaders,
    and is otherwise never accepted. Among equals there is no best model, and half of the votes settle a cell.
    """
    models, cells = classes.shape
    accept_votes = min(accept_votes or (models + (best is not None) + 1) // 2, models)
    min_votes = accept_votes if best is None else min(min_votes or -(-models // 3), accept_votes)
    takes_part = abstains == ACCEPTED
    support = np.array([((classes == own) & takes_part).sum(axis=0, dtype=np.int16) for own in classes])
    votes = support.max(axis=0)
    if best is None:
        # Where all abstain, or as many vote for two classes, what the abstainers would have said names the leader.
        everyone = np.array([(classes == own).sum(axis=0, dtype=np.int16) for own in classes])
        leader = classes[(support * np.int32(models + 1) + everyone).argmax(axis=0), np.arange(cells)]
        is_backed = np.zeros(cells, bool)
    else:
        best_leads = support[best] == votes
        leader = np.where(best_leads, classes[best], classes[support.argmax(axis=0), np.arange(cells)])
        is_backed = best_leads & takes_part[best]
    is_tied = ((support == votes) & (classes != leader)).any(axis=0)
    is_accepted = ((votes >= accept_votes) & ~is_tied) | ((votes >= min_votes) & is_backed)
    # Abstentions are the cause where the leader would have been accepted without any.
    was_settled = (classes == leader).sum(axis=0) >= accept_votes
    rejection = np.select(
        [is_accepted, (was_settled & ~is_tied) | (votes == 0), (votes < min_votes) | (best is None)],
        [ACCEPTED, abstains.max(axis=0).astype(int), TOO_FEW_VOTES],
        BEST_MODEL_DISAGREES,
    )
    return Decision(leader, (votes / models).astype(np.float32), rejection.astype(np.uint8))
