"""Field surveys: each plot's phase of development, and the habitat indicators of each zone."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import shapely

from releve.sql import query
from releve.warehouse.cells import central_cells
from releve.warehouse.experiment import Experiment
from releve.warehouse.region import on_grid, values_at
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.areas import ClassAreas
from releve.warehouse.steps.base import Database, PartitionedStep, Step, first_row
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.tallies import TallyStep
from releve.warehouse.steps.zones import Zones
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.survey import HABITAT_INDICATORS, PLOT_PHASES
from releve.warehouse.zones import ZoneReader

if TYPE_CHECKING:
    import pyarrow as pa


class PlotPhases(Step):
    """Each surveyed plot's phase of development in each year, and the covers that it rests on."""

    name, table, is_per_experiment = "plot_phases", PLOT_PHASES, False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study)] if any(source.survey for source in study.settings.labels) else []

    def inputs(self) -> Any:
        return self.sibling(Objects).inputs()

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        plots = self.study.labels.plots
        assert plots is not None
        out.write(PLOT_PHASES, db.from_arrow(pa.Table.from_pandas(plots.to_wkb())))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select count(distinct plot) as plots, count(distinct phase) as phases from plot_phases")


class HabitatIndicators(TallyStep, PartitionedStep):
    """Extent, invasive cover, regeneration and suitability of each phase of development, zone by zone."""

    name, table = "habitat_indicators", HABITAT_INDICATORS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions if PlotPhases.instances(experiment.study, None) else []

    def needs(self) -> Sequence[Step]:
        return [self.sibling(kind) for kind in (PlotPhases, Zones, Map, ClassAreas)]

    def inputs(self) -> Any:
        settings = self.study.settings
        phases = [list(source.survey.regeneration.items()) for source in settings.labels if source.survey]
        return super().inputs(), phases, settings.codes

    def compute(self, db: Database, out: Output) -> None:
        db.register("phases", self._phases())
        db.register("zone_plots", self._plots_by_zone(db))
        out.write(HABITAT_INDICATORS, db.sql(query("survey_indicators")))

    def _phases(self) -> "pa.Table":
        import pyarrow as pa

        from releve.warehouse.labels.classes import class_names, label_key

        settings = self.study.settings
        mapped = self.sibling(Map).stored().classes
        classes = class_names(mapped, settings.legend)
        degrees: dict[str, float] = {}
        for source in settings.labels:
            degrees |= source.survey.regeneration if source.survey else {}
        rows = []
        for position, (phase, degree) in enumerate(degrees.items(), 1):
            name = classes.get(label_key(phase), phase)
            rows.append(
                {
                    "position": position,
                    "phase": phase,
                    "regeneration": degree,
                    "class": name,
                    "is_mapped": name in mapped,
                }
            )
        return pa.Table.from_pylist(rows)

    def _plots_by_zone(self, db: Database) -> "pa.Table":
        """The year's plots, once for each zone that holds their central cell within the study area."""
        import pyarrow as pa

        plots = db.execute(
            "select * exclude (geometry), st_aswkb(geometry) as shape from plot_phases where year = ?",
            [self.partition.year],
        ).to_arrow_table()
        grid, area = self.experiment.grid, self.experiment.area
        found = central_cells(on_grid(shapely.from_wkb(plots["shape"].to_numpy()), self.study.crs, grid))
        found = found.where(values_at(area.covers, found.row, found.col))
        names: list[str] = []
        positions: list[int] = []
        with closing(ZoneReader(self.study, grid, self.polygons(db))) as zones:
            for zone, held in zones.holding(found.row, found.col):
                names += [zone] * len(held)
                positions += found.shape[held].tolist()
        return plots.take(pa.array(positions, pa.int64())).append_column("zone", pa.array(names, pa.string()))
