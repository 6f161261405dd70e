"""The rasters without a date that all experiments share."""

from collections.abc import Sequence
from typing import Any

from releve.warehouse.experiment import Experiment
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.inputs import LAYERS


class Layers(Step):
    """The files behind each layer. Layers are read from them onto an experiment's grid as they are needed."""

    name, table, is_per_experiment = "layers", LAYERS, False

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study)] if study.settings.layers else []

    def inputs(self) -> Any:
        return self.study.settings.layers, self.study.layer_files

    def compute(self, db: Database, out: Output) -> None:
        rows = [
            {
                "layer": name,
                "kind": self.study.settings.layers[name].kind,
                "path": band.path,
                "digest": band.digest,
                "crs": band.frame.crs,
            }
            for name, bands in self.study.layer_files.items()
            for band in bands
        ]
        out.write(LAYERS, rows)
