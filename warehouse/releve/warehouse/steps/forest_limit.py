"""The upper limit of the forest, and how it moves."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from releve.sql import query
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.ground import cell_areas_m2
from releve.warehouse.imagery.layers import LayerReader, LayerVariable
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.settings.summary import ForestLimitSettings
from releve.warehouse.steps.base import Database, PartitionedStep, Step, first_row
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.tallies import TallyStep, named_classes
from releve.warehouse.steps.zones import Zones
from releve.warehouse.storage.maps import StoredMap
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.summaries import FOREST_LIMIT_SHIFTS, FOREST_LIMITS
from releve.warehouse.zones import ZoneReader

if TYPE_CHECKING:
    import pyarrow as pa

LOWEST_GROUND_M, HIGHEST_GROUND_M = -500, 9_000


class LimitStep(TallyStep):
    """A step that finds the forest limit in some maps, on the ground that all of them classify."""

    @property
    def settings(self) -> ForestLimitSettings:
        assert self.experiment.settings.summary.forest_limit is not None
        return self.experiment.settings.summary.forest_limit

    @property
    def layer(self) -> str | None:
        layers, named = self.study.settings.elevation_layers, self.settings.layer
        if named not in layers if named else len(layers) > 1:
            raise StudyError(
                f"summary.forest_limit under {self.experiment.section} needs layer to name one of the layers with "
                f'kind = "elevation", which are: {listing(layers) or "none"}.'
            )
        return named or next(iter(layers), None)

    def inputs(self) -> Any:
        files = self.study.layer_files[self.layer] if self.layer else None
        return super().inputs(), self.settings, files, self.study.settings.parents

    def limits(self, db: Database, partitions: Sequence[Partition]) -> "pa.Table":
        import pyarrow as pa

        assert self.layer is not None
        maps: dict[int, StoredMap] = {own.year: self.sibling(Map, own).stored() for own in partitions}
        first = maps[partitions[0].year]
        forest = named_classes(self.settings.classes, first, self.experiment, "forest_limit.classes")
        # The last outcome is ground outside the study area.
        is_classified = np.array([outcome.status == "classified" for outcome in first.outcomes] + [False])
        is_forest = np.array([outcome.name in forest for outcome in first.outcomes] + [False])

        def count(window: Window) -> list["pa.Table"]:
            outcomes = {year: own.read(window) for year, own in maps.items()}
            elevations = self._checked(layers.read(window)["elevation"])
            is_used = np.logical_and.reduce([np.isfinite(elevations), *map(is_classified.take, outcomes.values())])
            areas, tables = cell_areas_m2(first.grid, window), []
            for zone, part, inside in zones.in_window(window):
                cells = is_used[part] if inside is None else is_used[part] & inside
                if cells.any():
                    tables += [
                        _by_level(year, zone, elevations[part][cells], is_forest[own[part][cells]], areas[part][cells])
                        for year, own in outcomes.items()
                    ]
            return tables

        # In a band of elevation, the limit could only be an edge of the band.
        zones = ZoneReader(self.study, first.grid, self.polygons(db), without=self.study.settings.elevation_zones)
        layers = LayerReader(self.study, first.grid, {"elevation": LayerVariable(self.layer)})
        db.execute(
            "create or replace temp table tile_levels (year integer, zone varchar, level_m bigint, n_cells bigint, "
            "n_forest bigint, area_m2 double, forest_area_m2 double)"
        )
        with closing(zones), closing(layers):
            for tables in in_order(count, first.windows, self.study.threads):
                if tables:
                    db.from_arrow(pa.concat_tables(tables)).insert_into("tile_levels")
        parameters = self.settings.model_dump(include={"share_pct", "percentile"})
        parameters["reach"] = self.settings.smoothing_m // 2
        return db.sql(query("forest_limits"), params=parameters).to_arrow_table()

    def _checked(self, elevations: np.ndarray) -> np.ndarray:
        if (odd := elevations[(elevations < LOWEST_GROUND_M) | (elevations > HIGHEST_GROUND_M)]).size:
            raise StudyError(
                f"The layer {self.layer} gives an elevation of {odd[0]:,.0f} m. Give it in metres, and if the file has "
                f"a fill value that it does not declare, set nodata under [layers.{self.layer}] in study.toml."
            )
        return elevations


def _by_level(year: int, zone: str, elevations: np.ndarray, is_forest: np.ndarray, areas: np.ndarray) -> "pa.Table":
    """Rows of `tile_levels`, in the order of its columns."""
    import pyarrow as pa

    levels = np.floor(elevations).astype(np.int64)
    above = levels - levels.min()
    sums = [np.bincount(above, weights) for weights in (None, is_forest, areas, areas * is_forest)]
    found = np.flatnonzero(sums[0])
    keys = [pa.repeat(year, len(found)), pa.repeat(zone, len(found)), found + levels.min()]
    return pa.table({str(n): column for n, column in enumerate([*keys, *(own[found] for own in sums)])})


class ForestLimits(LimitStep, PartitionedStep):
    """The elevation up to which the forest reaches, in each zone."""

    name, table = "forest_limits", FOREST_LIMITS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions if experiment.settings.summary.forest_limit else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Map), self.sibling(Zones)]

    def compute(self, db: Database, out: Output) -> None:
        out.write(FOREST_LIMITS, db.from_arrow(self.limits(db, [self.partition])) if self.layer else [])
        if not self.layer:
            out.entry.notes.append(
                "The forest limit is skipped, since the study has no elevation layer. Add a terrain model to "
                'study.toml as [layers.elevation], with its path and kind = "elevation".'
            )

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select limit_m, high_m from forest_limits where zone = 'all'")


class ForestLimitShifts(LimitStep):
    """How far the forest limit moved, between consecutive mapped years and from the first to the last."""

    name, table = "forest_limit_shifts", FOREST_LIMIT_SHIFTS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        is_wanted = experiment and experiment.settings.summary.forest_limit and experiment.compared_partitions
        return [cls(study, experiment)] if is_wanted else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(Zones), *(self.sibling(Map, own) for own in self.experiment.change_series)]

    def compute(self, db: Database, out: Output) -> None:
        rows = []
        for earlier, later in self.experiment.compared_partitions if self.layer else ():
            limits, sensors = self.limits(db, [earlier, later]), {own.year: own.sensor for own in (earlier, later)}
            db.register("limits", limits.append_column("sensor", [[sensors[y] for y in limits["year"].to_pylist()]]))
            rows += db.sql(query("forest_limit_shifts")).to_arrow_table().to_pylist()
        out.write(FOREST_LIMIT_SHIFTS, rows)
