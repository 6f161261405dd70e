"""Grid search over repeated halves, in full or within a budget of fits."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameters, TrainingSet

# Under a budget, a grid that takes one fit has nothing to drop, and stops after this many halves.
HALVES_FOR_ONE_FIT = 2


class Score(NamedTuple):
    setting: Parameters
    repeat: int
    """The position of the half, from 0."""
    overall_accuracy: float
    kappa: float
    """0 where it is undefined: one class, always predicted."""


class Search(NamedTuple):
    best: Parameters
    scores: list[Score]


class _Round(NamedTuple):
    n_candidates: int
    repeats: range


def search(
    learner: Learner,
    training: TrainingSet,
    halves: Sequence[tuple[NDArray, NDArray]],
    grid: Mapping[str, Sequence[float]],
    max_fits: int | None,
    seed: int,
    threads: int,
) -> Search:
    """The setting with the best mean overall accuracy, then kappa, then the simplest.

    `halves` are the rows to train on and to test on. Settings that share a fit make one candidate. Without
    `max_fits`, every candidate is scored on every half. With it, each round scores the candidates on fresh
    halves and keeps the better half of them, so the best is chosen among those that were scored most often.
    A budget is not spent on a grid of one setting, which then has no scores.
    """
    _check(learner, halves, grid, max_fits)
    axes = {name: sorted(set(grid[name])) for name in learner.parameters if name in grid}
    shared = {name: values for name, values in axes.items() if name in learner.sharing_a_fit}
    separate = {name: values for name, values in axes.items() if name not in shared}
    settings = _combinations(separate | shared)
    if max_fits is not None and len(settings) == 1:
        return Search(settings[0], [])

    # A row per candidate, holding the numbers of its settings.
    candidates = np.arange(len(settings)).reshape(len(_combinations(separate)), -1)
    rounds = _plan(len(candidates), len(halves), max_fits)
    if rounds[0].n_candidates < len(candidates):
        candidates = candidates[_spread([len(values) for values in separate.values()], rounds[0].n_candidates)]

    scores: dict[int, list[Score]] = defaultdict(list)

    def rank(number: int) -> tuple[float, ...]:
        # Rounded, so that equal counts of right answers tie however they are spread over the halves.
        accuracy = round(fmean(score.overall_accuracy for score in scores[number]), 12)
        kappa = round(fmean(score.kappa for score in scores[number]), 12)
        return -accuracy, -kappa, *(_complexity(name, settings[number][name]) for name in axes)

    for n_candidates, repeats in rounds:
        numbers = candidates[:n_candidates].ravel().tolist()
        for repeat in repeats:
            train, test = halves[repeat]
            half = training.rows(train)
            tried = [settings[number] for number in numbers]
            predictions = learner.predict_grid(half, training.features[test], tried, seed, threads)
            for number, predicted in zip(numbers, predictions, strict=True):
                scores[number].append(Score(settings[number], repeat, *_agreement(training.classes[test], predicted)))
        candidates = np.array(sorted(candidates[:n_candidates], key=lambda row: min(map(rank, row))))
    best = settings[min(candidates[0], key=rank)]
    return Search(best, [score for number in sorted(scores) for score in scores[number]])


def _check(
    learner: Learner,
    halves: Sequence[tuple[NDArray, NDArray]],
    grid: Mapping[str, Sequence[float]],
    max_fits: int | None,
) -> None:
    if unknown := sorted({*grid} - {*learner.parameters}):
        raise ValueError(f"The learner has no {', '.join(unknown)}. It has {', '.join(learner.parameters)}.")
    if empty := [name for name, values in grid.items() if not len(values)]:
        raise ValueError(f"The grid lists no values for {', '.join(empty)}.")
    if not halves or not all(len(side) for half in halves for side in half):
        raise ValueError("A search needs at least one half, with rows to train on and rows to test on.")
    if max_fits is not None and max_fits < 1:
        raise ValueError(f"A search needs at least one fit, not {max_fits}.")


def _combinations(axes: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _complexity(name: str, value: float) -> float:
    """A smaller value makes a simpler model, except where it is a minimum size."""
    return -value if name.startswith("min_") else value


def _plan(n_candidates: int, n_halves: int, max_fits: int | None) -> list[_Round]:
    """The budget goes to as many candidates as it can, and what is left to more halves in each round."""
    if max_fits is None:
        return [_Round(n_candidates, range(n_halves))]
    if n_candidates == 1:
        return [_Round(1, range(min(n_halves, max_fits, HALVES_FOR_ONE_FIT)))]
    plans = (
        _halving(n_first, n_halves, step)
        for n_first in range(min(n_candidates, max_fits), 0, -1)
        for step in range(n_halves, 0, -1)
    )
    return next(plan for plan in plans if sum(n * len(repeats) for n, repeats in plan) <= max_fits)


def _halving(n_candidates: int, n_halves: int, step: int) -> list[_Round]:
    rounds = []
    for first in range(0, n_halves, step):
        rounds.append(_Round(n_candidates, range(first, min(first + step, n_halves))))
        n_candidates = (n_candidates + 1) // 2
        if n_candidates == 1:
            break
    return rounds


def _spread(shape: Sequence[int], n_cells: int) -> list[int]:
    """Flat indices of cells that cover a grid evenly, beginning near its middle."""
    from scipy.stats import qmc

    sizes = np.array([size for size in shape if size > 1])
    sequence = qmc.Halton(len(sizes), scramble=False).fast_forward(1)
    cells: dict[int, None] = {}
    while len(cells) < n_cells:
        cell = (sequence.random()[0] * sizes).astype(int)
        cells[int(np.ravel_multi_index(tuple(cell), tuple(sizes)))] = None
    return list(cells)


def _agreement(reference: NDArray, predicted: NDArray) -> tuple[float, float]:
    """Overall accuracy and Cohen's kappa. scikit-learn's input checks alone would outlast a shared fit."""
    classes, codes = np.unique([reference, predicted], return_inverse=True)
    in_reference, in_predicted = (np.bincount(side, minlength=len(classes)) for side in codes)
    accuracy = float(np.mean(reference == predicted))
    chance = float(in_reference @ in_predicted) / len(reference) ** 2
    return accuracy, (accuracy - chance) / (1 - chance) if chance < 1 else 0.0
