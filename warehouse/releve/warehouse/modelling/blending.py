"""Choosing among learners and feature sets on inner folds, and calibrating. One candidate alone is just calibrated."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.compound import Blend, OnColumns
from releve.udfs.compound.blend import softmax
from releve.udfs.compound.mixing import Mix, choose_mix, fit_sharpness, log_loss, macro_f1
from releve.udfs.learners.base import Learner, Parameters, TrainingSet
from releve.udfs.model import Model
from releve.warehouse.modelling.training_rows import TrainTest, thinned
from releve.warehouse.parallel import in_order

ALL_FEATURES, CORE_FEATURES = "all", "core"
_OPTIONAL_GAIN = 0.15
"""The share of the loss that optional features must remove. They slow the map, and those of a cell's surroundings
blur edges, which labels in pure stands do not show."""
_INNER_LIMITS = {"trees": 40, "rounds": 50}
"""Enough to rank a model against the others."""


class Candidate(NamedTuple):
    learner: str
    method: Learner
    parameters: Parameters
    feature_set: str = ALL_FEATURES
    columns: NDArray[np.intp] | None = None
    most_rows: int | None = None

    def fit(self, training: TrainingSet, seed: int, threads: int) -> Model:
        training = training.rows(thinned(training.classes, self.most_rows))
        if self.columns is None:
            return self.method.fit(training, self.parameters, seed, threads)
        narrowed = replace(training, features=np.ascontiguousarray(training.features[:, self.columns]))
        return OnColumns(self.method.fit(narrowed, self.parameters, seed, threads), self.columns)

    def cheaper(self) -> "Candidate":
        full = self.method.with_defaults(self.parameters)
        return self._replace(parameters={name: min(own, _INNER_LIMITS.get(name, own)) for name, own in full.items()})


class Trial(NamedTuple):
    candidate: Candidate
    overall_accuracy: float
    macro_f1: float
    log_loss: float
    weight: float


def feature_sets(names: Sequence[str], optional: Mapping[str, Sequence[str]]) -> dict[str, NDArray[np.intp] | None]:
    """Without any optional group, with each one alone, and with all. None is every feature."""
    members = {
        group: np.array([any(fnmatch.fnmatch(name, pattern) for pattern in patterns) for name in names])
        for group, patterns in optional.items()
    }
    core = ~np.any([np.zeros(len(names), bool), *members.values()], axis=0)
    sets = {CORE_FEATURES: core} | {f"core and {group}": core | own for group, own in members.items()}
    distinct = {own.tobytes(): (name, own) for name, own in reversed(sets.items()) if own.any() and not own.all()}
    return {name: np.flatnonzero(own) for name, own in reversed(distinct.values())} | {ALL_FEATURES: None}


def fit_blend(
    candidates: Sequence[Candidate],
    training: TrainingSet,
    folds: Sequence[TrainTest],
    favours_rare_classes: bool,
    seed: int,
    threads: int,
) -> tuple[Model, list[Trial]]:
    """`folds` are rows of `training` to fit on and to score. Without any, the first candidate is taken as it is."""
    # A model cannot be judged on a class that it was not taught.
    folds = [(train, test[np.isin(training.classes[test], training.classes[train])]) for train, test in folds]
    folds = [(train, test) for train, test in folds if len(test) and len(np.unique(training.classes[train])) > 1]
    if not folds:
        return candidates[0].fit(training, seed, threads), []
    trials, sharpness, class_factors = _try_each(candidates, training, folds, seed, threads)
    chosen = [trial for trial in trials if trial.weight]
    blend = Blend(
        [trial.candidate.learner for trial in chosen],
        [trial.candidate.fit(training, seed, threads) for trial in chosen],
        sharpness[[bool(trial.weight) for trial in trials]],
        np.array([trial.weight for trial in chosen]),
        class_factors if favours_rare_classes else np.ones(len(class_factors)),
    )
    return blend, trials


def _try_each(
    candidates: Sequence[Candidate], training: TrainingSet, folds: Sequence[TrainTest], seed: int, threads: int
) -> tuple[list[Trial], NDArray, NDArray]:
    """Each candidate's trial and sharpness, and the factors on the classes."""
    classes = np.unique(training.classes)
    truth = np.searchsorted(classes, np.concatenate([training.classes[test] for _, test in folds]))

    def held_out(candidate: Candidate) -> tuple[float, NDArray]:
        parts = []
        for train, test in folds:
            model = (candidate.cheaper() if len(candidates) > 1 else candidate).fit(training.rows(train), seed, 1)
            parts.append(np.full((len(classes), len(test)), -np.inf, np.float32))
            parts[-1][np.searchsorted(classes, model.classes)] = model.scores(training.features[test]).T
        sharpness = fit_sharpness(scores := np.concatenate(parts, axis=1), truth)
        return sharpness, softmax(scores, sharpness)

    sharpness, probabilities = zip(*in_order(held_out, candidates, min(threads, len(candidates))), strict=True)
    weights, class_factors, _ = _mix([own.feature_set == CORE_FEATURES for own in candidates], probabilities, truth)
    trials = [
        Trial(
            candidate, float(np.mean(own.argmax(axis=0) == truth)), macro_f1(own, truth), log_loss(own, truth), weight
        )
        for candidate, own, weight in zip(candidates, probabilities, weights.tolist(), strict=True)
    ]
    return trials, np.array(sharpness), class_factors


def _mix(is_core: Sequence[bool], probabilities: Sequence[NDArray], truth: NDArray) -> Mix:
    among_all, core = choose_mix(probabilities, truth), np.flatnonzero(is_core).tolist()
    if not core:
        return among_all
    among_core, weights = choose_mix([probabilities[own] for own in core], truth), np.zeros(len(is_core))
    weights[core] = among_core.weights
    return (
        among_all if among_all.loss < (1 - _OPTIONAL_GAIN) * among_core.loss else among_core._replace(weights=weights)
    )
