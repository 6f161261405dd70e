"""Held-out predictions: the whole procedure, from selection to cleaning, repeated in every fold."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import compress, groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, REJECTIONS, Decision
from releve.warehouse.errors import listing
from releve.warehouse.modelling.budget import untuned
from releve.warehouse.modelling.cleaning import Cleaner
from releve.warehouse.modelling.ensemble import Ensemble
from releve.warehouse.steps.base import Database, Step, distinct, first_row
from releve.warehouse.steps.features import Features, Landscape
from releve.warehouse.steps.models import Models, Split, TrainingStep
from releve.warehouse.storage.output import ROWS_IN_A_GROUP, Output
from releve.warehouse.tables.validation import PREDICTIONS

if TYPE_CHECKING:
    import pyarrow as pa

    from releve.warehouse.modelling.samples import SampleSet
    from releve.warehouse.modelling.testing import HeldOut, Validator

UNSEEN_GROUPS, TEST_LABELS, OTHER_YEARS, OUT_OF_BAG = "unseen_groups", "test_labels", "other_years", "out_of_bag"
RANDOM_PIXELS = "random_pixels"


class _Answered(NamedTuple):
    model: str
    design: str
    rows: NDArray
    """Positions among the samples."""
    decision: Decision
    repeat: int = 1
    fold: int = 0

    def at(self, is_kept: NDArray[np.bool_]) -> "_Answered":
        return self._replace(rows=self.rows[is_kept], decision=self.decision.at(is_kept))


class Predictions(TrainingStep):
    """What models that never saw a sample say about it."""

    name, table, version = "predictions", PREDICTIONS, 3

    def needs(self) -> Sequence[Step]:
        around = [need for step in self._read_around() for need in step.needs()]
        needs = [*super().needs(), self.sibling(Models), *Landscape.instances(self.study, self.experiment), *around]
        return distinct(needs)

    def inputs(self) -> Any:
        settings, analysis = self.experiment.settings, self.experiment.settings.analysis
        around = [step.inputs() for step in self._read_around()]
        return (
            super().inputs(),
            settings.decision,
            settings.cleaning,
            around,
            analysis.bootstraps,
            analysis.random_split,
        )

    def compute(self, db: Database, out: Output) -> None:
        from releve.warehouse.modelling.samples import SampleSet
        from releve.warehouse.modelling.testing import Validator

        samples, final = SampleSet.read(db, self.experiment), self.sibling(Models).ensemble()
        validator = Validator(
            self.experiment,
            samples,
            lambda partition, ensemble: self.sibling(Landscape, partition).centres(ensemble),
            lambda partition, wanted: self.sibling(Features, partition).features(wanted),
        )
        splits = self.splits(db)
        designs = [UNSEEN_GROUPS if split.fold else TEST_LABELS for split in splits]
        if splits and self.experiment.settings.analysis.random_split:
            splits, designs = [*splits, self._random_split(samples)], [*designs, RANDOM_PIXELS]
        found, parts = validator.answers(self._held_out(db, splits, samples, final)), []
        for split, design, answers in zip(splits, designs, found, strict=True):
            named = answers.of_members
            if design != UNSEEN_GROUPS or final.best is not None:
                named = named | {final.name: answers.as_mapped}
            parts += [
                _Answered(model, design, split.test, own, split.repeat, split.fold) for model, own in named.items()
            ]
        if final.best is None:
            voted = validator.vote([own for own, design in zip(found, designs, strict=True) if design == UNSEEN_GROUPS])
            parts.append(_Answered(final.name, UNSEEN_GROUPS, *voted))
        parts += [*self._other_years(db, validator, final, samples), *self._out_of_bag(samples)]
        parts = self._on_mapped_ground(parts, samples, final, out.entry.notes)
        out.write_in_parts(PREDICTIONS, map(db.from_arrow, _tables(samples, parts)), most_in_a_group=ROWS_IN_A_GROUP)
        out.entry.details["model"] = final.name

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select count(distinct sample_id) as samples_tested from predictions")

    def _on_mapped_ground(
        self, parts: Sequence[_Answered], samples: "SampleSet", final: Ensemble, notes: list[str]
    ) -> list[_Answered]:
        """Without the samples whose cells the map gives as no data. The models could only guess at those."""
        required = final.required_features(self.experiment.settings.decision)
        is_lacking: Any = np.isnan(samples.with_only(required).features)
        is_mapped = ~is_lacking.any(axis=1)
        if is_mapped.all():
            return list(parts)
        is_left_out = np.zeros(len(is_mapped), bool)
        for part in parts:
            is_left_out[part.rows] = ~is_mapped[part.rows]
        if is_left_out.any():
            lacking = listing(compress(required, is_lacking[is_left_out].any(axis=0)), 8)
            notes.append(
                f"In {self.experiment.name}, {is_left_out.sum():,} test samples are not scored, since the map has no "
                f"data on their cells. They lack features that every training sample has: {lacking}."
            )
        return [part.at(is_mapped[part.rows]) for part in parts]

    def _out_of_bag(self, samples: "SampleSet") -> Iterator[_Answered]:
        """Each learner by itself, untuned: the majority over the resamples that left the sample's group out."""
        from releve.udfs.out_of_bag import majority
        from releve.warehouse.modelling.bootstraps import Bootstraps

        if not (draws := self.experiment.settings.analysis.bootstraps):
            return
        drawn = Bootstraps(self.experiment, samples)
        for name, grid in self.experiment.settings.learners.items():
            votes = drawn.votes(name, untuned(grid), drawn.counts(draws))
            classes, unambiguity, times = majority(votes, len(samples.class_names))
            was_out = times > 0
            decision = Decision(
                classes[was_out], unambiguity[was_out].astype(np.float32), np.full(was_out.sum(), ACCEPTED, np.uint8)
            )
            yield _Answered(name, OUT_OF_BAG, drawn.rows[was_out], decision)

    def _read_around(self) -> Sequence[Step]:
        """The steps whose readers give the neighbours of test samples, where the map is cleaned."""
        return Features.instances(self.study, self.experiment) if Cleaner(self.experiment).is_used else []

    def _held_out(
        self, db: Database, splits: Sequence[Split], samples: "SampleSet", final: Ensemble
    ) -> Iterator["HeldOut"]:
        """For each split, fitted when it is asked for, unless the final models are or hold those already."""
        from releve.warehouse.modelling.testing import HeldOut
        from releve.warehouse.modelling.training import Trainer, repeat_suffix

        known = {position: final for position, split in enumerate(splits) if not split.fold}
        for number, voter in enumerate(self.sibling(Models).voting_splits(db, samples), 1):
            suffix, position = repeat_suffix(number), [split[:2] for split in splits].index(voter[:2])
            if len(voter.train) > len(splits[position].train):
                continue  # it has learned from the test samples too
            members = [
                own._replace(name=own.name.removesuffix(suffix)) for own in final.members if own.name.endswith(suffix)
            ]
            narrowed = Trainer(self.experiment, samples.with_only(final.features))
            known[position] = narrowed.ensemble(members, 0, splits[position].train)
        to_fit = [split.train for position, split in enumerate(splits) if position not in known]
        with closing(Trainer(self.experiment, samples).fit_each(to_fit)) as fitted:
            for position, split in enumerate(splits):
                yield HeldOut(known.get(position) or next(fitted).ensemble, split.test)

    def _random_split(self, samples: "SampleSet") -> Split:
        """As large as one fold, and blind to groups."""
        settings = self.study.settings
        rows = np.random.default_rng(settings.seed).permutation(np.flatnonzero(samples.is_training))
        test, train = np.split(rows, [max(len(rows) // settings.validation.folds, 1)])
        return Split(1, 1, np.sort(train), np.sort(test))

    def _other_years(
        self, db: Database, validator: "Validator", final: Ensemble, samples: "SampleSet"
    ) -> Iterator[_Answered]:
        """The final models on their own groups, in years that they did not learn from."""
        from releve.warehouse.modelling.testing import HeldOut

        years = dict(db.sql("select model, train_years from models").fetchall())
        # Corrections train in any year.
        is_new, is_taught = {}, samples.is_training & ~np.isin(samples.years, self.experiment.train_years)
        for model, own_years in (years | {final.name: self.experiment.train_years}).items():
            is_own_year = np.isin(samples.years, own_years)
            taught_groups = samples.groups[samples.is_training & is_own_year]
            is_new[model] = np.isin(samples.groups, taught_groups) & ~is_own_year & ~samples.is_test_only & ~is_taught
        if len(rows := np.flatnonzero(np.any(list(is_new.values()), axis=0))):
            (answers,) = validator.answers([HeldOut(final, rows)])
            for model, decision in (answers.of_members | {final.name: answers.as_mapped}).items():
                yield _Answered(model, OTHER_YEARS, rows, decision).at(is_new[model][rows])


def _tables(samples: "SampleSet", parts: Sequence[_Answered]) -> Iterator["pa.Table"]:
    """One for each model, design and repeat, in order. Together they take gigabytes for a million samples."""
    import pyarrow as pa

    key = attrgetter("model", "design", "repeat")
    for _, own in groupby(sorted(parts, key=key), key):
        yield pa.concat_tables(_table(samples, part) for part in own)


def _table(samples: "SampleSet", answered: _Answered) -> "pa.Table":
    import pyarrow as pa

    classes, rows, decision = pa.array(samples.class_names), answered.rows, answered.decision
    return pa.table(
        {
            **{name: pa.repeat(getattr(answered, name), len(rows)) for name in ("model", "design", "repeat", "fold")},
            "sensor": pa.array(samples.sensors[rows], pa.string()),
            "year": samples.years[rows],
            "sample_id": pa.array(samples.ids[rows], pa.string()),
            "group_id": pa.array(samples.group_names[samples.groups[rows]], pa.string()),
            "reference": classes.take(samples.classes[rows]),
            "predicted": classes.take(decision.classes),
            "confidence": decision.confidence.astype(np.float64).round(6),
            "dissimilarity": pa.nulls(len(rows), pa.float64())
            if decision.dissimilarity is None
            else decision.dissimilarity.astype(np.float64).round(2),
            "is_accepted": decision.rejection == ACCEPTED,
            "reason": pa.array([None, *REJECTIONS]).take(decision.rejection),
        }
    )
