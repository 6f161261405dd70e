"""Feature selection after "VSURF: An R Package for Variable Selection Using Random Forests".

Unlike the package, the forests resample whole groups, so a feature earns nothing by recognising a plot.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.importance import forest_importance
from releve.udfs.learners.base import TrainingSet
from releve.udfs.learners.forest import LEARNER as FOREST
from releve.udfs.out_of_bag import NO_VOTE, bootstrap_counts, majority

_PRUNING_FOLDS = 10
_TOLERATED_LOSS = 0.01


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
    """Score each set size on groups that the ranking never saw, from the square root of the features upwards.

    Among hundreds of features a few separate some dozens of groups by luck. The package's out-of-bag error, often
    0, cannot show that, as its ranking has seen every group. So each ranking forest leaves out a fold of the groups,
    and a scoring forest tests that ranking on that fold. A step 3 that costs accuracy is undone.
    """

    def sizes(self, n_features: int, n_kept: int) -> list[int]:
        """The set sizes that step 2 tries when step 1 keeps `n_kept` of the features."""
        return _ladder(math.ceil(math.sqrt(n_features)) if self.is_cautious else 1, n_kept, self.ladder_ratio)

    def fits(self, n_features: int) -> int:
        """The most forests that a selection can grow."""
        return self.ranking_forests + self.scoring_forests * (2 * len(self.sizes(n_features, n_features)) - 1)


FULL = Effort(20, 500, True, 10, 100, 1, False)
QUICK = Effort(4, 60, False, 4, 30, 1.6, True)


class Selection(NamedTuple):
    """Each feature's unscaled fall in accuracy when permuted: its mean and standard deviation over forests.

    The last four hold feature indices, best first. Each is a part of the one before, and none is empty.
    """

    importance: NDArray[np.float64]
    importance_spread: NDArray[np.float64]
    ranking: NDArray[np.intp]
    thresholded: NDArray[np.intp]
    interpreted: NDArray[np.intp]
    selected: NDArray[np.intp]


class _Error(NamedTuple):
    mean: float
    tolerance: float
    """How much worse a smaller set may be."""


def vsurf(training: TrainingSet, group_names: NDArray, effort: Effort, seed: int, threads: int) -> Selection:
    """Thresholding, interpretation and prediction. `group_names` has a name for each row.

    Where no feature matters, as with a single class, only the first in rank is kept. The result does not depend
    on `threads`.
    """
    forests = (_FoldForests if effort.is_cautious else _Forests)(training, group_names, effort, seed, threads)
    importances = forests.importances
    importance, spread = importances.mean(axis=0), importances.std(axis=0, ddof=1)
    ranking = _best_first(importance)
    threshold = _lowest_plateau(spread[ranking], effort.ladder_ratio, seed)
    # Features that no tree uses have no spread, which can make the threshold 0.
    thresholded = ranking[: max(np.count_nonzero((importance >= threshold) & (importance > 0)), 1)]
    sizes = effort.sizes(len(ranking), len(thresholded))
    interpreted, selected = _interpret_and_predict(sizes, cache(forests.error), effort.is_cautious)
    return Selection(importance, spread, ranking, thresholded, ranking[interpreted], ranking[selected])


def _interpret_and_predict(
    sizes: list[int], error_of: Callable[[tuple[int, ...]], _Error], is_cautious: bool
) -> tuple[NDArray, NDArray]:
    """The ranks that steps 2 and 3 keep. Step 3 adds all between two rungs at once, as did the jumps it must beat."""
    errors = [error_of(tuple(range(size))) for size in sizes]
    means = np.array([error.mean for error in errors])
    tolerated = sum(errors[means.argmin()])
    rung = int(np.argmax(means <= tolerated))
    interpreted = np.arange(sizes[rung])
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
    """Every set of features is scored on the same draws, so that less luck parts their errors."""

    def __init__(self, training: TrainingSet, group_names: NDArray, effort: Effort, seed: int, threads: int) -> None:
        self._training, self._effort, self._seed, self._threads = training, effort, seed, threads
        self._units, self._unit_of_row = np.unique(_resampled_units(training.classes, group_names), return_inverse=True)
        seeds = np.random.SeedSequence(seed).generate_state(effort.ranking_forests + effort.scoring_forests).tolist()
        self._ranking_seeds, self._scoring_seeds = seeds[: effort.ranking_forests], seeds[effort.ranking_forests :]

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        """(forests, features)."""
        return np.array([self._importance(slice(None), seed) for seed in self._ranking_seeds])

    def error(self, ranks: tuple[int, ...]) -> _Error:
        """The mean and standard deviation over forests of the out-of-bag error."""
        features = _best_first(self.importances.mean(axis=0)).take(ranks)
        draws = ((self._counts(self._effort.scoring_trees, seed), seed) for seed in self._scoring_seeds)
        errors = [self._share_wrong(self._votes(features, counts, seed)) for counts, seed in draws]
        return _Error(float(np.mean(errors)), float(np.std(errors, ddof=1)))

    def _counts(self, trees: int, seed: int) -> NDArray[np.uint8]:
        return bootstrap_counts(self._units, trees, seed)[:, self._unit_of_row]

    def _importance(self, rows: NDArray | slice, seed: int) -> NDArray[np.float64]:
        whole = self._training
        training = replace(whole, features=whole.features[rows], classes=whole.classes[rows])
        parameters = _a_third(training) if self._effort.ranking_tries_a_third else {}
        counts = self._counts(self._effort.ranking_trees, seed)[:, rows]
        return forest_importance(training, counts, parameters, seed, self._threads).mda

    def _votes(self, features: NDArray, counts: NDArray, seed: int) -> NDArray[np.int16]:
        training = replace(self._training, features=self._training.features.take(features, axis=1))
        parameters = _a_third(training) if len(features) > len(training.classes) else {}
        return FOREST.out_of_bag(training, counts, parameters, seed, self._threads)

    def _share_wrong(self, votes: NDArray) -> float:
        classes = self._training.classes
        winners = majority(votes, classes.max() + 1).classes
        weights = self._training.weights() * (winners != NO_VOTE)
        return float(np.average(winners != classes, weights=weights)) if weights.any() else 0


class _FoldForests(_Forests):
    """A fold of the groups for each ranking forest, which neither it nor the forests that test its ranking see."""

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        return np.array([self._importance(self._folds != fold, seed) for fold, seed in enumerate(self._ranking_seeds)])

    def error(self, ranks: tuple[int, ...]) -> _Error:
        """Pooled over the folds. They differ by their groups, so their spread would tolerate far too much."""
        votes = []
        for (fold, importance), seed in zip(cycle(enumerate(self.importances)), self._scoring_seeds):
            is_held_out = self._folds == fold
            counts = self._counts(self._effort.scoring_trees, seed) * ~is_held_out
            votes.append(np.where(is_held_out, self._votes(_best_first(importance).take(ranks), counts, seed), NO_VOTE))
        return _Error(self._share_wrong(np.concatenate(votes)), _TOLERATED_LOSS)

    @cached_property
    def _folds(self) -> NDArray:
        """Per row. Groups are dealt out class by class, so that no fold takes the whole of a class."""
        classes = self._training.classes[np.unique(self._unit_of_row, return_index=True)[1]]
        order = np.lexsort((np.random.default_rng(self._seed).random(len(classes)), classes))
        return (np.argsort(order) % self._effort.ranking_forests)[self._unit_of_row]


def _best_first(importance: NDArray) -> NDArray[np.intp]:
    return np.argsort(-importance, kind="stable")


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
