"""Fitting an experiment's models to some of its samples. The final models and every fold take this one path."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.applicability import Applicability
from releve.udfs.compound import OnColumns
from releve.udfs.compound.hierarchy import InHierarchy
from releve.udfs.decision import ClassCentres
from releve.udfs.learners import learner
from releve.udfs.learners.base import Learner, Parameters
from releve.udfs.tuning import Score, search
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.blending import Candidate, Trial, feature_sets, fit_blend
from releve.warehouse.modelling.budget import BUDGETS, is_tuned, untuned
from releve.warehouse.modelling.ensemble import BLEND, Ensemble, Member, used_columns
from releve.warehouse.modelling.samples import SampleSet
from releve.warehouse.modelling.selection import Tables, select_features
from releve.warehouse.modelling.training_rows import TrainingRows, rows_by_year, training_rows
from releve.warehouse.parallel import in_order
from releve.warehouse.patches import network_errors

_SIDE_BY_SIDE_BYTES = 2**29


class Fit(NamedTuple):
    member: Member
    rows: TrainingRows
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
        return in_order(lambda rows: self.fit(rows, inner), sets_of_rows, outer, are_large=True)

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
        training = self._settings.training
        kinds = [BLEND] if training.combine == "blend" else list(self._settings.learners)
        years = list(rows_by_year(self._experiment, self._samples, rows))
        # A vote needs every model's score, to know the best.
        is_ranked = len(years) * len(kinds) > 1 and not training.vote_across_repeats
        of_years = [training_rows(self._experiment, self._samples, year, own, is_ranked) for year, own in years]
        jobs = [(kind, own) for own in of_years for kind in kinds]
        outer, inner = self._share_threads(threads, [own.all for _, own in jobs])
        return list(in_order(lambda job: self._fit(*job, is_ranked, inner), jobs, outer))

    def _share_threads(self, threads: int, sets_of_rows: Sequence[NDArray]) -> tuple[int, int]:
        """How many fits run side by side, and the threads of each."""
        if len(sets_of_rows) < threads:
            return 1, threads
        # Measured on logistic regression, which keeps the most copies of the features and of the classes' scores.
        row_bytes = 32 * len(self._samples.feature_names) + 80 * len(self._samples.class_names)
        at_once = min(max(_SIDE_BY_SIDE_BYTES // (row_bytes * max(map(len, sets_of_rows))), 1), threads)
        return at_once, threads // at_once

    def _fit(self, kind: str, rows: TrainingRows, is_ranked: bool, threads: int) -> Fit:
        name, is_blend = f"{kind}_{rows.year}" if rows.year else kind, kind == BLEND
        names = list(self._settings.learners) if is_blend else [kind]
        tuned = {own: self._tune(own, rows, is_ranked and not is_blend, threads) for own in names}
        most_rows = self._budget.blend_rows if is_blend else {}
        sets = feature_sets(self._samples.feature_names, self._settings.training.optional_features)
        candidates = [
            Candidate(own, self._method(own), tuned[own][0], *columns, most_rows.get(own))
            for own in names
            for columns in sets.items()
        ]
        training = self._samples.training_set(rows.kept, self._experiment, candidates[0].method.sees_images)
        model, trials = fit_blend(candidates, training, rows.inner_folds, is_blend, self._seed, threads)
        if is_blend:
            return Fit(Member(name, BLEND if trials else names[0], model), rows, {}, [], trials)
        return Fit(Member(name, kind, model), rows, *tuned[kind], trials)

    def _tune(self, name: str, rows: TrainingRows, is_ranked: bool, threads: int) -> tuple[Parameters, list[Score]]:
        grid, method = self._budget.affordable(self._settings.learners[name]), self._method(name)
        if not rows.halves or not (is_tuned(grid) or is_ranked):
            return untuned(grid), []
        training = self._samples.training_set(rows.all, self._experiment, method.sees_images)
        max_fits = self._budget.fits if is_tuned(grid) else None
        return search(method, training, rows.halves, grid, max_fits, self._seed, threads)

    def _method(self, name: str) -> Learner:
        if not self._settings.training.hierarchy:
            return learner(name)
        parents = self._experiment.study.settings.parents
        broad = [parents.get(own, own) for own in self._samples.class_names]
        return InHierarchy(learner(name), np.unique(broad, return_inverse=True)[1])


def repeat_suffix(repeat: int) -> str:
    """Ends the name of a model that was fitted within one repeat."""
    return f"_repeat{repeat}"
