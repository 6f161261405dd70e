"""Areas by zone, and their change between years."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.ground import polygon_area_m2
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Check, Database, PartitionedStep, Step, first_row, register_parents
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.tallies import TallyStep
from releve.warehouse.steps.zones import Zones
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.maps import (
    AREA_CHANGE,
    CLASS_AREAS,
    CLASS_SHARES,
    MERGED_AREA_CHANGE,
    TRANSITIONS,
    UNCLASSIFIED_AREAS,
)
from releve.warehouse.zones import WHOLE_AREA, ZoneReader

if TYPE_CHECKING:
    import pyarrow as pa


class ClassAreas(TallyStep, PartitionedStep):
    """True ground area of each class and status, for the study area and each zone."""

    name, table = "class_areas", CLASS_AREAS
    check = Check("areas_add_up", "Classified, rejected, masked and nodata ground add up to each zone's polygon.")

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Map), self.sibling(Zones)]

    def compute(self, db: Database, out: Output) -> None:
        db.register("tile_counts", self.tally(db, {"outcome": self.sibling(Map).stored()}))
        db.register("outcome_areas", db.sql(query("outcome_areas")).to_arrow_table())
        out.write(CLASS_AREAS, db.sql(query("class_areas")))
        out.write(UNCLASSIFIED_AREAS, db.sql("from outcome_areas where status != 'classified'"))
        commonest = first_row(
            db,
            "select bool_or(status = 'classified') as has_any, arg_max(reason, area_m2) as reason from outcome_areas",
        )
        if commonest["has_any"] is False:
            out.entry.notes.append(
                f"In {self.experiment.name}, no ground of {self.partition} has a class. The commonest reason is "
                f"{commonest['reason']}. Check the windows and masks, or leave the year out of map_years."
            )
        if self.experiment.settings.unit == "object":
            db.register("class_areas", db.sql(query("class_areas")))
            db.register("object_counts", self._count_objects(db))
            out.write(CLASS_SHARES, db.sql(query("class_shares")))

    def _count_objects(self, db: Database) -> "pa.Table":
        """An object is in the zones that hold its central cell."""
        import pyarrow as pa

        objects = db.sql('select "row", col, class from object_map where class is not null').to_arrow_table()
        coded = objects["class"].combine_chunks().dictionary_encode()
        classes, counts = coded.indices.to_numpy(), [{"zone": "", "class": "", "n_objects": 0}]
        with closing(ZoneReader(self.study, self.experiment.grid, self.polygons(db))) as zones:
            for zone, held in zones.holding(objects["row"].to_numpy(), objects["col"].to_numpy()):
                codes, sizes = np.unique(classes[held], return_counts=True)
                names = coded.dictionary.take(codes).to_pylist()
                counts += [{"zone": zone, "class": name, "n_objects": n} for name, n in zip(names, sizes, strict=True)]
        # The first row only gives the columns their types.
        return pa.Table.from_pylist(counts).slice(1)

    def problems(self, db: Database) -> list[str]:
        import pyarrow as pa

        area, grid = self.experiment.area.shape, self.experiment.grid
        shapes = {WHOLE_AREA: area} | {
            name: area.intersection(shapely.make_valid(zone)) for name, zone in self.polygons(db).items()
        }
        expected = []
        for name, shape in shapes.items():
            true_area = polygon_area_m2(shape, grid.crs)
            cells = shape.area / (grid.cell_width * grid.cell_height)
            # A cell that an edge runs through counts wholly or not at all.
            edge_cells = shape.length / min(grid.cell_width, grid.cell_height) + 2 * shapely.get_num_geometries(shape)
            margin = true_area * (1e-4 + edge_cells / 2 / cells) if cells else 0.0
            n_cells = self.sibling(Map).entry.details["n_cells"] if name == WHOLE_AREA else None
            expected.append({"zone": name, "area_m2": true_area, "margin_m2": margin, "n_cells": n_cells})
        db.register("expected", pa.Table.from_pylist(expected))
        return [problem for (problem,) in db.sql(query("area_gaps")).fetchall()]

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        rows = db.execute(
            "select status, sum(area_m2) / 1e4 from class_areas where zone = ? group by status", [WHOLE_AREA]
        )
        return {f"{status}_ha": hectares for status, hectares in rows.fetchall()}


class ChangeStep(Step):
    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and experiment.compared_partitions else []


class Transitions(TallyStep, ChangeStep):
    """What each class became, between consecutive mapped years and from the first to the last."""

    name, table = "transitions", TRANSITIONS

    def needs(self) -> Sequence[Step]:
        return [
            self.sibling(Zones),
            *(self.sibling(kind, own) for own in self.experiment.change_series for kind in (Map, ClassAreas)),
        ]

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        tables = []
        for earlier, later in self.experiment.compared_partitions:
            maps = {
                "outcome_from": self.sibling(Map, earlier).stored(),
                "outcome_to": self.sibling(Map, later).stored(),
            }
            counts = self.tally(db, maps)
            for end, partition in (("from", earlier), ("to", later)):
                for name, value in partition._asdict().items():
                    counts = counts.append_column(f"{name}_{end}", pa.repeat(value, counts.num_rows))
            tables.append(counts)
        db.register("tile_counts", pa.concat_tables(tables))
        out.write(TRANSITIONS, db.sql(query("transitions")))


class AreaChange(ChangeStep):
    """Each class's gain or loss, on ground that was observed in both years."""

    name, table = "area_change", AREA_CHANGE

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Transitions)]

    def inputs(self) -> Any:
        return self.study.settings.parents

    def compute(self, db: Database, out: Output) -> None:
        register_parents(db, {})
        out.write(AREA_CHANGE, db.sql(query("area_change")))
        if parents := self.study.settings.parents:
            register_parents(db, parents)
            out.write(MERGED_AREA_CHANGE, db.sql(query("area_change")))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select count(distinct (year_from, year_to)) as pairs_of_years from area_change")
