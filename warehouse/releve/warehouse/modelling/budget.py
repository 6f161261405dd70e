"""How far tuning and selection search. Budgets count fits, not seconds, so that results repeat."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from releve.udfs.learners import learner
from releve.udfs.vsurf import FULL, QUICK, Effort

Grid = Mapping[str, Sequence[float]]


class Budget(NamedTuple):
    halves: int
    fits: int | None
    """For each model. None is every setting on every half."""
    largest: Mapping[str, float]
    """Values past these are not tried, since they make each fit slow and a model hardly better."""
    selection: Effort
    inner_folds: int
    """On which models are calibrated, and a blend is chosen."""
    inner_rows: int | None
    """The most samples that such a fold trains on."""
    blend_rows: Mapping[str, int]
    """The most samples that these learners take in a blend, since each one slows their fit and the map."""

    def affordable(self, grid: Grid) -> Grid:
        """A parameter keeps at least its smallest value, so one that the user fixed is never changed."""
        return {
            name: [value for value in values if value <= self.largest.get(name, math.inf)] or [min(values)]
            for name, values in grid.items()
        }

    def fits_to_tune(self, learner_name: str, grid: Grid) -> int:
        shared = learner(learner_name).sharing_a_fit
        in_full = self.halves * math.prod(len(values) for name, values in grid.items() if name not in shared)
        return min(in_full, self.fits or in_full)


BUDGETS = {
    "default": Budget(3, 12, {"trees": 250}, QUICK, 3, 1_500, {"svm": 3_000, "extra_trees": 20_000, "forest": 20_000}),
    "paper": Budget(30, None, {}, FULL, 10, None, {}),
}


def untuned(grid: Grid) -> dict[str, float]:
    """The middle value of each list, for where no search may or can be made."""
    return {name: values[len(values) // 2] for name, values in grid.items()}


def is_tuned(grid: Grid) -> bool:
    return any(len(values) > 1 for values in grid.values())
