"""What the steps that compute features share."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import shapely
from numpy.typing import NDArray

from releve.warehouse.steps.base import PartitionedStep, Step
from releve.warehouse.steps.best_dates import BestDates
from releve.warehouse.steps.components import Components
from releve.warehouse.steps.days import Days
from releve.warehouse.steps.grey_scale import GreyScale
from releve.warehouse.steps.layers import Layers
from releve.warehouse.steps.mask_thresholds import MaskThresholds
from releve.warehouse.steps.reading import Reading

if TYPE_CHECKING:
    from releve.warehouse.features.cells import Cells
    from releve.warehouse.features.reader import FeatureReader


class FeatureReadingStep(PartitionedStep):
    def needs(self) -> Sequence[Step]:
        return self._reading.needs()

    def upstream_digests(self) -> list[str]:
        # `inputs` holds the layers that are used, so that a change to another one costs nothing.
        return [need.entry.digest() for need in self.needs() if not isinstance(need, Layers)]

    def inputs(self) -> Any:
        experiment, plan = self.experiment, self.experiment.plan
        layers = {
            name: (self.study.settings.layers[name].kind, self.study.layer_files[name])
            for name in self._reading.layers()
        }
        used = {name: repr(definition) for name, definition in plan.used().items()}
        year_starts = self.study.sensors[self.partition.sensor].settings.year_starts
        return (
            plan.summaries,
            plan.is_sunlit,
            experiment.grid,
            plan.settings.model_copy(update={"separability": False}),
            experiment.settings.masks,
            used,
            layers,
            year_starts,
            *([plan.transforms.centres] if plan.transforms.of_spectrum else []),
            *experiment.patch_inputs,
        )

    def features(self, wanted: Sequence[str]) -> "closing[FeatureReader]":
        """Of the cells of the experiment's grid."""
        from releve.warehouse.patches import reader_of

        return closing(reader_of(self.experiment, wanted, self.pixel_reader))

    def pixel_reader(self, wanted: Sequence[str]) -> "FeatureReader":
        return self._reading.reader(wanted)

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
        return self._reading.imagery(crs)

    @property
    def _reading(self) -> Reading:
        return Reading(self, self.partition, [Days, BestDates, MaskThresholds, Components, GreyScale])
