"""What people bring besides imagery: labels, layers and zones. All experiments share them."""

from collections.abc import Sequence
from typing import Any

import shapely

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.ground import polygon_area_m2
from releve.warehouse.reference.rounds import IS_CORRECTION, typed_corrections
from releve.warehouse.sensor import footprint, frames
from releve.warehouse.settings.layers import PolygonZoneSettings
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.inputs import FOLDS, LABEL_PROBLEMS, LAYERS, OBJECTS, ZONES
from releve.warehouse.zones import WHOLE_AREA, polygon_zones


class Objects(Step):
    """The labels as one table of shapes, each with its class and group, and each group's fold."""

    name, table, version, is_per_experiment = "objects", OBJECTS, 2, False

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


class Layers(Step):
    """The files behind each layer. Layers are read from them onto an experiment's grid as they are needed."""

    name, table, is_per_experiment = "layers", LAYERS, False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study)] if study.settings.layers else []

    def inputs(self) -> Any:
        return self.study.settings.layers, self.study.layer_files

    def compute(self, db: Database, out: Output) -> None:
        rows = [
            {
                "layer": name,
                "kind": self.study.settings.layers[name].kind,
                "path": band.path,
                "digest": band.digest,
                "crs": band.frame.crs,
            }
            for name, bands in self.study.layer_files.items()
            for band in bands
        ]
        out.write(LAYERS, rows)


class Zones(Step):
    """The study area, and the polygons by which areas are summed."""

    name, table, is_per_experiment = "zones", ZONES, False

    def inputs(self) -> Any:
        study, area = self.study, self.study.settings.area
        drawn = {key: zone for key, zone in study.settings.zones.items() if isinstance(zone, PolygonZoneSettings)}
        whole = (area, study.digests([area])) if area else frames(study.scenes)
        return drawn, study.digests(drawn.values()), whole, study.crs

    def compute(self, db: Database, out: Output) -> None:
        crs = self.study.crs
        zones = {
            WHOLE_AREA: self.study.boundary(crs) or footprint(self.study.scenes, crs),
            **polygon_zones(self.study),
        }
        out.write(
            ZONES,
            [
                {"zone": name, "area_m2": polygon_area_m2(shape, crs), "geometry": shapely.to_wkb(shape)}
                for name, shape in zones.items()
            ],
        )
