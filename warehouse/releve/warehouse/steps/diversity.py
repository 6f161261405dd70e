"""Diversity and relative abundance of the mapped classes."""

from collections.abc import Sequence
from typing import Any

from releve.sql import query
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.areas import ClassAreas
from releve.warehouse.steps.base import Database, PartitionedStep, Step, first_row
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.tallies import named_classes
from releve.warehouse.steps.zones import Zones
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.summaries import ABUNDANCE, ABUNDANCE_DIFFERENCES, DIVERSITY

MOST_PAIRED_ZONES = 50


class Diversity(PartitionedStep):
    """Richness, diversity and evenness of the classes in each zone, and how their shares differ between zones."""

    name, table = "diversity", DIVERSITY

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions if experiment.settings.summary.diversity else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(kind) for kind in (Map, ClassAreas, Zones)]

    def inputs(self) -> Any:
        return self.experiment.settings.summary.diversity, self.study.settings.parents

    def compute(self, db: Database, out: Output) -> None:
        settings, stored = self.experiment.settings.summary.diversity, self.sibling(Map).stored()
        assert settings is not None
        left_out = named_classes(settings.leave_out, stored, self.experiment, "diversity.leave_out")
        if not (classes := sorted(set(stored.classes) - left_out)):
            raise StudyError(
                f"summary.diversity.leave_out under {self.experiment.section} leaves no class. Shorten it."
            )
        db.register("abundance", db.sql(query("abundance"), params={"classes": classes}).to_arrow_table())
        db.execute("create temp view communities as select zone, class, area_m2 as n from abundance")
        out.write(DIVERSITY, db.sql(query("diversity")))
        out.write(ABUNDANCE, db.table("abundance"))
        n_drawn = first_row(db, "select count(distinct zone) - 1 as n from abundance semi join zones using (zone)")["n"]
        in_pairs = n_drawn <= MOST_PAIRED_ZONES
        out.write(ABUNDANCE_DIFFERENCES, db.sql(query("abundance_differences"), params={"in_pairs": in_pairs}))
        if not in_pairs:
            out.entry.notes.append(
                f"There are {n_drawn:,} zones, too many to pair, so abundance_differences sets each against the whole "
                "area. To compare any two, join the table abundance to itself."
            )

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select richness, shannon_bits, pielou from diversity where zone = 'all'")
