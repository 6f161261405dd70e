"""What the steps that compute features share."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.layers import LayerVariable
from releve.warehouse.sensor import Partition, footprint
from releve.warehouse.steps.base import PartitionedStep, Step
from releve.warehouse.steps.days import Days
from releve.warehouse.steps.ground_truth import Layers
from releve.warehouse.steps.pixels import Pixels

if TYPE_CHECKING:
    from releve.warehouse.features.cells import Cells
    from releve.warehouse.features.reader import FeatureReader

BYTE_RANGE = (0.0, 255.0)


class FeatureReadingStep(PartitionedStep):
    def needs(self) -> Sequence[Step]:
        days = Days.instances(self.study, self.experiment)
        return [*self._pixels(), *days, *self._grey_scales(), *([self.sibling(Layers)] if self._layers() else [])]

    def upstream_digests(self) -> list[str]:
        # `inputs` holds the layers that are used, so that a change to another one costs nothing.
        return [need.entry.digest() for need in self.needs() if not isinstance(need, Layers)]

    def inputs(self) -> Any:
        experiment, plan = self.experiment, self.experiment.plan
        layers = {
            name: (self.study.settings.layers[name].kind, self.study.layer_files[name]) for name in self._layers()
        }
        used = {name: repr(definition) for name, definition in plan.used().items()}
        year_starts = self.study.sensors[self.partition.sensor].settings.year_starts
        return (
            plan.summaries,
            plan.is_sunlit,
            experiment.grid,
            experiment.settings.features,
            experiment.settings.masks,
            used,
            layers,
            year_starts,
            *experiment.patch_inputs,
        )

    def features(self, wanted: Sequence[str]) -> "closing[FeatureReader]":
        """Of the cells of the experiment's grid."""
        from releve.warehouse.patches import reader_of

        return closing(reader_of(self.experiment, wanted, self.pixel_reader))

    def pixel_reader(self, wanted: Sequence[str]) -> "FeatureReader":
        from releve.warehouse.features.reader import FeatureReader

        settings = self.experiment.settings.features
        days = self.sibling(Days).entry.details["days"] if settings.least_cloudy else settings.days_of_year
        sources = [pixels.observations(self.experiment.pixel_grid) for pixels in self._pixels()]
        measured = [tuple(step.entry.details["range"]) for step in self._grey_scales()]
        grey_range = settings.texture.range or next(iter(measured), BYTE_RANGE)
        return FeatureReader(self.experiment, self.partition, sources, days, wanted, grey_range)

    def read(
        self,
        wanted: Sequence[str],
        rows: NDArray | None = None,
        cols: NDArray | None = None,
        shapes: NDArray | None = None,
    ) -> "Cells":
        """At cells, or over polygons in cell units."""
        from releve.warehouse.features.objects import ObjectReader, cell_features

        plan = self.experiment.plan
        with self.features(wanted if shapes is None else cell_features(plan, wanted)) as reader:
            if shapes is not None:
                return ObjectReader(reader, plan, wanted).of(shapes, reader.threads)
            assert rows is not None and cols is not None
            return reader.at(rows, cols)

    def imagery(self, crs: str) -> shapely.Geometry:
        sensor, year = self.partition
        return footprint(self.study.sensors[sensor].scenes_by_year[year].values(), crs)

    def _grey_scales(self) -> Sequence[Step]:
        from releve.warehouse.steps.grey_scale import GreyScale

        return GreyScale.instances(self.study, self.experiment)

    def _pixels(self) -> list[Pixels]:
        sensor, year = self.partition
        for joined in self.experiment.settings.features.joined_sensors:
            if year not in self.study.sensors[joined].years:
                raise StudyError(
                    f"{self.experiment.section} joins {joined} to {sensor}, but {joined} has no imagery in {year}. "
                    "Leave that year out of train_years and map_years, or add a single date as a layer instead."
                )
        return [
            self.sibling(Pixels, Partition(name, year))
            for name in (sensor, *self.experiment.settings.features.joined_sensors)
        ]

    def _layers(self) -> list[str]:
        plan = self.experiment.plan
        return sorted({value.layer for value in plan.used().values() if isinstance(value, LayerVariable)})
