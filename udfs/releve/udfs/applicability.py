"""How far a row lies from the training samples, against how far they lie from those of other groups.

After "Predicting into unknown space? Estimating the area of applicability of spatial prediction models".
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MOST_FEATURES = 48
MOST_EXEMPLARS = 256
_MOST_ROWS = 5_000
_LEAST_SHARE_INSIDE = 0.95


@dataclass(frozen=True)
class Applicability:
    """Distances are to the nearest of a few training samples, so that a cell costs the same however many there are."""

    columns: NDArray
    centre: NDArray[np.float32]
    scale: NDArray[np.float32]
    """Brings the limit of the area of applicability to a distance of 1."""
    exemplars: NDArray[np.float32]
    """(columns, exemplars), centred and scaled."""

    @classmethod
    def measure(cls, features: NDArray, classes: NDArray, groups: NDArray, used: NDArray, seed: int) -> Self:
        """`used` are the columns that the models use."""
        columns = used[np.unique(np.linspace(0, len(used) - 1, min(len(used), MOST_FEATURES)).round().astype(int))]
        order = np.random.default_rng(seed).permutation(len(classes))
        # Classes take turns, so that each has exemplars.
        by_class = np.argsort(classes[order], kind="stable")
        turn = np.arange(len(order)) - np.searchsorted(classes[order][by_class], classes[order][by_class])
        taken = order[by_class][np.argsort(turn, kind="stable")[:MOST_EXEMPLARS]]
        judged = np.union1d(order[:_MOST_ROWS], taken)
        centre, scale, rows = _standardised(features[judged][:, columns], classes[judged])
        exemplars = rows[np.searchsorted(judged, taken)]
        squares = (rows**2).sum(axis=1)[:, None] + (exemplars**2).sum(axis=1) - 2 * rows @ exemplars.T
        squares[groups[judged][:, None] == groups[taken]] = np.inf
        # A class with a single group has nothing like it elsewhere, and would stretch the limit.
        pairs = np.unique([classes, groups], axis=1)[0]
        has_peers = (np.bincount(pairs) > 1)[classes[judged]]
        limit = _limit(np.sqrt(np.maximum(squares[has_peers if has_peers.any() else slice(None)].min(axis=1), 0)))
        single = np.float32
        return cls(
            columns, centre.astype(single), (scale / limit).astype(single), (exemplars / limit).T.astype(single, "C")
        )

    def dissimilarity(self, features: NDArray) -> NDArray[np.float32]:
        """Above 1 is outside. A missing value takes the centre."""
        from releve.udfs.nearest import nearest_distances

        return nearest_distances(
            np.asarray(features, np.float32), self.columns, self.centre, self.scale, self.exemplars
        )


def _standardised(features: NDArray, classes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Mainly by the spread within classes, which weighs up the features that tell classes apart."""
    known = np.ma.masked_invalid(features.astype(np.float64))
    centre = known.mean(axis=0).filled(0)
    rows = (known - centre).filled(0)
    codes = np.unique(classes, return_inverse=True)[1]
    members = codes == np.arange(codes.max() + 1)[:, None]
    within = (rows - (members @ rows / members.sum(axis=1, keepdims=True))[codes]).var(axis=0)
    spread = np.sqrt(within + 0.1 * rows.var(axis=0))
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-7 * np.abs(centre))
    return centre, scale, rows * scale


def _limit(distances: NDArray) -> float:
    """The upper whisker of a box plot, as in the paper, but never so low as to shut out many training samples."""
    if not len(distances := distances[np.isfinite(distances)]):
        return 1.0
    lower, upper, most = np.quantile(distances, [0.25, 0.75, _LEAST_SHARE_INSIDE])
    return max(float(upper + 1.5 * (upper - lower)), float(most), 1e-2)
