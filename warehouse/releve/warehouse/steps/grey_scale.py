"""The grey scale on which an experiment's texture is computed."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Composite
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.texture import BYTE_RANGE
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.best_dates import BestDates
from releve.warehouse.steps.components import Components
from releve.warehouse.steps.days import Days
from releve.warehouse.steps.reading import Reading, first_bands, needs_of, units_of
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.declaration import Table
from releve.warehouse.tables.learning import GREY_SCALES
from releve.warehouse.tables.spectra import BAND_GREY_SCALES

_CELLS = 20_000
_PERCENTILES = (0.5, 99.5)


class GreyScale(Step):
    """The values that count as black and as white in texture, the same for all dates and years. Chosen once."""

    name, table = "grey_scales", GREY_SCALES

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        is_open = experiment and experiment.plan.texture_images and not experiment.settings.features.texture.range
        return [cls(study, experiment)] if is_open else []

    @property
    def main_table(self) -> Table:
        return BAND_GREY_SCALES if len(self.experiment.plan.texture_images) > 1 else GREY_SCALES

    def needs(self) -> Sequence[Step]:
        return needs_of(self._readings())

    def fingerprint(self) -> str:
        # A new scene must not change the texture of the others. Another unit has to.
        described = list(self.experiment.plan.texture_images)
        units = units_of(self.experiment, [band for name in described for band in self._bands(name)])
        is_of_components = any(name in self.experiment.plan.transforms.components for name in described)
        fitted = [self.sibling(Components).entry.digest()] if is_of_components else []
        return fingerprint(self.version, self.experiment.settings.sensors, *described, units, *fitted)

    def compute(self, db: Database, out: Output) -> None:
        ranges = {name: self._range(name) for name in self.experiment.plan.texture_images}
        out.entry.details["range"] = [value for pair in ranges.values() for value in pair]
        rows = [{"band": name, "black": black, "white": white} for name, (black, white) in ranges.items()]
        out.write(self.main_table, rows)

    def chosen(self) -> dict[str, Any]:
        ranges = np.reshape(self.entry.details["range"], (-1, 2)).tolist()
        described = zip(self.experiment.plan.texture_images.values(), ranges, strict=True)
        return {"grey_ranges": {image: own for images, own in described for image in images}}

    def _range(self, name: str) -> tuple[float, float]:
        black, white = BYTE_RANGE
        is_band = name == "grey" or name in self.experiment.sensors[0].bands
        if not is_band or not all(band.holds_bytes for band in first_bands(self.experiment, self._bands(name))):
            values = np.concatenate([self._sample(name, reading) for reading in self._readings()])
            if len(values := values[~np.isnan(values)]):
                black, white = np.percentile(values, _PERCENTILES).tolist()
        return black, white if white > black else black + 1

    def _sample(self, name: str, reading: Reading) -> NDArray:
        with closing(reading.reader(self.experiment.plan.texture_images[name], masks=())) as reader:
            return reader.at(*reading.even_sample(_CELLS)).features.ravel()

    def _bands(self, name: str) -> list[str]:
        plan = self.experiment.plan
        composite = plan.definitions[plan.texture_images[name][0]]
        assert isinstance(composite, Composite)
        return plan.bands_behind([composite.variable])

    def _readings(self) -> list[Reading]:
        return Reading.of_all(self, [Days, BestDates, Components])
