"""How far apart the classes' spectra are, over time."""

from typing import Any

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.steps.features import Features
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.spectra import SEPARABILITY


class Separability(PartitionedStep):
    """The Euclidean and Canberra distances between the spectra of each pair of classes, in each window."""

    name, table = "separability", SEPARABILITY

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        settings = experiment.settings.features
        return experiment.sampled_partitions if settings.separability or settings.dates else []

    def needs(self) -> list[Step]:
        return [self.sibling(Features)]

    def inputs(self) -> Any:
        return self._band_windows()

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        schema = pa.schema({"feature": pa.string(), "position": pa.int64(), "window_name": pa.string()})
        db.register("band_windows", pa.Table.from_pylist(self._band_windows(), schema))
        out.write(SEPARABILITY, db.sql(query("separability")))
        if not self._band_windows():
            out.entry.notes.append(f"{self.experiment.name} has no band among its features, so no separability.")

    def _band_windows(self) -> list[dict[str, Any]]:
        """The features that are a band in a window, or its mean over an object."""
        plan, features = self.experiment.plan, set(self.experiment.feature_names)
        return [
            {"feature": feature, "position": position, "window_name": window or "year"}
            for names in plan.band_features
            for position, (name, window) in enumerate(zip(names, plan.windows, strict=True), 1)
            if (feature := next((own for own in (name, f"{name}_mean", f"{name}_median") if own in features), None))
        ]
