"""Agreement between the present maps and the interpreted systematic grids."""

from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.imagery.layers import LayerReader, LayerVariable
from releve.warehouse.reference.samples import Sample
from releve.warehouse.region import values_at
from releve.warehouse.steps.assessing import AssessingStep, progress_notes
from releve.warehouse.steps.base import Database
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.reference import AGREEMENT, DISAGREEMENT

_BAND_M = 200


class Agreement(AssessingStep):
    """How far maps agree with the interpreted systematic grids, overall and by elevation."""

    name, table = "agreement", AGREEMENT

    def samples(self) -> list[Sample]:
        return [own for own in super().samples() if not own.strata]

    def inputs(self) -> Any:
        layer, width = self._elevation_bands()
        return super().inputs(), self.experiment.train_years, layer and self.study.layer_files[layer], width

    def compute(self, db: Database, out: Output) -> None:
        import pandas as pd

        (layer, width), parts = self._elevation_bands(), []
        for sample in self.samples():
            heights = self._heights(sample, layer)
            own = [
                places.assign(sample=sample.name, year=year, elevation=heights[places.index])
                for year, places in self.places(db, sample)
            ]
            is_done = pd.concat(own)["reference"].notna().groupby(level=0).all()
            out.entry.notes += progress_notes(sample, is_done)
            parts += own
        db.register("places", pd.concat(parts).dropna(subset="reference"))
        db.register("band_counts", db.sql(query("band_counts"), params={"width": width}))
        out.write(AGREEMENT, db.sql(query("agreement")))
        if layer:
            out.write(DISAGREEMENT, db.sql(query("disagreement")))

    def _elevation_bands(self) -> tuple[str | None, float]:
        """The layer and the width of its bands: those of the zones by elevation, where the study has any."""
        if zone := next(iter(self.study.settings.elevation_zones.values()), None):
            return zone.from_layer, zone.step or _BAND_M
        return next(iter(self.study.settings.elevation_layers), None), _BAND_M

    def _heights(self, sample: Sample, layer: str | None) -> NDArray[np.float64]:
        if not layer:
            return np.full(len(sample.ids), np.nan)
        grid = self.experiment.grid
        with closing(LayerReader(self.study, grid, {layer: LayerVariable(layer)})) as reader:
            return values_at(lambda window: reader.read(window)[layer], *sample.cells_on(grid)).astype(np.float64)
