"""Features of any cells of one partition, on the experiment's grid."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import calendar_of, clear_periods
from releve.warehouse.features.cells import Cells
from releve.warehouse.features.choices import Choices
from releve.warehouse.features.plan import CLEAR_COUNT
from releve.warehouse.features.query import FeatureQuery
from releve.warehouse.features.series import Input
from releve.warehouse.features.states import NODATA_REASONS, USABLE
from releve.warehouse.features.texture import TextureReader
from releve.warehouse.features.tiling import Tiling, tiling
from releve.warehouse.grid import Window
from releve.warehouse.imagery.layers import LayerReader
from releve.warehouse.imagery.observations import Observations
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.parallel import in_order
from releve.warehouse.region import TileCells, by_tile
from releve.warehouse.sensor import Partition

_STATE = "_state"
_VALUES_IN_A_BATCH = 2**24


class FeatureReader:
    def __init__(
        self,
        experiment: Experiment,
        partition: Partition,
        sources: Sequence[Observations],
        choices: Choices,
        wanted: Sequence[str],
        masks: Collection[str] | None = None,
    ) -> None:
        study, settings = experiment.study, experiment.plan.settings
        self._sources = sources
        self._dates: list[list[date | None]] = [source.dates for source in sources]
        year_starts = study.sensors[partition.sensor].settings.year_starts
        self._calendar = calendar_of(settings, self._dates, choices.days, year_starts)
        self._query = FeatureQuery(experiment.plan, wanted, self._calendar, masks)
        given = {own.image: settings.texture.range for own in self._query.textures.values() if settings.texture.range}
        self._textures = TextureReader(self._query.textures, given or choices.grey_ranges)
        self._images = FeatureQuery(experiment.plan, self._textures.images, self._calendar, masks=())
        self._periods = clear_periods(settings, self._calendar, year_starts)
        self._min_periods = 0 if settings.fill == "mean" else settings.min_clear_share * len(self._periods)
        self._layers = LayerReader(study, experiment.pixel_grid, self._query.layers)
        days = {position: self._dates[0][position] for window in self._calendar.dates[0] for position in window}
        self.days = list(days.values())
        """The first source's dates that are used."""
        thresholds = {position: own for position, day in days.items() if (own := choices.thresholds.get(str(day)))}
        self._query.prepare(choices.components, thresholds)
        self._images.prepare(choices.components, {})
        # These dates are read even without bands, since they decide which cells are usable.
        self._bands: dict[tuple[int, int], list[str]] = defaultdict(list, {(0, position): [] for position in days})
        for source, band, position in sorted(self._query.inputs | self._images.inputs):
            self._bands[source, position].append(band)
        self._study, self._width = study, 1 + self._query.width + self._images.width + len(wanted)
        self.batch_rows = max(1024, _VALUES_IN_A_BATCH // self._width)
        self.tile_size, self.threads = self.tiling()

    def tiling(self, more_values: int = 0) -> Tiling:
        """For a caller that holds so many more values for each cell of a tile."""
        study, has_texture = self._study, bool(self._textures.margin)
        return tiling(self._width + more_values, study.threads, has_texture, study.settings.compute.tile_size)

    def close(self) -> None:
        self._layers.close()

    def in_window(self, window: Window, inside: NDArray[np.bool_]) -> Cells:
        """The cells that `inside` marks, row by row."""
        if inside.all():
            return self._evaluate(self._gather(window, slice(None)))
        rows, cols = np.nonzero(inside)
        around, _, places = TileCells.of(rows + window.row, cols + window.col)
        return self._evaluate(self._gather(around, places))

    def at(self, rows: NDArray, cols: NDArray) -> Cells:
        """Scattered cells, in the order given."""
        tiles = by_tile(rows, cols, TILE)
        if self._textures.margin and self.tile_size > TILE:
            # A margin reaches into eight more stored tiles, so close cells are better read in fewer, larger windows.
            tiles = min(tiles, by_tile(rows, cols, self.tile_size), key=self._cells_handled)
        gathered = in_order(lambda tile: self._gather(tile.window, tile.places), tiles, self.threads)
        parts = [self._evaluate(batch) for batch in _batches(gathered, self.batch_rows)]
        return Cells.joined(parts, [tile.members for tile in tiles])

    def near(self, rows: NDArray, cols: NDArray) -> Cells:
        """As `at`, for cells that mostly lie close together."""
        window, _, places = TileCells.of(rows, cols)
        if window.size > 2 * max(self.batch_rows, TILE**2):
            return self.at(rows, cols)
        return self._evaluate(self._gather(window, places))

    def _cells_handled(self, tiles: Sequence[TileCells]) -> float:
        """Decoding a cell counts as a fifth of describing one."""
        windows = [tile.window.padded(self._textures.margin) for tile in tiles]
        return sum(window.size + len(list(window.tiles(TILE))) * TILE**2 / 5 for window in windows)

    def _gather(self, window: Window, cells: NDArray | slice) -> dict[Any, NDArray]:
        size = window.size if isinstance(cells, slice) else len(cells)
        outer = window.padded(self._textures.margin)
        columns: dict[Any, NDArray] = {}
        images: dict[Any, NDArray] = {}
        clear, is_observed = {}, np.zeros(size, bool)

        def at_cells(plane: NDArray) -> NDArray:
            return plane[window.slices_in(outer)].ravel()[cells]

        for (source, position), bands in self._bands.items():
            found = self._sources[source].read(self._dates[source][position], bands, outer)
            for band, plane in zip(bands, found.values, strict=True):
                if (observed := Input(source, band, position)) in self._query.inputs:
                    columns[observed] = at_cells(plane)
                if observed in self._images.inputs:
                    images[observed] = plane.ravel()
            if source == 0:
                clear[position] = at_cells(found.is_clear)
                is_observed |= at_cells(found.is_observed)
        if self._textures.images:
            greys, _ = self._images.run(images | {CLEAR_COUNT: np.zeros(outer.size, np.float32)})
            images.clear()
            for image, values in zip(self._textures.images, greys.T, strict=True):
                described = self._textures.describe(image, values.reshape(outer.shape))
                columns.update({name: plane.ravel()[cells] for name, plane in described})
        columns.update({name: plane.ravel()[cells] for name, plane in self._layers.read(window).items()})
        columns[CLEAR_COUNT] = n_clear = sum(clear.values(), np.zeros(size, np.float32))
        is_clear_in = (np.logical_or.reduce([clear[position] for position in own]) for own in self._periods if own)
        lacks = [~is_observed, n_clear == 0, sum(is_clear_in, np.zeros(size, np.int16)) < self._min_periods]
        columns[_STATE] = state = np.full(size, USABLE, np.uint8)
        for number, is_lacking in reversed(list(enumerate(lacks, 1))):
            state[is_lacking] = number
        return columns

    def _evaluate(self, columns: dict[Any, NDArray]) -> Cells:
        features, mask = self._query.run(columns)
        state, is_masked = columns[_STATE], mask > 0
        state[is_masked] = mask[is_masked] + len(NODATA_REASONS)
        return Cells(features, state, columns[CLEAR_COUNT])


def _batches(parts: Iterable[dict[Any, NDArray]], rows: int) -> Iterator[dict[Any, NDArray]]:
    """Joins tiles that hold few cells, since planning the query costs more than running it on them."""
    waiting: list[dict[Any, NDArray]] = []
    count = 0
    for part in parts:
        if count >= rows:
            yield _joined(waiting)
            waiting, count = [], 0
        waiting.append(part)
        count += len(part[_STATE])
    yield _joined(waiting)


def _joined(parts: list[dict[Any, NDArray]]) -> dict[Any, NDArray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
