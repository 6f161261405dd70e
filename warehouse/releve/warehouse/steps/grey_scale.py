"""The one grey scale on which an experiment's texture is computed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Composite
from releve.warehouse.experiment import Experiment
from releve.warehouse.imagery.scene import Band
from releve.warehouse.region import Region
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.reading_features import BYTE_RANGE, FeatureReadingStep
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.learning import GREY_SCALES

_CELLS = 20_000
_PERCENTILES = (0.5, 99.5)


class GreyScale(Step):
    """The values that count as black and as white in texture, the same for all dates and years. Chosen once."""

    name, table = "grey_scales", GREY_SCALES

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        is_open = experiment and experiment.plan.texture_images and not experiment.settings.features.texture.range
        return [cls(study, experiment)] if is_open else []

    def needs(self) -> Sequence[Step]:
        return list({need.key: need for images in self._images() for need in images.needs()}.values())

    def fingerprint(self) -> str:
        # A new scene must not change the texture of the others. Another unit has to.
        units = sorted({(band.scale, band.offset) for band in self._bands()})
        return fingerprint(
            self.version, self.experiment.settings.sensors, self.experiment.settings.features.texture.of, units
        )

    def compute(self, db: Database, out: Output) -> None:
        is_index = self.experiment.settings.features.texture.of.lower() in map(
            str.lower, self.experiment.settings.features.indices
        )
        black, white = BYTE_RANGE
        if is_index or not all((band.dtype, band.scale, band.offset) == ("uint8", 1, 0) for band in self._bands()):
            values = np.concatenate([images.sample() for images in self._images()])
            if len(values := values[~np.isnan(values)]):
                black, white = np.percentile(values, _PERCENTILES).tolist()
        out.entry.details["range"] = [black, white if white > black else black + 1]
        out.write(GREY_SCALES, [dict(zip(("black", "white"), out.entry.details["range"], strict=True))])

    def _bands(self) -> list[Band]:
        """Those behind the grey image, in each sensor's first scene that has them."""
        plan = self.experiment.plan
        composite = plan.definitions[plan.texture_images[0]]
        assert isinstance(composite, Composite)
        return [
            next(band for scene in sensor.scenes for band in scene.bands if band.name == name)
            for sensor in self.experiment.sensors
            for _, name in composite.variable.bands
        ]

    def _images(self) -> list["_Images"]:
        return [_Images(self.study, self.experiment, partition) for partition in self.experiment.sampled_partitions]


class _Images(FeatureReadingStep):
    """Reads a partition's grey images before there is a scale. It is no step of the workflow."""

    name = "grey_images"

    def sample(self) -> NDArray:
        grid = self.experiment.grid
        cells = Region(self.imagery(grid.crs), grid).lattice(_CELLS)
        return self.read(self.experiment.plan.texture_images, *cells).features.ravel()

    def compute(self, db: Database, out: Output) -> None:
        raise NotImplementedError

    def _grey_scales(self) -> Sequence[Step]:
        return []
