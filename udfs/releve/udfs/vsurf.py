"""Feature selection after "VSURF: An R Package for Variable Selection Using Random Forests".

Unlike the package, the forests resample whole groups, so a feature earns nothing by recognising a plot.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.importance import forest_importance
from releve.udfs.learners.base import TrainingSet
from releve.udfs.learners.forest import LEARNER as FOREST
from releve.udfs.out_of_bag import bootstrap_counts, majority

_PRUNING_FOLDS = 10


class Effort(NamedTuple):
    ranking_forests: int
    ranking_trees: int
    ranking_tries_a_third: bool
    """Whether step 1 tries a third of the features at each split, or the square root of their number."""
    scoring_forests: int
    """Forests for each set of features in steps 2 and 3."""
    scoring_trees: int
    ladder_ratio: float
    """Each set size is this many times the last, and at least one more."""
    is_cautious: bool
    """Start the ladder at the square root of the number of features, and undo a step 3 that costs accuracy.

    The ranking has seen every group. Among hundreds of features a few separate some dozens of groups by luck,
    and their out-of-bag error, often 0, cannot show it.
    """

    def sizes(self, n_features: int, n_kept: int) -> list[int]:
        """The set sizes that step 2 tries when step 1 keeps `n_kept` of the features."""
        return _ladder(math.ceil(math.sqrt(n_features)) if self.is_cautious else 1, n_kept, self.ladder_ratio)

    def fits(self, n_features: int) -> int:
        """The most forests that a selection can grow."""
        return self.ranking_forests + self.scoring_forests * (2 * len(self.sizes(n_features, n_features)) - 1)


FULL = Effort(20, 500, True, 10, 100, 1, False)
QUICK = Effort(3, 50, False, 3, 30, 1.6, True)


class Selection(NamedTuple):
    """The last four hold feature indices, best first. Each is a part of the one before, and none is empty."""

    importance: NDArray[np.float64]
    """Per feature, the mean over forests of the unscaled fall in accuracy when it is permuted."""
    importance_spread: NDArray[np.float64]
    """Its standard deviation over forests."""
    ranking: NDArray[np.intp]
    thresholded: NDArray[np.intp]
    interpreted: NDArray[np.intp]
    selected: NDArray[np.intp]


class _Error(NamedTuple):
    mean: float
    spread: float


def vsurf(training: TrainingSet, group_names: NDArray, effort: Effort, seed: int, threads: int) -> Selection:
    """Thresholding, interpretation and prediction. `group_names` has a name for each row.

    Where no feature matters, as with a single class, only the first in rank is kept. The result does not depend
    on `threads`.
    """
    forests = _Forests(training, group_names, effort, seed, threads)
    importances = forests.importances()
    importance, spread = importances.mean(axis=0), importances.std(axis=0, ddof=1)
    ranking = np.argsort(-importance, kind="stable")
    threshold = _lowest_plateau(spread[ranking], effort.ladder_ratio, seed)
    # Features that no tree uses have no spread, which can make the threshold 0.
    thresholded = ranking[: max(np.count_nonzero((importance >= threshold) & (importance > 0)), 1)]
    sizes = effort.sizes(len(ranking), len(thresholded))
    interpreted, selected = _interpret_and_predict(thresholded, sizes, cache(forests.error), effort.is_cautious)
    return Selection(importance, spread, ranking, thresholded, interpreted, selected)


def _interpret_and_predict(
    ranked: NDArray, sizes: list[int], error_of: Callable[[tuple[int, ...]], _Error], is_cautious: bool
) -> tuple[NDArray, NDArray]:
    """Step 3 adds the features between two rungs together, as they were added in the jumps that it must beat."""
    errors = [error_of(tuple(ranked[:size])) for size in sizes]
    means = np.array([error.mean for error in errors])
    tolerated = sum(errors[means.argmin()])
    rung = int(np.argmax(means <= tolerated))
    interpreted = ranked[: sizes[rung]]
    if rung == len(sizes) - 1:
        return interpreted, interpreted
    mean_jump = np.abs(np.diff(means[rung:])).mean()
    first, *additions = map(tuple, np.split(interpreted, sizes[:rung]))
    kept = first
    for addition in additions:
        if error_of(kept).mean - error_of(kept + addition).mean > mean_jump:
            kept += addition
    return interpreted, interpreted if is_cautious and error_of(kept).mean > tolerated else np.array(kept)


class _Forests:
    def __init__(self, training: TrainingSet, group_names: NDArray, effort: Effort, seed: int, threads: int) -> None:
        self._training, self._effort, self._threads = training, effort, threads
        self._units, self._unit_of_row = np.unique(_resampled_units(training.classes, group_names), return_inverse=True)
        n_forests = effort.ranking_forests + effort.scoring_forests
        seeds = np.random.SeedSequence(seed).generate_state(n_forests).tolist()
        self._ranking_seeds, self._scoring_seeds = seeds[: effort.ranking_forests], seeds[effort.ranking_forests :]

    def importances(self) -> NDArray[np.float64]:
        """(forests, features)."""
        parameters = _a_third(self._training) if self._effort.ranking_tries_a_third else {}
        draws = ((self._counts(self._effort.ranking_trees, seed), seed) for seed in self._ranking_seeds)
        return np.array(
            [forest_importance(self._training, counts, parameters, seed, self._threads).mda for counts, seed in draws]
        )

    def error(self, features: tuple[int, ...]) -> _Error:
        """The out-of-bag error over forests. All sets share their draws, so that less luck parts their errors."""
        classes, weights = self._training.classes, self._training.weights()
        training = TrainingSet(self._training.features.take(features, axis=1), classes, self._training.balance_classes)
        parameters = _a_third(training) if len(features) > len(classes) else {}
        errors = []
        for seed in self._scoring_seeds:
            counts = self._counts(self._effort.scoring_trees, seed)
            votes = majority(FOREST.out_of_bag(training, counts, parameters, seed, self._threads), classes.max() + 1)
            scored = weights * (votes.n_out_of_bag > 0)
            errors.append(np.average(votes.classes != classes, weights=scored) if scored.any() else 0)
        return _Error(float(np.mean(errors)), float(np.std(errors, ddof=1)))

    def _counts(self, trees: int, seed: int) -> NDArray[np.uint8]:
        return bootstrap_counts(self._units, trees, seed)[:, self._unit_of_row]


def _resampled_units(classes: NDArray, group_names: NDArray) -> NDArray:
    """Each row's group, or the row itself if its class has only one group.

    A tree that leaves out such a group has never seen the class, so the features that it needs would earn nothing.
    """
    units = np.char.add("group ", np.asarray(group_names, str))
    lone_classes = [code for code in np.unique(classes) if len(np.unique(units[classes == code])) == 1]
    return np.where(np.isin(classes, lone_classes), np.arange(len(classes)).astype(str), units)


def _a_third(training: TrainingSet) -> dict[str, float]:
    return {"split_features": max(training.features.shape[1] // 3, 1)}


def _ladder(first: int, last: int, ratio: float) -> list[int]:
    rungs = [min(first, last)]
    while rungs[-1] < last:
        rungs.append(min(max(round(rungs[-1] * ratio), rungs[-1] + 1), last))
    return rungs


def _lowest_plateau(spreads: NDArray, ladder_ratio: float, seed: int) -> float:
    """The lowest value of a regression tree of spread on rank, pruned to the size that cross-validates best."""
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.tree import DecisionTreeRegressor

    if np.ptp(spreads) == 0:
        return float(spreads[0])
    ranks, tree = np.arange(len(spreads))[:, None], DecisionTreeRegressor(random_state=0)
    # A subtree is best over a range of penalties. As in rpart, the geometric middle stands for the range.
    bounds = np.append(tree.cost_complexity_pruning_path(ranks, spreads).ccp_alphas.clip(0), spreads.var())
    penalties = np.sqrt(bounds[1:] * bounds[:-1])[::-1]
    search = GridSearchCV(
        tree,
        {"ccp_alpha": [penalties[size - 1] for size in _ladder(1, len(penalties), ladder_ratio)]},
        scoring="neg_mean_squared_error",
        cv=KFold(min(_PRUNING_FOLDS, len(spreads)), shuffle=True, random_state=seed % 2**32),
    )
    return float(search.fit(ranks, spreads).predict(ranks).min())
