"""From labels to the cells that train and test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.features.states import NODATA_REASONS
from releve.warehouse.grid import reproject_points
from releve.warehouse.labels.cells import LabelCells, cells_inside, cells_touched, concatenate
from releve.warehouse.labels.losses import sampling_reasons
from releve.warehouse.region import to_cell_units
from releve.warehouse.sensor import footprint
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.ground_truth import Objects
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.storage.output import Output
from releve.warehouse.tables import LABEL_PROBLEMS, SAMPLES

# Enough candidates that a polygon which is mostly under cloud still fills its cap.
_CANDIDATES_PER_SAMPLE = 25


class Samples(FeatureReadingStep):
    """The labelled cells that were observed, with a cap for each group, and what became of every other label."""

    name, table = "samples", SAMPLES

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), self.sibling(Objects)]

    def inputs(self) -> Any:
        return super().inputs(), self.experiment.settings.sampling, self.study.settings.seed

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        sensor, year = self.study.sensors[self.partition.sensor], self.partition.year
        settings, grid = self.experiment.settings, self.experiment.grid
        db.register(
            "labels", db.sql(query("objects_in_year"), params={"year": year, "first_day": sensor.first_day(year)})
        )
        labels = db.sql("select object_id, st_aswkb(geometry) as wkb from labels order by object_id").to_arrow_table()
        ids = labels["object_id"].to_numpy()
        shapes, lost_at = self._shapes_on_imagery(shapely.from_wkb(labels["wkb"]))
        cells, is_small = self._cells(shapes, lost_at)
        with self.features([]) as reader:
            found = reader.at(cells.row, cells.col)
        unusable = pa.array([None, *NODATA_REASONS, *(f"mask {name}" for name in settings.masks)])

        def table(of: LabelCells, **more: Any) -> pa.Table:
            return pa.table({"object_id": ids[of.shape], "row": of.row, "col": of.col, **more})

        claims = concatenate([cells, _contested(shapes, cells)])
        db.register("claims", table(claims, is_smaller_than_cell=is_small[claims.shape]))
        db.register(
            "candidates",
            table(cells, stands_for=cells.stands_for, n_clear=found.n_clear, unusable=unusable.take(found.state)),
        )
        parameters = {"seed": self.study.settings.seed, "max_per_group": settings.sampling.max_per_group}
        db.register("outcomes", db.sql(query("candidate_outcomes"), params=parameters))

        kept = db.sql("from outcomes where lost_at is null").to_arrow_table()
        x, y = grid.centres(kept["row"].to_numpy(), kept["col"].to_numpy())
        points = shapely.to_wkb(reproject_points(shapely.points(x, y), grid.crs, self.study.crs))
        for name, values in {
            "x": pa.array(x),
            "y": pa.array(y),
            "geometry": pa.array(points, pa.binary()),
        }.items():
            kept = kept.append_column(name, values)
        sample_id = f"""concat_ws(' ', '{sensor.name}', {year}, object_id, "row", col) as sample_id"""
        out.write(SAMPLES, db.from_arrow(kept).project(f"*, {sample_id}"))

        is_lost = lost_at != ""
        db.register(
            "cell_less",
            pa.table({"object_id": ids[is_lost], "step": pa.array(lost_at[is_lost], pa.string())}),
        )
        reasons = sampling_reasons(settings)
        db.register(
            "reasons",
            pa.table({"step": list(reasons), "reason": list(reasons.values()), "position": range(len(reasons))}),
        )
        out.write(LABEL_PROBLEMS, db.sql(query("sampling_losses")))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(
            db,
            "select count(distinct class) as classes, count(distinct group_id) as groups, "
            "(select count(*) from label_problems where is_left_out) as labels_left_out from samples",
        )

    def _shapes_on_imagery(self, shapes: NDArray) -> tuple[NDArray, NDArray]:
        """Shapes in cell units, shrunk and cut to the imagery, and the step at which each was lost, or ""."""
        grid, buffer = self.experiment.grid, self.experiment.settings.sampling.inward_buffer_m
        lost_at = np.full(len(shapes), "", object)
        is_polygon = shapely.get_dimensions(shapes) == 2
        if buffer:
            shapes[is_polygon] = shapely.buffer(shapes[is_polygon], -buffer)
            lost_at[shapely.is_empty(shapes)] = "inward_buffer"
        scenes = self.study.sensors[self.partition.sensor].scenes_by_year[self.partition.year].values()
        imagery = footprint(scenes, self.study.crs)
        shapely.prepare(imagery)
        is_cut = ~shapely.contains(imagery, shapes)
        shapes[is_cut] = shapely.intersection(shapes[is_cut], imagery)
        lost_at[(lost_at == "") & (shapely.is_empty(shapes) | (is_polygon & (shapely.area(shapes) == 0)))] = (
            "off_imagery"
        )
        shapes[lost_at != ""] = None
        return to_cell_units(reproject_points(shapes, self.study.crs, grid.crs), grid), lost_at

    def _cells(self, shapes: NDArray, lost_at: NDArray) -> tuple[LabelCells, NDArray[np.bool_]]:
        """The candidate cells, and which shapes are polygons that hold no centre. Adds to `lost_at`."""
        sampling = self.experiment.settings.sampling
        is_polygon = shapely.get_dimensions(shapes) == 2
        inside = cells_inside(_only(shapes, is_polygon), _CANDIDATES_PER_SAMPLE * sampling.max_per_group)
        pixels = np.bincount(inside.shape, inside.stands_for, len(shapes))
        is_small = is_polygon & (pixels == 0)
        if sampling.inward_buffer_m:
            lost_at[is_small] = "inward_buffer"
        if sampling.min_pixels > 1:
            lost_at[is_polygon & (pixels < sampling.min_pixels) & (lost_at == "")] = "min_pixels"
        touching = _only(shapes, ~is_polygon)
        touching[is_small] = shapely.point_on_surface(shapes[is_small])
        cells = concatenate([inside, cells_touched(touching)])
        is_kept = (lost_at == "")[cells.shape]
        return LabelCells(*(values[is_kept] for values in cells)), is_small


def _only(shapes: NDArray, is_wanted: NDArray[np.bool_]) -> NDArray:
    return np.where(is_wanted, shapes, np.array(None))


def _contested(shapes: NDArray, cells: LabelCells) -> LabelCells:
    """Other labels' cells inside the polygons that were thinned, which would otherwise miss their conflicts."""
    thinned = np.unique(cells.shape[cells.stands_for > 1])
    if not len(thinned):
        return concatenate([])
    polygon, other = shapely.STRtree(shapes).query(shapes[thinned], predicate="intersects")
    overlapping = other[(other != thinned[polygon]) & ~shapely.touches(shapes[thinned[polygon]], shapes[other])]
    near = np.flatnonzero(np.isin(cells.shape, overlapping))
    centres = shapely.STRtree(shapely.points(cells.col[near] + 0.5, cells.row[near] + 0.5))
    polygon, cell = centres.query(shapes[thinned], predicate="contains")
    return LabelCells(thinned[polygon], cells.row[near[cell]], cells.col[near[cell]], np.ones_like(cell))
