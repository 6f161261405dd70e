"""Candidate features: at the samples, and at an even sample of the mapped ground."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.sql import query
from releve.udfs.decision import ClassCentres
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.states import USABLE
from releve.warehouse.modelling.ensemble import Ensemble
from releve.warehouse.region import on_grid
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.steps.samples import Samples
from releve.warehouse.steps.units import Units
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.learning import CLASS_SPECTRA, FEATURES, LANDSCAPE

if TYPE_CHECKING:
    import pyarrow as pa

_LANDSCAPE_CELLS = 10_000


class Features(FeatureReadingStep):
    """Every candidate feature at every sample: composites, indices, layers and your own expressions."""

    name, table = "features", FEATURES

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), self.sibling(Samples)]

    def inputs(self) -> Any:
        return (super().inputs(), "with images") if self.experiment.sees_images else super().inputs()

    def compute(self, db: Database, out: Output) -> None:
        names = self.experiment.feature_names
        samples = db.sql(
            'select sample_id, group_id, class, "row", col, st_aswkb(geometry) as wkb from samples'
        ).to_arrow_table()
        if self.experiment.settings.unit == "object":
            shapes = on_grid(shapely.from_wkb(samples["wkb"]), self.study.crs, self.experiment.grid)
            features = self.read(names, shapes=shapes).features
        elif self.experiment.sees_images:
            features = self._storing_images(out, samples)
        else:
            features = self.read(names, samples["row"].to_numpy(), samples["col"].to_numpy()).features
        table = _with_features({name: samples[name] for name in ("sample_id", "group_id", "class")}, names, features)
        out.write(self.main_table, db.from_arrow(table))
        db.register("features", table.select(["class", *names]))
        out.write(CLASS_SPECTRA, db.sql(query("class_spectra")))

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return {"features": len(self.experiment.feature_names)}

    def _storing_images(self, out: Output, samples: "pa.Table") -> NDArray:
        """The samples' features, from the same reading as their images."""
        from releve.warehouse.patches.stored import write_images

        features, side = [], self.experiment.patches.side
        places = [samples[name].to_numpy() for name in ("sample_id", "row", "col")]
        with self.features(self.experiment.feature_names) as reader:
            path = out.store(
                self.main_table, ".images", lambda path: features.append(write_images(path, reader, side, *places))
            )
        out.entry.attachments.append(path)
        out.entry.details["images"] = path
        return features[0]


class Landscape(FeatureReadingStep):
    """Features at evenly spaced cells or objects of the study area, which give each class's spectral centre."""

    name, table = "landscape", LANDSCAPE

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.sampled_partitions if experiment.settings.decision.needs_landscape else []

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), *Units.used_by(self)]

    def inputs(self) -> Any:
        return super().inputs(), self.experiment.area_digest

    def compute(self, db: Database, out: Output) -> None:
        names = self.experiment.feature_names
        if units := Units.used_by(self):
            found = self.read(names, shapes=units[0].stored().evenly(_LANDSCAPE_CELLS))
        else:
            found = self.read(names, *self.experiment.area.lattice(_LANDSCAPE_CELLS))
        (usable,) = np.nonzero(found.state == USABLE)
        table = _with_features({"position": usable}, names, found.features[usable])
        out.write(self.main_table, db.from_arrow(table))

    def centres(self, ensemble: Ensemble) -> list[ClassCentres]:
        """For each of its members. None where the experiment judges no distance, or no cell is usable."""
        import pyarrow.parquet as pq

        from releve.warehouse.arrow import as_matrix

        decision = self.experiment.settings.decision
        if not decision.needs_landscape:
            return [] if decision.max_distance_z is None else [ensemble.sample_centres] * len(ensemble.members)
        (path,) = self.entry.files[self.main_table.name]
        cells = pq.ParquetFile(self.study.root / path).read()
        return ensemble.map_centres(as_matrix(cells, ensemble.features)) if cells.num_rows else []


def _with_features(keys: dict[str, Any], names: Sequence[str], features: NDArray) -> "pa.Table":
    import pyarrow as pa

    from releve.warehouse.arrow import with_nulls

    return pa.table(keys | {name: with_nulls(values) for name, values in zip(names, features.T, strict=True)})
