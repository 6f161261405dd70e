"""How much of a map lies where its model applies, and what keeping less of it would gain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.ground import cell_areas_m2
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.accuracy import Accuracy
from releve.warehouse.steps.base import Database, PartitionedStep, Step, first_row
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.predictions import Predictions
from releve.warehouse.storage.maps import StoredMap, outcome_table
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.coverage import ACCURACY_BY_COVERAGE, INAPPLICABLE_AREAS, MOST_SHARE_OUTSIDE

if TYPE_CHECKING:
    import pyarrow as pa

_MEASURES = ("confidence", "dissimilarity")
_LEVELS = 256


class Coverage(PartitionedStep):
    """The ground outside the area of applicability, and accuracy against the share of the map that is kept."""

    name, table = "inapplicable_areas", INAPPLICABLE_AREAS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions if experiment.settings.decision.applicability != "off" else []

    def needs(self) -> Sequence[Step]:
        return [*map(self.sibling, (Map, Predictions, Accuracy))]

    def compute(self, db: Database, out: Output) -> None:
        stored = self.sibling(Map).stored()
        db.register("layer_counts", self._count(stored))
        db.register("outcomes", outcome_table(stored.outcomes))
        out.write(INAPPLICABLE_AREAS, db.sql(query("inapplicable_areas")))
        outside = first_row(
            db,
            "select sum(area_m2 * (hundredths > 100)::int) / sum(area_m2) as share from layer_counts where "
            "measure = 'dissimilarity'",
        )
        if (share := outside["share"] or 0) > MOST_SHARE_OUTSIDE:
            out.entry.notes.append(
                f"In {self.experiment.name}, {share:.0%} of the map of {self.partition} is unlike any training sample. "
                "Its classes there, and any change to or from that year, cannot be trusted. Add labels of that ground "
                "or year. If the labels hold in that year too, list it as year under [[labels]]."
            )
        db.execute(
            "create temp view judged as from predictions "
            "semi join (from accuracy where is_final) using (model, design) where repeat = 1"
        )
        if db.sql("from judged limit 1").fetchall():
            out.write(ACCURACY_BY_COVERAGE, db.sql(query("accuracy_by_coverage")))

    def _count(self, stored: StoredMap) -> "pa.Table":
        """Cells and area for each measure, outcome and hundredth."""
        import pyarrow as pa

        shape = len(stored.outcomes), _LEVELS

        def count(window: Window) -> NDArray:
            outcomes, areas = stored.read(window), cell_areas_m2(stored.grid, window)
            counts = np.zeros((2, len(_MEASURES), shape[0] * shape[1]))
            for position, measure in enumerate(_MEASURES):
                values = stored.read_layer(measure, window)
                is_asked = ~np.isnan(values)
                codes = outcomes[is_asked].astype(np.intp) * _LEVELS + values[is_asked].astype(np.intp)
                counts[:, position] = [np.bincount(codes, own, counts.shape[2]) for own in (None, areas[is_asked])]
            return counts

        cells, areas = sum(in_order(count, stored.windows, self.study.threads), np.zeros((2, 2, shape[0] * shape[1])))
        measure, codes = np.nonzero(cells)
        outcome, hundredths = np.divmod(codes, _LEVELS)
        sizes = {"n_cells": cells[measure, codes], "area_m2": areas[measure, codes]}
        return pa.table(
            {"measure": pa.array(_MEASURES).take(measure), "outcome": outcome, "hundredths": hundredths, **sizes}
        )
