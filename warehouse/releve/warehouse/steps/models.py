"""The final models."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.errors import listing
from releve.warehouse.labels.losses import sampling_reasons
from releve.warehouse.modelling.ensemble import BLEND, Ensemble, used_columns
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.features import Features
from releve.warehouse.steps.splits import Splits
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.inputs import LABEL_STEPS
from releve.warehouse.tables.learning import MODEL_CHOICE, MODELS, TRAINING_CLASSES, TUNING

if TYPE_CHECKING:
    from releve.warehouse.modelling.samples import SampleSet
    from releve.warehouse.modelling.training import Fit


class Split(NamedTuple):
    repeat: int
    fold: int
    train: NDArray
    test: NDArray


class TrainingStep(Step):
    """A step that fits models."""

    def needs(self) -> Sequence[Step]:
        splits = self.sibling(Splits)
        return [splits, *splits.needs(), *Features.instances(self.study, self.experiment)]

    def inputs(self) -> Any:
        settings = self.experiment.settings
        more: list[Any] = [self.study.settings.parents] * settings.training.hierarchy
        more += self.experiment.network_inputs
        more += ["applicability"] * (settings.decision.applicability != "off")
        return settings.learners, settings.training, self.experiment.train_years, self.study.settings.seed, *more

    def splits(self, db: Database) -> list[Split]:
        """Of each repeat and fold, as positions in a `SampleSet` that was read from `db`."""
        found = db.sql(
            "select repeat, fold, list(position) filter (where role = 'train'), "
            "list(position) filter (where role = 'test') "
            "from splits inner join numbered_samples using (sample_id) group by repeat, fold order by repeat, fold"
        ).to_arrow_table()
        return [
            Split(repeat.as_py(), fold.as_py(), np.sort(train.values), np.sort(test.values))
            for repeat, fold, train, test in zip(*found.columns, strict=True)
        ]


class Models(TrainingStep):
    """The models that make the map, tuned and fitted on all training samples."""

    name, table, outdates_its_results = "models", MODELS, True

    def ensemble(self) -> Ensemble:
        return Ensemble.load(self.study.root, self.entry.details)

    def compute(self, db: Database, out: Output) -> None:
        from releve.warehouse.modelling.samples import SampleSet
        from releve.warehouse.modelling.training import Trainer

        samples = SampleSet.read(db, self.experiment)
        trainer = Trainer(self.experiment, samples)
        if voters := self.voting_splits(db, samples):
            ensemble, fits, selection = trainer.fit_repeats([split.train for split in voters])
        else:
            ensemble, fits, selection = trainer.fit(np.flatnonzero(samples.is_training), self.study.threads)
        for table, rows in selection.items():
            out.write(table, rows)
        samples = samples.with_only(ensemble.features)
        out.entry.details.update(ensemble.save(partial(out.attach_arrays, MODELS)))
        paths = [path for _, _, path in out.entry.details["members"]]
        out.write(
            MODELS,
            [
                {**_describe(fit, samples), "is_best": position == ensemble.best, "path": path}
                for position, (fit, path) in enumerate(zip(fits, paths, strict=True))
            ],
        )
        if scores := [row for fit in fits for row in _scores(fit)]:
            out.write(TUNING, scores)
        if choices := [row for fit in fits if fit.member.learner == BLEND for row in _choices(fit)]:
            out.write(MODEL_CHOICE, choices)
        classes = _training_classes(samples, fits)
        out.write(TRAINING_CLASSES, classes)
        out.entry.notes += self._notes(classes)
        self._write_label_steps(db, out, sum(row["n_filtered"] for row in classes))

    def voting_splits(self, db: Database, samples: "SampleSet") -> list[Split]:
        """The first fold of each repeat, where the map is a vote of their models.

        A model that did not know a class would vote against it everywhere, so it also learns those that it lacks.
        """
        if not self.experiment.settings.training.vote_across_repeats:
            return []
        firsts = {split.repeat: split for split in reversed(self.splits(db)) if split.fold}
        return [
            split._replace(train=np.union1d(split.train, np.flatnonzero(lacking & samples.is_training)))
            for _, split in sorted(firsts.items())
            for lacking in [~np.isin(samples.classes, samples.classes[split.train])]
        ]

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return {
            "classes": len(self.entry.details["classes"]),
            "features": len(self.entry.details["features"]),
        }

    def _notes(self, classes: list[dict[str, Any]]) -> list[str]:
        notes, name = [], self.experiment.name
        labelled = {row["year"] for row in classes}
        if self.experiment.settings.train_years and (empty := sorted({*self.experiment.train_years} - labelled)):
            notes.append(f"In {name}, these training years have no samples: {listing(empty)}.")
        if skipped := sorted({row["year"] for row in classes if row["is_year_skipped"]}):
            notes.append(f"In {name}, these years hold one class and get no models of their own: {listing(skipped)}.")
        if borrowed := [f"{row['class']} in {row['year']}" for row in classes if not row["n_samples"]]:
            notes.append(
                f"In {name}, these classes are missing, so that year's models also learn from another: "
                f"{listing(borrowed, 8)}."
            )
        return notes

    def _write_label_steps(self, db: Database, out: Output, n_filtered: int) -> None:
        import pyarrow as pa

        from releve.warehouse.labels.loading import STEPS

        steps = [*STEPS, *sampling_reasons(self.experiment.settings), "percentile_filter"]
        db.register("steps", pa.table({"step": steps, "position": range(len(steps))}))
        out.write(LABEL_STEPS, db.sql(query("label_steps"), params={"n_filtered": n_filtered}))


def _describe(fit: "Fit", samples: "SampleSet") -> dict[str, Any]:
    from releve.udfs.learners import learner

    name, kind, model = fit.member
    return {
        "model": name,
        "learner": kind,
        "year": fit.rows.year,
        "train_years": np.unique(samples.years[fit.rows.all]).tolist(),
        "parameters": json.dumps({} if kind == BLEND else learner(kind).with_defaults(fit.parameters)),
        "n_samples": len(fit.rows.kept),
        "classes": [samples.class_names[code] for code in model.classes],
        "features": [samples.feature_names[column] for column in used_columns([fit.member])],
        "tuning_accuracy": fit.tuning_accuracy,
    }


def _choices(fit: "Fit") -> list[dict[str, Any]]:
    return [
        {
            **trial._asdict(),
            "candidate": None,
            "model": fit.member.name,
            "learner": trial.candidate.learner,
            "feature_set": trial.candidate.feature_set,
            "parameters": json.dumps(trial.candidate.method.with_defaults(trial.candidate.parameters)),
        }
        for trial in fit.trials
    ]


def _scores(fit: "Fit") -> list[dict[str, Any]]:
    return [
        {
            "model": fit.member.name,
            "parameters": json.dumps(score.setting),
            "repeat": score.repeat + 1,
            "overall_accuracy": score.overall_accuracy,
            "kappa": score.kappa,
            "is_chosen": score.setting == fit.parameters,
        }
        for score in fit.scores
    ]


def _training_classes(samples: "SampleSet", fits: Sequence["Fit"]) -> list[dict[str, Any]]:
    def counts(rows: Any) -> Any:
        return np.bincount(samples.classes[rows], minlength=len(samples.class_names))

    by_year = {fit.rows.year: fit.rows for fit in fits}
    found = []
    for year in np.unique(samples.years[samples.is_training]).tolist():
        used, is_of_year = by_year.get(year) or by_year.get(None), samples.years == year
        own = counts(samples.is_training & is_of_year)
        dropped = np.setdiff1d(used.all, used.kept) if used else np.zeros(0, int)
        filtered = counts(dropped[is_of_year[dropped]])
        borrowed = counts(used.all[~is_of_year[used.all]]) if used and used.year else 0 * own
        for name, n, n_filtered, n_borrowed in zip(samples.class_names, own, filtered, borrowed, strict=True):
            if n or n_borrowed:
                sizes = {"n_samples": n, "n_filtered": int(n_filtered), "n_borrowed": n_borrowed}
                found.append({"year": year, "class": name, **sizes, "is_year_skipped": used is None})
    return found
