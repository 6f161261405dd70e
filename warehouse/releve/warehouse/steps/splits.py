"""Which samples train and which test."""

from collections.abc import Sequence
from typing import Any

from releve.sql import query
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.labels.losses import NO_YEAR, sampling_reasons
from releve.warehouse.steps.base import Check, Database, Step, first_row
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.samples import Samples
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.inputs import LABEL_PROBLEMS
from releve.warehouse.tables.learning import SPLITS


class Splits(Step):
    """Each sample's side in each fold. A group keeps its side in all years, and a buffer parts the sides."""

    name, table = "splits", SPLITS
    check = Check(
        "no_group_on_both_sides", "No group or cell is on both sides of a fold, and nothing trains in a buffer."
    )

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Objects), *Samples.instances(self.study, self.experiment)]

    def inputs(self) -> Any:
        given, radius = self.study.settings.validation.buffer_m, self.experiment.settings.cleaning.smoothing_radius
        return self.experiment.train_years, given, max(radius, 1) if given is None else None

    def compute(self, db: Database, out: Output) -> None:
        from releve.warehouse.buffers import write_buffered_splits
        from releve.warehouse.modelling.samples import create_training_samples

        create_training_samples(db, self.experiment)
        reason = sampling_reasons(self.experiment.settings)[NO_YEAR]
        db.register("unsampled", db.sql(query("unsampled_labels"), params={"step": NO_YEAR, "reason": reason}))
        used = self.experiment.settings.classes
        groups = {name: n for name, n in db.sql(query("training_groups")).fetchall() if not used or name in used}
        if sum(count > 0 for count in groups.values()) < 2:
            raise self._too_few_classes(db, [name for name, count in groups.items() if count])
        db.execute(f"create temp table unbuffered as {query('splits')}")
        write_buffered_splits(db, out, self.experiment)
        out.write(LABEL_PROBLEMS, db.table("unsampled"))
        for count, note in (
            (0, "have no training sample, so they are not in the map. See label_problems"),
            (1, "have a single group, so they are trained on and not validated"),
        ):
            if names := [name for name, own in groups.items() if own == count]:
                out.entry.notes.append(f"In {self.experiment.name}, these classes {note}: {listing(names)}.")
        if outvoted := first_row(db, "select count(*) as n from label_problems where step = 'outvoted'")["n"]:
            out.entry.notes.append(
                f"In {self.experiment.name}, {outvoted:,} labels lie on cells that have another class on as many or "
                "more dates of the year, and are left out there: a year has one map. To keep one survey, set dates "
                "under [[labels]]."
            )

    def problems(self, db: Database) -> list[str]:
        from releve.warehouse.buffers import buffer_breaches

        leaks = [problem for (problem,) in db.sql(query("leaks")).limit(100).fetchall()]
        return leaks or buffer_breaches(db, self.experiment)

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(
            db,
            "select count(distinct (repeat, fold)) as folds, count(distinct group_id) as groups from splits",
        )

    def _too_few_classes(self, db: Database, classes: list[str]) -> StudyError:
        lost = db.sql(
            "select count(distinct object_id) as n, min(reason) "
            "from (from label_problems union all by name from unsampled) "
            "where is_left_out group by step order by n desc"
        )
        reasons = "".join(f"\n  {count:,} labels: {reason}" for count, reason in lost.fetchall())
        found = f"one class, {classes[0]}," if classes else "no class"
        return StudyError(
            f"{self.experiment.section} has training samples of {found} in "
            f"{listing(self.experiment.train_years)}, and a map needs two or more. Check the labels' years, "
            f"train_years, the masks and the windows.{' Left out:' * bool(reasons)}{reasons}"
        )
