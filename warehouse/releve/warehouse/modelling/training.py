"""Fitting an experiment's models to some of its samples. The final models and every fold take this one path."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.udfs.decision import ClassCentres
from releve.udfs.learners import learner
from releve.udfs.learners.base import Parameters, TrainingSet
from releve.udfs.sample_filter import within_percentiles
from releve.udfs.tuning import Score, search
from releve.udfs.vsurf import Selection, vsurf
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.budget import BUDGETS, is_tuned, untuned
from releve.warehouse.modelling.ensemble import Ensemble, Member
from releve.warehouse.modelling.samples import SampleSet
from releve.warehouse.parallel import in_order

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Lesson(NamedTuple):
    """The samples that one model of each learner is taught with."""

    year: int | None
    """None where one model learns from all years."""
    rows: NDArray
    kept: NDArray
    """The rows that pass the percentile filter."""
    halves: list[tuple[NDArray, NDArray]]
    """For tuning: positions in `rows` to train on and to test on."""


class Fit(NamedTuple):
    member: Member
    lesson: Lesson
    parameters: Parameters
    scores: list[Score]

    @property
    def tuning_accuracy(self) -> float | None:
        own = [score.overall_accuracy for score in self.scores if score.setting == self.parameters]
        return float(np.mean(own)) if own else None


class Trained(NamedTuple):
    ensemble: Ensemble
    fits: list[Fit]
    selection: Selection | None


class Trainer:
    def __init__(self, experiment: Experiment, samples: SampleSet, db: "DuckDBPyConnection") -> None:
        self._experiment, self._settings, self._samples, self._db = experiment, experiment.settings, samples, db
        self._budget = BUDGETS[experiment.settings.training.budget]
        self._seed, self._threads = experiment.study.settings.seed, experiment.study.threads

    def fit(self, rows: NDArray) -> Trained:
        if self._settings.training.selection == "none":
            return Trained(*self._fit_models(rows), None)
        groups = self._samples.group_names[self._samples.groups[rows]]
        selection = vsurf(self._training_set(rows), groups, self._budget.selection, self._seed, self._threads)
        names = [self._samples.feature_names[column] for column in sorted(selection.selected)]
        narrowed = Trainer(self._experiment, self._samples.with_only(names), self._db)
        return Trained(*narrowed._fit_models(rows), selection)

    def _fit_models(self, rows: NDArray) -> tuple[Ensemble, list[Fit]]:
        samples, learners = self._samples, self._settings.learners
        shares = list(self._shares(rows))
        is_vote = len(shares) * len(learners) > 1
        needs_halves = is_vote or any(map(is_tuned, learners.values()))
        lessons = [
            Lesson(year, own, own[self._passes(own)], self._halves(own) if needs_halves else []) for year, own in shares
        ]
        jobs = [(name, lesson) for lesson in lessons for name in learners]
        outer, inner = (self._threads, 1) if len(jobs) >= self._threads else (1, self._threads)
        fits = list(in_order(lambda job: self._fit(*job, is_vote, inner), jobs, outer))
        features = samples.features[rows]
        has_gaps = np.isnan(features).any(axis=0)
        ensemble = Ensemble(
            [fit.member for fit in fits],
            int(np.argmax([fit.tuning_accuracy or 0 for fit in fits])),
            samples.class_names,
            samples.feature_names,
            [name for name, has_gap in zip(samples.feature_names, has_gaps, strict=True) if has_gap],
            ClassCentres.measure(features, samples.classes[rows], len(samples.class_names)),
        )
        return ensemble, fits

    def _shares(self, rows: NDArray) -> Iterator[tuple[int | None, NDArray]]:
        if not self._settings.training.model_per_year:
            yield None, rows
            return
        years, classes = self._samples.years[rows], self._samples.classes[rows]
        known, positions = np.unique(years, return_inverse=True)
        counts = np.zeros((len(known), len(self._samples.class_names)), int)
        np.add.at(counts, (positions, classes), 1)
        for own in np.flatnonzero((counts > 0).sum(axis=1) > 1).tolist() or range(len(known)):
            # A model that did not know a class would vote against it everywhere. It takes in the whole year that has
            # most of the class, since from that class alone it would learn to tell the two years apart instead.
            taught = [own]
            while (lacking := counts.any(axis=0) & ~counts[taught].any(axis=0)).any():
                taught.append(int(counts[:, lacking].sum(axis=1).argmax()))
            yield int(known[own]), rows[np.isin(positions, taught)]

    def _passes(self, rows: NDArray) -> NDArray[np.bool_]:
        samples, limits = self._samples, self._settings.training.percentile_filter
        if limits is None:
            return np.ones(len(rows), bool)
        strata = samples.years[rows].astype(np.int64) * len(samples.class_names) + samples.classes[rows]
        return within_percentiles(samples.features[rows], strata, *limits)

    def _halves(self, rows: NDArray) -> list[tuple[NDArray, NDArray]]:
        import pyarrow as pa

        groups = self._samples.groups[rows]
        self._db.register("group_classes", pa.table({"group_id": groups, "class": self._samples.classes[rows]}))
        parameters = {"folds": 2, "repeats": self._budget.halves, "seed": self._seed}
        dealt = self._db.sql(query("folds"), params=parameters).fetchnumpy()
        halves = []
        for repeat in range(1, self._budget.halves + 1):
            is_test = np.isin(groups, dealt["group_id"][(dealt["repeat"] == repeat) & (dealt["fold"] == 1)])
            train = np.flatnonzero(~is_test)
            if len(train) and is_test.any():
                halves.append((train[self._passes(rows[train])], np.flatnonzero(is_test)))
        return halves

    def _fit(self, name: str, lesson: Lesson, is_vote: bool, threads: int) -> Fit:
        grid, method = self._budget.affordable(self._settings.learners[name]), learner(name)
        parameters: Parameters = untuned(grid)
        scores: list[Score] = []
        # A vote needs every model's score, to know the best.
        if lesson.halves and (is_tuned(grid) or is_vote):
            max_fits = self._budget.fits if is_tuned(grid) else None
            training = self._training_set(lesson.rows)
            parameters, scores = search(method, training, lesson.halves, grid, {}, max_fits, self._seed, threads)
        model = method.fit(self._training_set(lesson.kept), parameters, self._seed, threads)
        return Fit(Member(f"{name}_{lesson.year}" if lesson.year else name, name, model), lesson, parameters, scores)

    def _training_set(self, rows: NDArray) -> TrainingSet:
        return TrainingSet(
            self._samples.features[rows], self._samples.classes[rows], self._settings.training.balance_classes
        )
