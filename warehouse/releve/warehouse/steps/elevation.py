"""The areas of the classes in bands of elevation."""

from collections.abc import Sequence
from typing import Any

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.areas import ClassAreas
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.steps.zones import Zones
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.summaries import ELEVATION_AREAS


class ElevationAreas(PartitionedStep):
    """Area of each class in each band of elevation, with the bands' limits as numbers."""

    name, table = "elevation_areas", ELEVATION_AREAS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions if experiment.study.settings.elevation_zones else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(ClassAreas), self.sibling(Zones)]

    def inputs(self) -> Any:
        return list(self.study.settings.elevation_zones)

    def compute(self, db: Database, out: Output) -> None:
        out.write(ELEVATION_AREAS, db.sql(query("elevation_areas"), params={"bands": self.inputs()}))
