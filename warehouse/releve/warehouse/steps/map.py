"""Classifying every cell of the study area."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, REJECTIONS
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.states import NODATA_REASONS, USABLE
from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.features import Landscape
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.storage.maps import Outcome, StoredMap
from releve.warehouse.storage.output import Output
from releve.warehouse.tables import MAP

if TYPE_CHECKING:
    import pyarrow as pa


class Map(FeatureReadingStep):
    """Every cell of the study area: its class and confidence, or why it has none."""

    name, table = "map", MAP

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions

    def needs(self) -> Sequence[Step]:
        landscape = [self.sibling(Landscape)] if self.experiment.settings.decision.needs_landscape else []
        return [*super().needs(), self.sibling(Models), *landscape]

    def inputs(self) -> Any:
        return super().inputs(), self.experiment.area_digest, self.experiment.settings.decision

    def stored(self) -> StoredMap:
        return StoredMap(self.study.root, self.entry)

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.imagery.pixel_files import CELL_COLUMNS, TileWriter

        experiment, settings = self.experiment, self.experiment.settings.decision
        ensemble = self.sibling(Models).ensemble()
        centres = self.sibling(Landscape).centres(ensemble)
        # A distance is measured over all features, and a model needs only its own.
        wanted = list(ensemble.features) if centres else ensemble.used_features()
        columns = [ensemble.features.index(name) for name in wanted]
        complete = [column for column, name in enumerate(wanted) if name not in ensemble.may_be_missing]
        outcomes = [
            Outcome(None, "nodata", "missing_feature"),
            *(Outcome(None, "nodata", reason) for reason in NODATA_REASONS),
            *(Outcome(None, "masked", mask) for mask in experiment.settings.masks),
        ]
        first_rejection, first_class = len(outcomes), len(outcomes) + len(REJECTIONS)
        outcomes += [Outcome(None, "rejected", reason) for reason in REJECTIONS]
        outcomes += [Outcome(name, "classified") for name in ensemble.classes]
        schema = pa.schema([*CELL_COLUMNS, ("outcome", pa.uint16()), ("confidence_pct", pa.uint8())])

        def classify(tile: Window) -> "pa.RecordBatch":
            inside = experiment.area.covers(tile)
            features, state, _ = reader.in_window(tile, inside)
            is_asked = state == USABLE
            for column in complete:
                is_asked &= ~np.isnan(features[:, column])
            outcome, percent = state.astype(np.uint16), np.zeros(len(state), np.uint8)
            if is_asked.any():
                asked = _chosen_rows(features, is_asked, columns, len(ensemble.features))
                decision = ensemble.combine(ensemble.ask_each(asked, settings, centres), settings)
                classes, rejections = decision.classes.astype(np.uint16), decision.rejection.astype(np.uint16)
                outcome[is_asked] = np.where(
                    rejections == ACCEPTED, first_class + classes, first_rejection + rejections - 1
                )
                percent[is_asked] = np.rint(100 * decision.confidence)
            cells = [values[inside.ravel()] for values in tile.cells()]
            return pa.record_batch([*cells, outcome, with_nulls(percent, is_asked)], schema=schema)

        def write(path: Path) -> None:
            with closing(TileWriter(path, schema)) as writer:
                for rows in in_order(classify, experiment.area.tiles(reader.tile_size), reader.threads):
                    writer.write(rows)
            out.entry.rows[MAP.name] = writer.rows

        with self.features(wanted) as reader:
            out.entry.files[MAP.name] = [out.store(MAP, ".parquet", write)]
        out.entry.details.update(
            experiment=experiment.name,
            **self.partition._asdict(),
            grid=vars(experiment.grid),
            outcomes=outcomes,
        )


def _chosen_rows(features: NDArray, rows: NDArray[np.bool_], columns: Sequence[int], width: int) -> NDArray:
    """Those rows, with each column where the models expect it. The columns that they never use hold 0."""
    if len(columns) == width and rows.all():
        return features
    chosen = np.zeros((width, np.count_nonzero(rows)), np.float32)
    for values, column in zip(features.T, columns, strict=True):
        np.compress(rows, values, out=chosen[column])
    return chosen.T
