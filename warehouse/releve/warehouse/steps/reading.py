"""Reading a partition's images, as far as the stored choices that are already made allow."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.choices import Choices
from releve.warehouse.imagery.layers import LayerVariable
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.imagery.scene import Band
from releve.warehouse.region import Region, by_tile
from releve.warehouse.sensor import Partition, footprint
from releve.warehouse.steps.base import Step, distinct
from releve.warehouse.steps.layers import Layers
from releve.warehouse.steps.pixels import Pixels

if TYPE_CHECKING:
    from releve.warehouse.features.reader import FeatureReader
    from releve.warehouse.imagery.observations import Observations


class Reading:
    def __init__(self, step: Step, partition: Partition, choosers: Sequence[Any] = ()) -> None:
        """`choosers` are kinds of step whose `chosen()` gives fields of `Choices`."""
        self._step, self._experiment, self.partition = step, step.experiment, partition
        self._choosers = [
            own
            for kind in choosers
            for own in kind.instances(step.study, step.experiment)
            if not own.is_partitioned or own.partition == partition
        ]

    @classmethod
    def of_all(cls, step: Step, choosers: Sequence[Any]) -> list["Reading"]:
        """For a choice that is made on all of an experiment's partitions."""
        return [cls(step, partition, choosers) for partition in step.experiment.sampled_partitions]

    def needs(self) -> list[Step]:
        return [*self._pixels(), *self._choosers, *([self._step.sibling(Layers)] if self.layers() else [])]

    def layers(self) -> list[str]:
        used = self._experiment.plan.used().values()
        return sorted({value.layer for value in used if isinstance(value, LayerVariable)})

    def reader(self, wanted: Sequence[str], masks: Collection[str] | None = None) -> "FeatureReader":
        """Of pixels. By default with all masks."""
        from releve.warehouse.features.reader import FeatureReader

        chosen = {key: value for step in self._choosers for key, value in step.chosen().items()}
        choices = Choices(self._experiment.plan.settings.days_of_year)._replace(**chosen)
        sources = [pixels.observations(self._experiment.pixel_grid) for pixels in self._pixels()]
        return FeatureReader(self._experiment, self.partition, sources, choices, wanted, masks)

    @property
    def pixels(self) -> Pixels:
        return self._pixels()[0]

    def observations(self) -> "Observations":
        return self.pixels.observations(self._experiment.pixel_grid)

    def imagery(self, crs: str) -> shapely.Geometry:
        sensor, year = self.partition
        return footprint(self._step.study.sensors[sensor].scenes_by_year[year].values(), crs)

    def even_sample(self, most: int) -> tuple[NDArray, NDArray]:
        """Rows and columns of pixels."""
        grid = self._experiment.pixel_grid
        return Region(self.imagery(grid.crs), grid).lattice(most)

    def _pixels(self) -> list[Pixels]:
        (sensor, year), joined_sensors = self.partition, self._experiment.settings.features.joined_sensors
        for joined in joined_sensors:
            if year not in self._step.study.sensors[joined].years:
                raise StudyError(
                    f"{self._experiment.section} joins {joined} to {sensor}, but {joined} has no imagery in {year}. "
                    "Leave that year out of train_years and map_years, or add a single date as a layer instead."
                )
        return [self._step.sibling(Pixels, Partition(name, year)) for name in (sensor, *joined_sensors)]


def first_bands(experiment: Experiment, names: Collection[str]) -> list[Band]:
    """Each sensor's, from its first scene that has them, which a new scene leaves alone."""
    found = [{band.name: band for scene in reversed(own.scenes) for band in scene.bands} for own in experiment.sensors]
    return [bands[name] for bands in found for name in names]


def units_of(experiment: Experiment, names: Collection[str]) -> list[Any]:
    """What gives the values of these bands their meaning, whichever scenes there are."""
    stages = [stage.settings.prepare for sensor in experiment.sensors for stage in sensor.lineage]
    scalings = sorted({(band.scale, band.offset) for band in first_bands(experiment, names)})
    return [*scalings, *(stage for stage in stages if stage.model_fields_set)]


def needs_of(readings: Sequence[Reading]) -> list[Step]:
    return distinct([need for reading in readings for need in reading.needs()])


def at_cells(
    observations: "Observations", day: date | None, bands: Sequence[str], rows: NDArray, cols: NDArray
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """One date's values as (bands, cells), and whether each cell is clear."""
    values, is_clear = np.empty((len(bands), len(rows)), np.float32), np.empty(len(rows), bool)
    for window, members, places in by_tile(rows, cols, TILE):
        found = observations.read(day, bands, window)
        values[:, members] = found.values.reshape(len(bands), window.size)[:, places]
        is_clear[members] = found.is_clear.ravel()[places]
    return values, is_clear
