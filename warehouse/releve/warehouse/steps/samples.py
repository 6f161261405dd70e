"""From labels to the cells or objects that train and test."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.sql import literal, query
from releve.warehouse.cells import ShapeCells
from releve.warehouse.features.states import NODATA_REASONS
from releve.warehouse.grid import reproject_points
from releve.warehouse.labels.candidates import Candidates
from releve.warehouse.labels.losses import MIXED, sampling_reasons
from releve.warehouse.region import off_grid
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.objects import Objects, objects_in_year
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.steps.units import Units
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.inputs import LABEL_PROBLEMS
from releve.warehouse.tables.learning import SAMPLES, UNIT_MATCHES

if TYPE_CHECKING:
    import pyarrow as pa


class Samples(FeatureReadingStep):
    """The labelled cells or objects that were observed, with a cap for each group, and what became of the rest."""

    name, table, version = "samples", SAMPLES, 2

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), self.sibling(Objects), *Units.used_by(self)]

    def inputs(self) -> Any:
        settings = self.experiment.settings
        return super().inputs(), settings.sampling, settings.classes, settings.objects, self.study.settings.seed

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        (sensor, year), settings = self.partition, self.experiment.settings
        db.register("labels", objects_in_year(db, self.study, self.partition))
        labels = db.sql("select object_id, class, st_aswkb(geometry) as wkb from labels order by 1").to_arrow_table()
        ids = labels["object_id"].to_numpy()
        candidates = Candidates(
            self.experiment, shapely.from_wkb(labels["wkb"]), labels["class"].to_numpy(), self.imagery(self.study.crs)
        )
        if units := Units.used_by(self):
            cells = claims = candidates.as_objects(units[0].stored())
            found = self.read([], shapes=candidates.shapes[cells.shape])
        else:
            cells, claims = candidates.as_pixels()
            found = self.read([], cells.row, cells.col)

        def of_cells(own: ShapeCells) -> dict[str, Any]:
            return {"object_id": ids[own.shape], "row": own.row, "col": own.col, "stands_for": np.array(own.stands_for)}

        losses = [None, *NODATA_REASONS, *(f"mask {name}" for name in self.experiment.plan.mask_reasons), MIXED]
        unusable = pa.array(losses).take(np.where(candidates.are_mixed(cells), len(losses) - 1, found.state))
        reasons, is_lost = sampling_reasons(settings), candidates.lost_at != ""
        tables: Mapping[str, dict[str, Any]] = {
            "claims": of_cells(claims) | {"is_smaller_than_cell": candidates.is_smaller_than_cell[claims.shape]},
            "candidates": of_cells(cells) | {"n_clear": found.n_clear, "unusable": unusable},
            "cell_less": {"object_id": ids[is_lost], "step": pa.array(candidates.lost_at[is_lost], pa.string())},
            "reasons": {"step": list(reasons), "reason": list(reasons.values()), "position": range(len(reasons))},
        }
        for name, columns in tables.items():
            db.register(name, pa.table(columns))
        parameters = {"seed": self.study.settings.seed, "max_per_group": settings.sampling.max_per_group}
        db.register("outcomes", db.sql(query("candidate_outcomes"), params=parameters))
        kept = db.sql("from outcomes where lost_at is null").to_arrow_table()
        shapes = candidates.shapes[np.searchsorted(ids, kept["object_id"].to_numpy())] if units else None
        sample_id = f"""concat_ws(' ', {literal(sensor)}, {year}, object_id, "row", col) as sample_id"""
        out.write(SAMPLES, db.from_arrow(self._placed(kept, shapes)).project(f"*, {sample_id}"))
        out.write(LABEL_PROBLEMS, db.sql(query("sampling_losses")))
        if units and settings.objects.are_delineated and (is_drawn := ~np.isnan(candidates.overlap)).any():
            matches = {"object_id": ids, "overlap": candidates.overlap, "box_overlap": candidates.box_overlap}
            out.write(UNIT_MATCHES, db.from_arrow(pa.table(matches).filter(is_drawn)))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(
            db,
            "select count(distinct class) as classes, count(distinct group_id) as groups, "
            "(select count(*) from label_problems where is_left_out) as labels_left_out from samples",
        )

    def _placed(self, samples: "pa.Table", shapes: NDArray | None) -> "pa.Table":
        """With x, y and geometry: each object's shape, or else each cell's centre."""
        import pyarrow as pa

        grid, crs = self.experiment.grid, self.study.crs
        x, y = grid.centres(samples["row"].to_numpy(), samples["col"].to_numpy())
        drawn = reproject_points(shapely.points(x, y), grid.crs, crs) if shapes is None else off_grid(shapes, grid, crs)
        geometry = pa.array(shapely.to_wkb(drawn), pa.binary())
        return samples.append_column("x", [x]).append_column("y", [y]).append_column("geometry", geometry)
