"""The objects that an experiment maps."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.cells import central_cells
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.region import Region, on_grid
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.learning import UNITS

if TYPE_CHECKING:
    from releve.warehouse.units.unit_file import UnitFile

LEFT_OUT = ("duplicate", "outside_study_area")


class Units(FeatureReadingStep):
    """The objects to classify: your polygons, or crowns or superpixels that are delineated."""

    name, table = "units", UNITS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.sampled_partitions if experiment.units_owner is experiment else []

    @classmethod
    def used_by(cls, step: Step) -> list["Units"]:
        """None in an experiment on pixels."""
        owner = step.experiment.units_owner
        return [cls(step.study, owner, step.partition)] if owner else []

    def needs(self) -> Sequence[Step]:
        return super().needs() if self.experiment.settings.objects.are_delineated else []

    def inputs(self) -> Any:
        experiment, objects = self.experiment, self.experiment.settings.objects
        if objects.are_delineated:
            return super().inputs(), objects.crowns, objects.superpixels, experiment.area_digest, self.study.crs
        files = experiment.polygon_files
        return files, self.study.digests(files), experiment.area_digest, self.study.crs

    def stored(self) -> "UnitFile":
        from releve.warehouse.units.unit_file import UnitFile

        return UnitFile(self.study.root, self.entry, self.study.crs, self.experiment.grid)

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        area, windows = self.experiment.area.in_cells, []
        shapely.prepare(area)

        def stored(shapes: NDArray, columns: dict[str, Any]) -> Any:
            polygons = on_grid(shapes, self.study.crs, self.experiment.grid)
            left, top, right, bottom = np.floor(shapely.total_bounds(polygons)).astype(int).tolist()
            windows.append(Window(top, left, bottom - top + 1, right - left + 1))
            centres = central_cells(polygons)
            reason = np.select([columns.pop("is_repeat", False), ~shapely.intersects(area, polygons)], [1, 2])
            return db.from_arrow(
                pa.table(
                    {
                        "attributes": pa.nulls(len(shapes), pa.string()),
                        **columns,
                        "row": centres.row,
                        "col": centres.col,
                        "area_m2": shapely.area(shapes),
                        "left_out": pa.array([None, *LEFT_OUT]).take(reason),
                        "geometry": pa.array(shapely.to_wkb(shapes), pa.binary()),
                    }
                )
            )

        out.write_in_parts(UNITS, (stored(*part) for part in self._parts()))
        out.entry.details["windows"] = windows

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return first_row(db, "select median(area_m2) as median_area_m2, count(left_out) as left_out from units")

    def _parts(self) -> Iterator[tuple[NDArray, dict[str, Any]]]:
        experiment = self.experiment
        if not experiment.settings.objects.are_delineated:
            from releve.warehouse.units.drawn import drawn_units

            yield from drawn_units(experiment)
            return
        from releve.warehouse.units.delineated import delineated_units

        with self.features(experiment.plan.delineated_from) as reader:
            yield from delineated_units(experiment, Region(self.imagery(experiment.grid.crs), experiment.grid), reader)
