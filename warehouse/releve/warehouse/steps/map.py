"""Classifying every cell or object of the study area."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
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
from releve.warehouse.steps.tiles import TileWork, write_tiles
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
        classifier = self._classifier
        if units := Units.used_by(self):
            outcomes = self._map_objects(db, out, classifier, units[0].stored())
            self._paint(out, units[0].stored(), outcomes)
        else:
            out.entry.details["n_cells"] = write_tiles(self, out, MAP)
        out.entry.details.update(experiment=self.experiment.name, **self.partition._asdict())
        out.entry.details.update(grid=vars(self.experiment.grid), outcomes=classifier.outcomes)

    @contextmanager
    def tile_work(self) -> Iterator[TileWork]:
        classifier = self._classifier
        with self.features(classifier.wanted) as reader:
            yield self._work(
                lambda *tile: classifier.classify(*reader.in_window(*tile)[:2]), reader.tile_size, reader.threads
            )

    @cached_property
    def _classifier(self) -> MapClassifier:
        ensemble = self.sibling(Models).ensemble()
        more_masks = (*LEFT_OUT, OUTSIDE_OBJECTS) if Units.used_by(self) else ()
        return MapClassifier(ensemble, self.sibling(Landscape).centres(ensemble), self.experiment.settings, more_masks)

    def _map_objects(self, db: Database, out: Output, classifier: MapClassifier, units: "UnitFile") -> NDArray:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.features.objects import ObjectReader, cell_features

        plan, outcomes = self.experiment.plan, np.zeros(len(units), np.uint16)
        db.register("outcomes", outcome_table(classifier.outcomes))

        def classify(number: int) -> pa.Table:
            first, table, polygons = units.part(number)
            features, state, *_ = objects.of(polygons, threads=1)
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
        return outcomes

    def _paint(self, out: Output, units: "UnitFile", outcomes: NDArray) -> None:
        from releve.warehouse.units.painting import paint
        from releve.warehouse.units.unit_file import BLOCK

        def painted(tile: Window, inside: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
            outcome = paint(units, outcomes, tile, self._classifier.masked_as(OUTSIDE_OBJECTS))[inside]
            return outcome, np.full(len(outcome), np.nan, np.float32)

        out.entry.details["n_cells"] = write_tiles(self, out, MAP, self._work(painted, BLOCK, self.study.threads))
        out.entry.rows[MAP.name] = len(units)

    def _work(self, cells_of: CellsOfTile, tile_size: int, threads: int) -> TileWork:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.imagery.pixel_files import CELL_COLUMNS

        area = self.experiment.area
        schema = pa.schema([*CELL_COLUMNS, ("outcome", pa.uint16()), ("confidence_pct", pa.uint8())])

        def rows_of(tile: Window) -> pa.RecordBatch:
            inside = area.covers(tile)
            outcome, confidence = cells_of(tile, inside)
            percent = with_nulls(np.rint(100 * np.fmax(confidence, 0)).astype(np.uint8), ~np.isnan(confidence))
            return pa.record_batch(
                [*(values[inside.ravel()] for values in tile.cells()), outcome, percent], schema=schema
            )

        return TileWork(area.tiles(tile_size), schema, rows_of, threads)
