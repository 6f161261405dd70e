"""Fitting an experiment's models to some of its samples. The final models and every fold take this one path."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.udfs.applicability import Applicability
from releve.udfs.compound import OnColumns
from releve.udfs.compound.hierarchy import InHierarchy
from releve.udfs.decision import ClassCentres
from releve.udfs.learners import learner
from releve.udfs.learners.base import Learner, Parameters
from releve.udfs.sample_filter import within_percentiles
from releve.udfs.tuning import Score, search
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.blending import Candidate, Trial, feature_sets, fit_blend, thinned
from releve.warehouse.modelling.budget import BUDGETS, is_tuned, untuned
from releve.warehouse.modelling.ensemble import BLEND, Ensemble, Member, used_columns
from releve.warehouse.modelling.samples import SampleSet
from releve.warehouse.modelling.selection import Tables, select_features
from releve.warehouse.parallel import in_order
from releve.warehouse.patches import network_errors

_SIDE_BY_SIDE_BYTES = 2**29

Sides = tuple[NDArray, NDArray]
"""Positions to train on, and to test on."""


class Lesson(NamedTuple):
    """The samples that one model of each learner is taught with."""

    year: int | None
    """None where one model learns from all years."""
    rows: NDArray
    kept: NDArray
    """The rows that pass the percentile filter."""
    halves: list[Sides]
    """Of `rows`, for tuning."""
    inner_folds: list[Sides]
    """Of `kept`, for calibrating and blending."""


class Fit(NamedTuple):
    member: Member
    lesson: Lesson
    parameters: Parameters
    """Of a learner by itself."""
    scores: list[Score]
    trials: list[Trial]

    @property
    def tuning_accuracy(self) -> float | None:
        own = [score.overall_accuracy for score in self.scores if score.setting == self.parameters]
        own = own or [trial.overall_accuracy for trial in self.trials if trial.weight]
        return float(np.mean(own)) if own else None


class Trained(NamedTuple):
    ensemble: Ensemble
    fits: list[Fit]
    selection: Tables


class Trainer:
    def __init__(self, experiment: Experiment, samples: SampleSet) -> None:
        self._experiment, self._settings, self._samples = experiment, experiment.settings, samples
        self._budget, self._seed = BUDGETS[experiment.settings.training.budget], experiment.study.settings.seed

    def fit(self, rows: NDArray, threads: int) -> Trained:
        selected = select_features(self._samples, rows, self._settings.training, self._seed, threads)
        names = [self._samples.feature_names[column] for column in selected.columns]
        narrowed = Trainer(self._experiment, self._samples.with_only(names))
        with network_errors():
            fits = narrowed._fit_models(rows, threads)
        best = int(np.argmax([fit.tuning_accuracy or 0 for fit in fits]))
        return Trained(narrowed.ensemble([fit.member for fit in fits], best, rows), fits, selected.tables)

    def fit_each(self, sets_of_rows: Sequence[NDArray]) -> Generator[Trained]:
        """Whole fits side by side keep the cores busier than threads within each. A network has its own threads."""
        threads = self._experiment.study.threads
        outer, inner = (1, threads) if self._experiment.sees_images else self._share_threads(threads, sets_of_rows)
        return in_order(lambda rows: self.fit(rows, inner), sets_of_rows, outer)

    def fit_repeats(self, sets_of_rows: Sequence[NDArray]) -> Trained:
        """One ensemble of equals, from a fit on each. The selection that is shown is the first's."""
        repeats = list(self.fit_each(sets_of_rows))
        wanted = {name for own in repeats for name in own.ensemble.features}
        names = [name for name in self._samples.feature_names if name in wanted]
        fits = []
        for repeat, own in enumerate(repeats, 1):
            columns = np.flatnonzero(np.isin(names, own.ensemble.features))
            for fit in own.fits:
                name, kind, model = fit.member
                model = model if fit.member.sees_images else OnColumns.of(model, columns, len(names))
                fits.append(fit._replace(member=Member(f"{name}{repeat_suffix(repeat)}", kind, model)))
        narrowed = Trainer(self._experiment, self._samples.with_only(names))
        ensemble = narrowed.ensemble([fit.member for fit in fits], None, np.flatnonzero(self._samples.is_training))
        return Trained(ensemble, fits, repeats[0].selection)

    def ensemble(self, members: Sequence[Member], best: int | None, rows: NDArray) -> Ensemble:
        """These models, with what is measured of the samples that they learned from."""
        samples, features = self._samples, self._samples.features[rows]
        has_gaps, classes = np.isnan(features).any(axis=0), samples.classes[rows]
        ensemble = Ensemble(
            members,
            best,
            samples.class_names,
            samples.feature_names,
            [name for name, has_gap in zip(samples.feature_names, has_gaps, strict=True) if has_gap],
            ClassCentres.measure(features, classes, len(samples.class_names)),
        )
        if self._settings.decision.applicability == "off":
            return ensemble
        used = used_columns(members) if len(used_columns(members)) else np.arange(features.shape[1])
        measured = Applicability.measure(features, classes, samples.groups[rows], used, self._seed)
        return replace(ensemble, applicability=measured)

    def _fit_models(self, rows: NDArray, threads: int) -> list[Fit]:
        learners, training, budget = self._settings.learners, self._settings.training, self._budget
        kinds = [BLEND] if training.combine == "blend" else list(learners)
        shares = list(self._shares(rows))
        # A vote needs every model's score, to know the best.
        is_ranked = len(shares) * len(kinds) > 1 and not training.vote_across_repeats
        lessons = []
        for year, own in shares:
            kept, halves, inner_folds = own[self._passes(own)], [], []
            if is_ranked or any(map(is_tuned, learners.values())):
                firsts = self._dealt(own, 2, budget.halves, only_first=True)
                halves = [(train[self._passes(own[train])], test) for train, test in firsts]
            if training.calibrate or training.combine == "blend":
                dealt, classes = self._dealt(kept, budget.inner_folds, 1), self._samples.classes[kept]
                inner_folds = [(train[thinned(classes[train], budget.inner_rows)], test) for train, test in dealt]
            lessons.append(Lesson(year, own, kept, halves, inner_folds))
        jobs = [(kind, lesson) for lesson in lessons for kind in kinds]
        outer, inner = self._share_threads(threads, [lesson.rows for _, lesson in jobs])
        return list(in_order(lambda job: self._fit(*job, is_ranked, inner), jobs, outer))

    def _share_threads(self, threads: int, sets_of_rows: Sequence[NDArray]) -> tuple[int, int]:
        """How many fits run side by side, and the threads of each."""
        if len(sets_of_rows) < threads:
            return 1, threads
        # Measured on logistic regression, which keeps the most copies of the features and of the classes' scores.
        row_bytes = 32 * len(self._samples.feature_names) + 80 * len(self._samples.class_names)
        at_once = min(max(_SIDE_BY_SIDE_BYTES // (row_bytes * max(map(len, sets_of_rows))), 1), threads)
        return at_once, threads // at_once

    def _shares(self, rows: NDArray) -> Iterator[tuple[int | None, NDArray]]:
        if not self._settings.training.model_per_year:
            yield None, rows
            return
        # Corrections of a year that does not otherwise train are too few for a model, and join all.
        is_extra = ~np.isin(self._samples.years[rows], self._experiment.train_years)
        extra, rows = (rows[:0], rows) if is_extra.all() else (rows[is_extra], rows[~is_extra])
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
            yield int(known[own]), np.union1d(rows[np.isin(positions, taught)], extra)

    def _passes(self, rows: NDArray) -> NDArray[np.bool_]:
        samples, limits = self._samples, self._settings.training.percentile_filter
        if limits is None:
            return np.ones(len(rows), bool)
        strata = samples.years[rows].astype(np.int64) * len(samples.class_names) + samples.classes[rows]
        return within_percentiles(samples.features[rows], strata, *limits)

    def _dealt(self, rows: NDArray, folds: int, repeats: int, only_first: bool = False) -> list[Sides]:
        """Whole groups, as in the outer folds."""
        import pyarrow as pa

        groups = self._samples.groups[rows]
        with self._experiment.study.cursor() as db:
            db.register("group_classes", pa.table({"group_id": groups, "class": self._samples.classes[rows]}))
            dealt = db.sql(query("folds"), params={"folds": folds, "repeats": repeats, "seed": self._seed}).fetchnumpy()
        tests = (
            np.isin(groups, dealt["group_id"][(dealt["repeat"] == repeat) & (dealt["fold"] == fold)])
            for repeat in range(1, repeats + 1)
            for fold in range(1, 2 if only_first else folds + 1)
        )
        return [(np.flatnonzero(~own), np.flatnonzero(own)) for own in tests if own.any() and not own.all()]

    def _fit(self, kind: str, lesson: Lesson, is_ranked: bool, threads: int) -> Fit:
        name, is_blend = f"{kind}_{lesson.year}" if lesson.year else kind, kind == BLEND
        names = list(self._settings.learners) if is_blend else [kind]
        tuned = {own: self._tune(own, lesson, is_ranked and not is_blend, threads) for own in names}
        most_rows = self._budget.blend_rows if is_blend else {}
        sets = feature_sets(self._samples.feature_names, self._settings.training.optional_features)
        candidates = [
            Candidate(own, self._method(own), tuned[own][0], *columns, most_rows.get(own))
            for own in names
            for columns in sets.items()
        ]
        training = self._samples.training_set(lesson.kept, self._experiment, candidates[0].method.sees_images)
        model, trials = fit_blend(candidates, training, lesson.inner_folds, is_blend, self._seed, threads)
        if is_blend:
            return Fit(Member(name, BLEND if trials else names[0], model), lesson, {}, [], trials)
        return Fit(Member(name, kind, model), lesson, *tuned[kind], trials)

    def _tune(self, name: str, lesson: Lesson, is_ranked: bool, threads: int) -> tuple[Parameters, list[Score]]:
        grid, method = self._budget.affordable(self._settings.learners[name]), self._method(name)
        if not lesson.halves or not (is_tuned(grid) or is_ranked):
            return untuned(grid), []
        training = self._samples.training_set(lesson.rows, self._experiment, method.sees_images)
        max_fits = self._budget.fits if is_tuned(grid) else None
        return search(method, training, lesson.halves, grid, {}, max_fits, self._seed, threads)

    def _method(self, name: str) -> Learner:
        if not self._settings.training.hierarchy:
            return learner(name)
        parents = self._experiment.study.settings.parents
        broad = [parents.get(own, own) for own in self._samples.class_names]
        return InHierarchy(learner(name), np.unique(broad, return_inverse=True)[1])


def repeat_suffix(repeat: int) -> str:
    """Ends the name of a model that was fitted within one repeat."""
    return f"_repeat{repeat}"
