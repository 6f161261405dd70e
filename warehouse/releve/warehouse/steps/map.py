"""Classifying every cell or object of the study area."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.modelling.classifier import MapClassifier
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.accuracy import Accuracy
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.features import Landscape
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.reading_features import FeatureReadingStep
from releve.warehouse.steps.units import LEFT_OUT, Units
from releve.warehouse.storage.maps import StoredMap, outcome_table
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.maps import MAP, OBJECT_MAP

if TYPE_CHECKING:
    from releve.warehouse.units.unit_file import UnitFile

OUTSIDE_OBJECTS = "outside_objects"
CellsOfTile = Callable[[Window, NDArray[np.bool_]], tuple[NDArray, NDArray]]
"""Gives the outcome and confidence of the marked cells of a tile."""


class Map(FeatureReadingStep):
    """Every cell or object of the study area: its class and confidence, or why it has none."""

    name, table, outdates_its_results = "map", MAP, True

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions

    def needs(self) -> Sequence[Step]:
        landscape = [self.sibling(Landscape)] if self.experiment.settings.decision.needs_landscape else []
        # An object's reliability takes its class's accuracy.
        of_objects = [*units, self.sibling(Accuracy)] if (units := Units.used_by(self)) else []
        return [*super().needs(), self.sibling(Models), *landscape, *of_objects]

    def inputs(self) -> Any:
        return super().inputs(), self.experiment.area_digest, self.experiment.settings.decision

    def stored(self) -> StoredMap:
        return StoredMap(self.study.root, self.entry)

    def compute(self, db: Database, out: Output) -> None:
        experiment, units = self.experiment, Units.used_by(self)
        ensemble = self.sibling(Models).ensemble()
        more_masks = (*LEFT_OUT, OUTSIDE_OBJECTS) if units else ()
        classifier = MapClassifier(ensemble, self.sibling(Landscape).centres(ensemble), experiment.settings, more_masks)
        if units:
            self._map_objects(db, out, classifier, units[0].stored())
        else:
            with self.features(classifier.wanted) as reader:
                self._write_cells(
                    out,
                    lambda *tile: classifier.classify(*reader.in_window(*tile)[:2]),
                    reader.tile_size,
                    reader.threads,
                )
        out.entry.details.update(experiment=experiment.name, **self.partition._asdict())
        out.entry.details.update(grid=vars(experiment.grid), outcomes=classifier.outcomes)

    def _map_objects(self, db: Database, out: Output, classifier: MapClassifier, units: "UnitFile") -> None:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.features.objects import ObjectReader, cell_features
        from releve.warehouse.units.painting import paint
        from releve.warehouse.units.unit_file import BLOCK

        plan, outcomes = self.experiment.plan, np.zeros(len(units), np.uint16)
        db.register("outcomes", outcome_table(classifier.outcomes))

        def classify(number: int) -> pa.Table:
            first, table, polygons = units.part(number)
            features, state, _ = objects.of(polygons, threads=1)
            for reason in LEFT_OUT:
                state[table["left_out"].to_numpy() == reason] = classifier.masked_as(reason)
            outcome, confidence = classifier.classify(features, state)
            outcomes[first : first + len(outcome)] = outcome
            return table.append_column("outcome", [outcome]).append_column("confidence", with_nulls(confidence))

        def described() -> Iterator[Any]:
            for table in in_order(classify, units.numbers, reader.threads):
                db.register("classified", table)
                yield db.sql(query("object_map"))

        with self.features(cell_features(plan, classifier.wanted)) as reader:
            objects = ObjectReader(reader, plan, classifier.wanted)
            out.write_in_parts(OBJECT_MAP, described())

        def painted(tile: Window, inside: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
            outcome = paint(units, outcomes, tile, classifier.masked_as(OUTSIDE_OBJECTS))[inside]
            return outcome, np.full(len(outcome), np.nan, np.float32)

        self._write_cells(out, painted, BLOCK, self.study.threads)
        out.entry.rows[MAP.name] = len(units)

    def _write_cells(self, out: Output, cells_of: CellsOfTile, tile_size: int, threads: int) -> None:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.imagery.pixel_files import CELL_COLUMNS, TileWriter

        area = self.experiment.area
        schema = pa.schema([*CELL_COLUMNS, ("outcome", pa.uint16()), ("confidence_pct", pa.uint8())])

        def rows_of(tile: Window) -> pa.RecordBatch:
            inside = area.covers(tile)
            outcome, confidence = cells_of(tile, inside)
            percent = with_nulls(np.rint(100 * np.fmax(confidence, 0)).astype(np.uint8), ~np.isnan(confidence))
            return pa.record_batch(
                [*(values[inside.ravel()] for values in tile.cells()), outcome, percent], schema=schema
            )

        def write(path: Path) -> None:
            with closing(TileWriter(path, schema)) as writer:
                for rows in in_order(rows_of, area.tiles(tile_size), threads):
                    writer.write(rows)
            out.entry.details["n_cells"] = writer.rows

        out.add(MAP, out.store(MAP, ".parquet", write), out.entry.details["n_cells"])
