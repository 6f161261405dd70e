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
from releve.warehouse.region import by_tile
from releve.warehouse.sensor import Partition

_STATE = "state"
_VALUES_PER_THREAD = 2**24


class Cells(NamedTuple):
    features: NDArray[np.float32]
    state: NDArray[np.uint8]
    n_clear: NDArray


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
        self._batch_rows = max(1024, _VALUES_PER_THREAD // width)
        self.tile_size = study.settings.compute.tile_size or (2 * TILE if self._batch_rows >= 4 * TILE**2 else TILE)
        self.threads = max(1, min(study.threads, 16 * _VALUES_PER_THREAD // (width * TILE**2)))
        """Fewer than the study's where very wide tiles would otherwise fill the memory."""

    def close(self) -> None:
        self._layers.close()

    def in_window(self, window: Window, inside: NDArray[np.bool_]) -> Cells:
        """The cells that `inside` marks, row by row."""
        return self._evaluate(self._gather(window, slice(None) if inside.all() else np.flatnonzero(inside)))

    def at(self, rows: NDArray, cols: NDArray) -> Cells:
        """Scattered cells, in the order given."""
        order, tiles = by_tile(rows, cols, TILE)
        gathered = in_order(lambda tile: self._gather(*tile), tiles or [(Window(0, 0, 1, 1), order)], self.threads)
        parts = [self._evaluate(batch) for batch in _batches(gathered, self._batch_rows)]
        back = np.argsort(order)
        return Cells(*(np.concatenate(arrays)[back] for arrays in zip(*parts, strict=True)))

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
        columns[_STATE] = np.select(lacks, np.arange(1, len(lacks) + 1, dtype=np.uint8), np.uint8(USABLE))
        return columns

    def _evaluate(self, columns: dict[str, NDArray]) -> Cells:
        features, mask = self._query.run(columns)
        state = np.where(mask > 0, mask + len(NODATA_REASONS), columns[_STATE]).astype(np.uint8)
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
