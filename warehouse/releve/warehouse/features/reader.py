"""Features of any cells of one partition, on the experiment's grid."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import calendar_of
from releve.warehouse.features.plan import CLEAR_COUNT
from releve.warehouse.features.query import FeatureQuery
from releve.warehouse.features.states import NODATA_REASONS, USABLE
from releve.warehouse.grid import Window
from releve.warehouse.imagery.layers import LayerReader
from releve.warehouse.imagery.observations import Observations
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.parallel import in_order
from releve.warehouse.region import TileCells, by_tile
from releve.warehouse.sensor import Partition

_STATE = "_state"
_VALUES_PER_THREAD = 2**24


class Cells(NamedTuple):
    features: NDArray[np.float32]
    state: NDArray[np.uint8]
    n_clear: NDArray

    @classmethod
    def joined(cls, parts: Sequence["Cells"], positions: Sequence[NDArray]) -> "Cells":
        """`positions`, one after another, say where the parts' rows belong."""
        back = np.argsort(np.concatenate(positions))
        return cls(*(np.concatenate(arrays)[back] for arrays in zip(*parts, strict=True)))


class FeatureReader:
    def __init__(
        self,
        experiment: Experiment,
        partition: Partition,
        sources: Sequence[Observations],
        days: Sequence[int] | None,
        wanted: Sequence[str],
    ) -> None:
        study, settings = experiment.study, experiment.settings.features
        self._sources = sources
        self._dates: list[list[date | None]] = [source.dates for source in sources]
        year_starts = study.sensors[partition.sensor].settings.year_starts
        self._calendar = calendar_of(settings, self._dates, days, year_starts)
        self._query = FeatureQuery(experiment.plan, wanted, self._calendar)
        self._min_windows = 0 if settings.fill == "mean" else settings.min_clear_share * len(self._calendar.midpoints)
        self._layers = LayerReader(study, experiment.grid, self._query.layers)
        # The first source's dates are read even without bands, since they decide which cells are usable.
        self._bands: dict[tuple[int, int], dict[str, str]] = defaultdict(
            dict, {(0, position): {} for window in self._calendar.dates[0] for position in window}
        )
        for (source, band, position), column in self._query.inputs.items():
            self._bands[source, position][band] = column
        width = len(self._query.columns) + len(wanted)
        self.batch_rows = max(1024, _VALUES_PER_THREAD // width)
        self.tile_size = study.settings.compute.tile_size or (2 * TILE if self.batch_rows >= 4 * TILE**2 else TILE)
        self.threads = max(1, min(study.threads, 16 * _VALUES_PER_THREAD // (width * TILE**2)))
        """Fewer than the study's where very wide tiles would otherwise fill the memory."""

    def close(self) -> None:
        self._layers.close()

    def in_window(self, window: Window, inside: NDArray[np.bool_]) -> Cells:
        """The cells that `inside` marks, row by row."""
        return self._evaluate(self._gather(window, slice(None) if inside.all() else np.flatnonzero(inside)))

    def at(self, rows: NDArray, cols: NDArray) -> Cells:
        """Scattered cells, in the order given."""
        tiles = by_tile(rows, cols, TILE)
        gathered = in_order(lambda tile: self._gather(tile.window, tile.places), tiles, self.threads)
        parts = [self._evaluate(batch) for batch in _batches(gathered, self.batch_rows)]
        return Cells.joined(parts, [tile.members for tile in tiles])

    def near(self, rows: NDArray, cols: NDArray) -> Cells:
        """As `at`, for cells that mostly lie close together."""
        window, _, places = TileCells.of(rows, cols)
        if window.size > 2 * max(self.batch_rows, TILE**2):
            return self.at(rows, cols)
        return self._evaluate(self._gather(window, places))

    def _gather(self, window: Window, cells: NDArray | slice) -> dict[str, NDArray]:
        size = window.size if isinstance(cells, slice) else len(cells)
        columns, clear, is_observed = {}, {}, np.zeros(size, bool)
        for (source, position), bands in self._bands.items():
            found = self._sources[source].read(self._dates[source][position], list(bands), window)
            columns.update(
                {name: plane.ravel()[cells] for name, plane in zip(bands.values(), found.values, strict=True)}
            )
            if source == 0:
                clear[position] = found.is_clear.ravel()[cells]
                is_observed |= found.is_observed.ravel()[cells]
        columns.update({name: plane.ravel()[cells] for name, plane in self._layers.read(window).items()})
        columns[CLEAR_COUNT] = n_clear = sum(clear.values(), np.zeros(size, np.float32))
        clear_windows = sum(
            (
                np.logical_or.reduce([clear[position] for position in dates])
                for dates in self._calendar.dates[0]
                if dates
            ),
            np.zeros(size, np.int16),
        )
        lacks = [~is_observed, n_clear == 0, clear_windows < self._min_windows]
        columns[_STATE] = state = np.full(size, USABLE, np.uint8)
        for number, is_lacking in reversed(list(enumerate(lacks, 1))):
            state[is_lacking] = number
        return columns

    def _evaluate(self, columns: dict[str, NDArray]) -> Cells:
        features, mask = self._query.run(columns)
        state, is_masked = columns[_STATE], mask > 0
        state[is_masked] = mask[is_masked] + len(NODATA_REASONS)
        return Cells(features, state, columns[CLEAR_COUNT])


def _batches(parts: Iterable[dict[str, NDArray]], rows: int) -> Iterator[dict[str, NDArray]]:
    """Joins tiles that hold few cells, since planning the query costs more than running it on them."""
    waiting: list[dict[str, NDArray]] = []
    count = 0
    for part in parts:
        if count >= rows:
            yield _joined(waiting)
            waiting, count = [], 0
        waiting.append(part)
        count += len(part[_STATE])
    yield _joined(waiting)


def _joined(parts: list[dict[str, NDArray]]) -> dict[str, NDArray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
