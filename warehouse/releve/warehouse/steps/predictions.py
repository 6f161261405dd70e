"""Held-out predictions: the whole procedure, tuning and decision included, repeated in every fold."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, REJECTIONS, Decision
from releve.warehouse.modelling.budget import untuned
from releve.warehouse.modelling.ensemble import Ensemble
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.features import Landscape
from releve.warehouse.steps.models import Models, TrainingStep
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.validation import PREDICTIONS

if TYPE_CHECKING:
    import pyarrow as pa

    from releve.warehouse.modelling.samples import SampleSet

UNSEEN_GROUPS, TEST_LABELS, OTHER_YEARS, OUT_OF_BAG = "unseen_groups", "test_labels", "other_years", "out_of_bag"


class Predictions(TrainingStep):
    """What models that never saw a sample say about it."""

    name, table = "predictions", PREDICTIONS

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), self.sibling(Models), *Landscape.instances(self.study, self.experiment)]

    def inputs(self) -> Any:
        return super().inputs(), self.experiment.settings.decision, self.experiment.settings.analysis.bootstraps

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        from releve.warehouse.modelling.samples import SampleSet
        from releve.warehouse.modelling.training import Trainer

        samples = SampleSet.read(db, self.experiment)
        trainer, final = Trainer(self.experiment, samples, db), self.sibling(Models).ensemble()
        sides = db.sql(
            "select repeat, fold, list(position order by position) filter (where role = 'train'), "
            "list(position order by position) filter (where role = 'test') "
            "from splits inner join numbered_samples using (sample_id) group by repeat, fold order by repeat, fold"
        )
        parts = []
        for repeat, fold, train, test in sides.fetchall():
            ensemble = trainer.fit(np.array(train)).ensemble if fold else final
            design = UNSEEN_GROUPS if fold else TEST_LABELS
            for rows, model, decision in self._answers(ensemble, final.name, samples, np.array(test)):
                parts.append(_rows(samples, rows, decision, model=model, design=design, repeat=repeat, fold=fold))
        parts += [*self._other_years(db, final, samples), *self._out_of_bag(samples)]
        out.write(PREDICTIONS, db.from_arrow(pa.concat_tables(parts)) if parts else [])
        out.entry.details["model"] = final.name

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select count(distinct sample_id) as samples_tested from predictions")

    def _out_of_bag(self, samples: "SampleSet") -> Iterator["pa.Table"]:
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
            yield _rows(samples, drawn.rows[was_out], decision, model=name, design=OUT_OF_BAG, repeat=1, fold=0)

    def _other_years(self, db: Database, final: Ensemble, samples: "SampleSet") -> Iterator["pa.Table"]:
        """The final models on their own groups, in years that they did not learn from."""
        years = dict(db.sql("select model, train_years from models").fetchall())
        is_new = {}
        for model, own_years in (years | {final.name: self.experiment.train_years}).items():
            is_own_year = np.isin(samples.years, own_years)
            taught_groups = samples.groups[samples.is_training & is_own_year]
            is_new[model] = np.isin(samples.groups, taught_groups) & ~is_own_year & ~samples.is_test_only
        wanted = np.flatnonzero(np.any(list(is_new.values()), axis=0))
        for rows, model, decision in self._answers(final, final.name, samples, wanted):
            own = is_new[model][rows]
            answers = Decision(*(values[own] for values in decision))
            yield _rows(samples, rows[own], answers, model=model, design=OTHER_YEARS, repeat=1, fold=0)

    def _answers(
        self, ensemble: Ensemble, name: str, samples: "SampleSet", tested: NDArray
    ) -> Iterator[tuple[NDArray, str, Decision]]:
        """The decision under `name`, and each member's own answer, partition by partition."""
        settings, samples = self.experiment.settings.decision, samples.with_only(ensemble.features)

        def ask(partition: Partition) -> list[tuple[NDArray, str, Decision]]:
            rows = tested[(samples.sensors[tested] == partition.sensor) & (samples.years[tested] == partition.year)]
            if not len(rows):
                return []
            centres = self.sibling(Landscape, partition).centres(ensemble)
            answers = ensemble.ask_each(samples.features[rows], settings, centres)
            named = {member.name: answer for member, answer in zip(ensemble.members, answers, strict=True)}
            return [(rows, *answer) for answer in (named | {name: ensemble.combine(answers, settings)}).items()]

        for answers in in_order(ask, self.experiment.sampled_partitions, self.study.threads):
            yield from answers


def _rows(samples: "SampleSet", rows: NDArray, decision: Decision, **constants: str | int) -> "pa.Table":
    import pyarrow as pa

    classes = pa.array(samples.class_names)
    return pa.table(
        {
            **{name: pa.repeat(value, len(rows)) for name, value in constants.items()},
            "sensor": pa.array(samples.sensors[rows], pa.string()),
            "year": samples.years[rows],
            "sample_id": pa.array(samples.ids[rows], pa.string()),
            "group_id": pa.array(samples.group_names[samples.groups[rows]], pa.string()),
            "reference": classes.take(samples.classes[rows]),
            "predicted": classes.take(decision.classes),
            "confidence": decision.confidence.astype(np.float64).round(6),
            "is_accepted": decision.rejection == ACCEPTED,
            "reason": pa.array([None, *REJECTIONS]).take(decision.rejection),
        }
    )
