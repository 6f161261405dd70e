"""The labels that all experiments share."""

from typing import TYPE_CHECKING, Any

from releve.sql import query
from releve.warehouse.reference.rounds import IS_CORRECTION, typed_corrections
from releve.warehouse.sensor import Partition, frames
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.inputs import FOLDS, LABEL_PROBLEMS, OBJECTS

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


class Objects(Step):
    """The labels as one table of shapes, each with its class and group, and each group's fold."""

    name, table, version, is_per_experiment = "objects", OBJECTS, 3, False

    def inputs(self) -> Any:
        study, settings = self.study, self.study.settings
        imagery = frames(study.scenes), study.partitions, [sensor.grid for sensor in study.sensors.values()]
        return (
            settings.labels,
            study.digests(settings.labels),
            settings.codes,
            study.crs,
            imagery,
            settings.validation,
            settings.seed,
            # Default blocks hold whole patches.
            settings.patch_sizes_m,
            *typed_corrections(study),
        )

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        labels, validation = self.study.labels, self.study.settings.validation
        db.register("labels", labels.as_arrow())
        out.write(OBJECTS, db.table("labels"))
        # Corrections join groups that are there, and must not deal them anew.
        dealt = f"is_on_imagery and not is_test_only and not {IS_CORRECTION}"
        db.execute(f"create temp view group_classes as from labels where {dealt}")
        parameters = {
            "folds": validation.folds,
            "repeats": validation.repeats,
            "seed": self.study.settings.seed,
        }
        out.write(FOLDS, db.sql(query("folds"), params=parameters))
        unplaced = "null as experiment, null as sensor, null as year, null as n_cells, true as is_left_out"
        out.write(LABEL_PROBLEMS, db.from_arrow(pa.Table.from_pandas(labels.dropped)).project(f"*, {unplaced}"))
        out.entry.notes += labels.notes

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select count(distinct class) as classes, count(distinct group_id) as groups from objects")


def objects_in_year(db: Database, study: Study, partition: Partition) -> "DuckDBPyRelation":
    """The rows of `objects` that hold in this sensor's year."""
    first_day = study.sensors[partition.sensor].first_day(partition.year)
    return db.sql(query("objects_in_year"), params={"year": partition.year, "first_day": first_day})
