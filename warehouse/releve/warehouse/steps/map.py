"""Classifying every cell or object of the study area."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.modelling.classifier import Asked, Classifier, Outcomes
from releve.warehouse.modelling.cleaning import Cleaner
from releve.warehouse.modelling.ensemble import Ensemble
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.accuracy import Accuracy
from releve.warehouse.steps.base import Database, Step, distinct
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
_NOT_ASKED, _MOST_HUNDREDTHS = 255, 250
CellsOfTile = Callable[[Window, NDArray[np.bool_]], list[NDArray]]
"""Gives the outcome of the marked cells of a tile, and then each layer in hundredths."""


class Map(FeatureReadingStep):
    """Every cell or object of the study area: its class and confidence, or why it has none."""

    name, table, version, outdates_its_results = "map", MAP, 2, True

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.mapped_partitions

    def needs(self) -> Sequence[Step]:
        years = [self.sibling(Map, own) for own in Cleaner(self.experiment).partitions(self.partition)]
        needs = [*(need for year in years for need in FeatureReadingStep.needs(year)), self.sibling(Models)]
        if self.experiment.settings.decision.needs_landscape:
            needs += [year.sibling(Landscape) for year in years]
        if units := Units.used_by(self):
            # An object's reliability takes its class's accuracy.
            needs += [*units, self.sibling(Accuracy)]
        return distinct(needs)

    def inputs(self) -> Any:
        settings = self.experiment.settings
        return super().inputs(), self.experiment.area_digest, settings.decision, settings.cleaning

    def stored(self) -> StoredMap:
        return StoredMap(self.study.root, self.entry)

    def compute(self, db: Database, out: Output) -> None:
        details = out.entry.details
        if units := Units.used_by(self):
            decided = self._map_objects(db, out, units[0].stored())
            details["n_cells"] = write_tiles(self, out, MAP, self._painting(units[0].stored(), decided))
            out.entry.rows[MAP.name] = len(decided[0])
        else:
            details["n_cells"] = write_tiles(self, out, MAP)
        details.update(experiment=self.experiment.name, **self.partition._asdict())
        details.update(grid=vars(self.experiment.grid), outcomes=self._outcomes.all, layers=self._layers_stored[1:])

    @contextmanager
    def tile_work(self) -> Iterator[TileWork]:
        cleaner = Cleaner(self.experiment)
        years = cleaner.partitions(self.partition)
        classifiers = [self._classifier(year) for year in years]
        wanted = classifiers[0].wanted

        def cells_of(tile: Window, inside: NDArray[np.bool_]) -> list[NDArray]:
            if cleaner.is_used:
                around = cleaner.read(readers, tile, inside)
                return self._columns(around.state, cleaner.decide(classifiers, around, wanted))
            cells = readers[0].in_window(tile, inside)
            return self._columns(cells.state, classifiers[0].decide(cells, wanted))

        with ExitStack() as stack:
            readers = [stack.enter_context(self.sibling(Map, year).features(wanted)) for year in years]
            # Cleaning keeps each year's features, and several copies of the classes' probabilities.
            kept = (len(years) - 1) * len(wanted) + 4 * len(years) * len(self._ensemble.classes)
            yield self._work(cells_of, *readers[0].tiling(kept if cleaner.is_used else 0))

    @cached_property
    def _ensemble(self) -> Ensemble:
        return self.sibling(Models).ensemble()

    @cached_property
    def _outcomes(self) -> Outcomes:
        more_masks = (*LEFT_OUT, OUTSIDE_OBJECTS) if Units.used_by(self) else ()
        return Outcomes(self._ensemble.classes, [*self.experiment.plan.mask_reasons, *more_masks])

    @property
    def _layers_stored(self) -> list[str]:
        return ["confidence", *self._ensemble.layers(self.experiment.settings.decision)]

    def _classifier(self, partition: Partition) -> Classifier:
        centres = self.sibling(Landscape, partition).centres(self._ensemble)
        return Classifier(self._ensemble, centres, self.experiment.settings.decision)

    def _columns(self, state: NDArray, asked: Asked) -> list[NDArray]:
        columns = [self._outcomes.of(state, asked)]
        for name in self._layers_stored:
            columns.append(np.full(len(state), _NOT_ASKED, np.uint8))
            columns[-1][asked.is_asked] = np.rint(np.fmin(100 * getattr(asked.decision, name), _MOST_HUNDREDTHS))
        return columns

    def _map_objects(self, db: Database, out: Output, units: "UnitFile") -> NDArray[np.uint16]:
        """Returns each column of the map, with a value for each unit."""
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.features.objects import ObjectReader, cell_features

        plan, classifier = self.experiment.plan, self._classifier(self.partition)
        decided = np.zeros((1 + len(self._layers_stored), len(units)), np.uint16)
        db.register("outcomes", outcome_table(self._outcomes.all))

        def classify(number: int) -> pa.Table:
            first, table, polygons = units.part(number)
            cells = objects.of(polygons, threads=1)
            for reason in LEFT_OUT:
                cells.state[table["left_out"].to_numpy() == reason] = self._outcomes.masked_as(reason)
            asked = classifier.decide(cells, classifier.wanted)
            decided[:, first : first + len(table)] = columns = self._columns(cells.state, asked)
            for name in ("confidence", "dissimilarity", "disagreement"):
                values = np.full(len(table), np.nan, np.float32)
                values[asked.is_asked] = getattr(asked.decision, name) if name in self._layers_stored else np.nan
                table = table.append_column(name, with_nulls(values))
            return table.append_column("outcome", [columns[0]])

        def described() -> Iterator[Any]:
            for table in in_order(classify, units.numbers, reader.threads):
                db.register("classified", table)
                yield db.sql(query("object_map"))

        with self.features(cell_features(plan, classifier.wanted)) as reader:
            objects = ObjectReader(reader, plan, classifier.wanted)
            out.write_in_parts(OBJECT_MAP, described())
        return decided

    def _painting(self, units: "UnitFile", decided: NDArray) -> TileWork:
        from releve.warehouse.units.painting import owners
        from releve.warehouse.units.unit_file import BLOCK

        background = [self._outcomes.masked_as(OUTSIDE_OBJECTS), *[_NOT_ASKED] * len(self._layers_stored)]
        outcome, *layers = np.column_stack([decided, np.array(background, np.uint16)])
        columns = [outcome, *(layer.astype(np.uint8) for layer in layers)]

        def painted(tile: Window, inside: NDArray[np.bool_]) -> list[NDArray]:
            unit = owners(units, tile)[inside]
            return [values[unit] for values in columns]

        return self._work(painted, BLOCK, self.study.threads)

    def _work(self, cells_of: CellsOfTile, tile_size: int, threads: int) -> TileWork:
        import pyarrow as pa

        from releve.warehouse.arrow import with_nulls
        from releve.warehouse.imagery.pixel_files import CELL_COLUMNS

        area, layers = self.experiment.area, [(f"{name}_pct", pa.uint8()) for name in self._layers_stored]
        schema = pa.schema([*CELL_COLUMNS, ("outcome", pa.uint16()), *layers])

        def rows_of(tile: Window) -> pa.RecordBatch:
            inside = area.covers(tile)
            outcome, *hundredths = cells_of(tile, inside)
            places = [values[inside.ravel()] for values in tile.cells()]
            return pa.record_batch(
                [*places, outcome, *(with_nulls(own, own != _NOT_ASKED) for own in hundredths)], schema=schema
            )

        return TileWork(area.tiles(tile_size), schema, rows_of, threads)
