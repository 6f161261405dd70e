"""The thresholds of the sunlit-vegetation mask."""

from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.series import OnDates
from releve.warehouse.features.sunlit import find_thresholds
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.steps.reading import Reading, at_cells
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.spectra import MASK_THRESHOLDS

_CELLS = 50_000
_BRIGHTEST = 2


class MaskThresholds(PartitionedStep):
    """For each date and index, where sunlit vegetation ends. A scene without water, say, gets no threshold for it."""

    name, table = "mask_thresholds", MASK_THRESHOLDS

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.sampled_partitions if experiment.settings.features.sunlit_vegetation else []

    def needs(self) -> list[Step]:
        return [Reading(self, self.partition).pixels]

    def inputs(self) -> Any:
        experiment = self.experiment
        return experiment.plan.mask_indices, experiment.settings.features.sunlit_vegetation, experiment.pixel_grid

    def compute(self, db: Database, out: Output) -> None:
        plan, reading = self.experiment.plan, Reading(self, self.partition)
        assert plan.settings.sunlit_vegetation is not None
        fixed = plan.settings.sunlit_vegetation.thresholds
        indices = OnDates([(index, 0) for index in plan.mask_indices.values()], plan.transforms, {})
        inputs = sorted(indices.inputs)
        observations, cells = reading.observations(), reading.even_sample(_CELLS)
        rows, thresholds = [], {}
        for day in observations.dates:
            spectra, is_clear = at_cells(observations, day, [own.band for own in inputs], *cells)
            if plan.mask_indices.keys() - fixed.keys():
                self._check_is_reflectance(spectra, day)
            values = indices.run(dict(zip(inputs, spectra[:, is_clear], strict=True)))
            found = list(find_thresholds({name: values[own, 0] for name, own in plan.mask_indices.items()}, fixed))
            rows += [{"date": day, **row} for row in found]
            if own := {row["index_name"]: row["threshold"] for row in found if row["threshold"] is not None}:
                thresholds[str(day)] = own
        out.entry.details["thresholds"] = thresholds
        out.write(MASK_THRESHOLDS, rows)

    def chosen(self) -> dict[str, Any]:
        return {"thresholds": self.entry.details["thresholds"]}

    def _check_is_reflectance(self, spectra: NDArray, day: date | None) -> None:
        if len(values := spectra[np.isfinite(spectra)]) and (usual := np.median(values)) > _BRIGHTEST:
            raise StudyError(
                f"sunlit_vegetation under {self.experiment.section} needs reflectance from 0 to 1, but "
                f"{self.partition.sensor} holds about {usual:.4g} in {day or self.partition.year}. Set scale for it, "
                "such as scale = 0.0001."
            )
