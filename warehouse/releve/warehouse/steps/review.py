"""Which labels and places deserve a second look."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from releve.sql import literal, query
from releve.warehouse.experiment import Experiment
from releve.warehouse.reference.ground import cell_shapes, meets_any, shapes_of
from releve.warehouse.reference.samples import Sample
from releve.warehouse.reference.uncertain_places import judged_cells, spread_out, square_side
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.predictions import OUT_OF_BAG, TEST_LABELS, UNSEEN_GROUPS, Predictions
from releve.warehouse.steps.samples import Samples
from releve.warehouse.storage.maps import outcome_table
from releve.warehouse.storage.output import Output
from releve.warehouse.storage.views import empty_query
from releve.warehouse.study import Study
from releve.warehouse.tables.maps import OBJECT_MAP
from releve.warehouse.tables.validation import REVIEW_QUEUE, SUSPECT_LABELS, UNAMBIGUITY, UNCERTAIN_PLACES


class SuspectLabels(Step):
    """Labels that deserve a second look, and the distribution of confidence among right and wrong predictions."""

    name, table = "suspect_labels", SUSPECT_LABELS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and not experiment.base else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Predictions), self.sibling(Objects), *Samples.instances(self.study, self.experiment)]

    def inputs(self) -> Any:
        return self.experiment.settings.analysis.review_confidence

    def compute(self, db: Database, out: Output) -> None:
        own = f"from predictions where model = {literal(self.sibling(Predictions).entry.details['model'])}"
        design = OUT_OF_BAG if db.sql(f"{own} and design = '{OUT_OF_BAG}' limit 1").fetchall() else UNSEEN_GROUPS
        db.execute(f"create temp view judged as {own} and repeat = 1 and design in ('{design}', '{TEST_LABELS}')")
        out.write(UNAMBIGUITY, db.sql(query("unambiguity")))
        out.write(SUSPECT_LABELS, db.sql(query("suspect_labels"), params={"min_confidence": self.inputs()}))


class UncertainPlaces(PartitionedStep):
    """Where the map is least sure, spread over it, and away from samples, test labels and places to interpret."""

    name, table = "uncertain_places", UNCERTAIN_PLACES

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return [] if experiment.base else experiment.mapped_partitions

    def needs(self) -> Sequence[Step]:
        return [self.sibling(kind) for kind in (Map, Samples, Objects)]

    def inputs(self) -> Any:
        return [own.record_digest() for own in Sample.of(self.study)]

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        grid, crs, step = self.experiment.grid, self.study.crs, self.sibling(Map)
        stored, n_cells = step.stored(), step.entry.details["n_cells"]
        if has_objects := OBJECT_MAP.name in step.entry.files:
            judged = "select *, dissimilarity > 1 as is_dissimilar, st_aswkb(geometry) as wkb from object_map"
        else:
            db.register("cells", pa.table(judged_cells(stored, n_cells, self.study.threads)))
            db.register("outcomes", outcome_table(stored.outcomes))
            judged = "select *, null as wkb from cells inner join outcomes using (outcome)"
        db.execute(f"create temp view judged as {judged}")
        places = db.sql(query("doubtful_places"), params={"side": square_side(n_cells)}).to_arrow_table()
        rows, cols, doubt = (places[name].to_numpy() for name in ("row", "col", "doubt"))
        shapes = shapely.from_wkb(places["wkb"]) if has_objects else cell_shapes(grid, rows, cols, crs)
        taken = [shapes_of(db, source) for source in ("samples", "objects where is_test_only")]
        # Their centres, so that cells which merely touch them stay.
        taken += [shapely.centroid(own.shapes(crs)) for own in Sample.of(self.study)]
        chosen = spread_out(rows, cols, doubt * ~meets_any(shapes, np.concatenate(taken)), n_cells)
        x, y = grid.centres(rows[chosen], cols[chosen])
        columns = {name: places[name].take(chosen) for name in ("predicted", "confidence", "reason")}
        columns |= {"rank": np.arange(len(chosen)) + 1, "x": x, "y": y}
        columns["geometry"] = pa.array(shapely.to_wkb(shapes[chosen]), pa.binary())
        out.write(UNCERTAIN_PLACES, db.from_arrow(pa.table(columns)))


class ReviewQueue(Step):
    """Where to look next: suspect labels and each map's uncertain places, taken in turn."""

    name, table = "review_queue", REVIEW_QUEUE

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if SuspectLabels.instances(study, experiment) else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(SuspectLabels), *UncertainPlaces.instances(self.study, self.experiment)]

    def compute(self, db: Database, out: Output) -> None:
        db.execute(f"create temp view if not exists uncertain_places as {empty_query(UNCERTAIN_PLACES)}")
        out.write(REVIEW_QUEUE, db.sql(query("review_queue")))
