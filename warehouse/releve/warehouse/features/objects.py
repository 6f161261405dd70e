"""Features of objects: statistics of the features of their cells."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from releve.sql.objects import object_query
from releve.warehouse.arrow import as_matrix, with_nulls
from releve.warehouse.cells import cells_inside, central_cells, concatenate, only
from releve.warehouse.features.cells import Cells
from releve.warehouse.features.plan import BRIGHTNESS, FeaturePlan
from releve.warehouse.features.reader import FeatureReader
from releve.warehouse.features.running import run_shut_off
from releve.warehouse.features.states import FIRST_MASK, USABLE
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.parallel import in_order

MOST_CELLS = 40_000
"""A larger object is summarised from an even sample of its cells."""


def cell_features(plan: FeaturePlan, wanted: Sequence[str]) -> list[str]:
    """What must be read of each cell to give these features of an object."""
    names = [name for own in wanted if (name := plan.summaries[own].feature)]
    return list(dict.fromkeys([*names, *[BRIGHTNESS] * (plan.is_sunlit and bool(wanted))]))


class ObjectReader:
    def __init__(self, reader: FeatureReader, plan: FeaturePlan, wanted: Sequence[str]) -> None:
        """`reader` gives the `cell_features`."""
        self._reader, self._width = reader, len(wanted)
        positions = {name: position for position, name in enumerate(cell_features(plan, wanted))}
        summaries = [
            (positions.get(plan.summaries[name].feature, 0), plan.summaries[name].statistic) for name in wanted
        ]
        self._sql = object_query(summaries, positions.get(BRIGHTNESS) if plan.is_sunlit else None)
        self._is_counted = any(statistic == "count" for _, statistic in summaries)

    def of(self, polygons: NDArray, threads: int) -> Cells:
        """A row for each polygon, given in cell units.

        One that is mostly under a mask is masked, and one without a usable cell is no data.
        """
        batches = list(self._batches(polygons))
        parts = list(in_order(lambda batch: self._summarise(polygons[batch]), batches, threads))
        return Cells.joined(parts, batches)

    def _batches(self, polygons: NDArray) -> Iterator[NDArray]:
        """Neighbours, few enough for their cells to be held at once."""
        side = max(TILE, math.isqrt(self._reader.batch_rows) // TILE * TILE)
        left, top = shapely.bounds(polygons)[:, :2].T // side
        order = np.lexsort((left, top))
        cells = np.cumsum(np.minimum(shapely.area(polygons[order]) + 1, 4 * MOST_CELLS))
        is_next = (np.diff(left[order]) != 0) | (np.diff(top[order]) != 0)
        for block in np.split(np.arange(len(order)), np.flatnonzero(is_next) + 1):
            share = (cells[block] - cells[block[:1]]) // self._reader.batch_rows
            yield from np.split(order[block], np.flatnonzero(np.diff(share)) + 1)

    def _summarise(self, polygons: NDArray) -> Cells:
        count = len(polygons)
        inside = cells_inside(polygons, MOST_CELLS)
        is_tiny = np.bincount(inside.shape, minlength=count) == 0
        cells = concatenate([inside, central_cells(only(polygons, is_tiny))])
        found = self._reader.near(cells.row, cells.col)
        is_usable = found.state == USABLE
        usable = slice(None) if is_usable.all() else is_usable
        unit = cells.shape[usable]
        features = np.full((count, self._width), np.nan, np.float32)
        if self._width:
            columns = {f"f{position}": with_nulls(values[usable]) for position, values in enumerate(found.features.T)}
            counts = {"stands_for": np.array(cells.stands_for[usable])} if self._is_counted else {}
            result = run_shut_off(self._sql, pa.table({"unit": unit.astype(np.int32), **columns, **counts}))
            features[result["unit"].to_numpy()] = as_matrix(result, result.column_names[1:])
        n_clear = np.zeros(count, np.float32)
        np.maximum.at(n_clear, cells.shape, found.n_clear)
        return Cells(features, _states(cells.shape, found.state, count), n_clear)


def _states(unit: NDArray, states: NDArray, count: int) -> NDArray[np.uint8]:
    if not states.any():
        return np.full(count, USABLE, np.uint8)
    kinds = max(int(states.max()), FIRST_MASK) + 1
    cells = np.bincount(unit * kinds + states, minlength=count * kinds).reshape(count, kinds)
    is_masked = 2 * cells[:, FIRST_MASK:].sum(axis=1) > cells.sum(axis=1)
    unmasked = np.where(cells[:, USABLE] > 0, USABLE, cells[:, :FIRST_MASK].argmax(axis=1))
    return np.where(is_masked, FIRST_MASK + cells[:, FIRST_MASK:].argmax(axis=1), unmasked).astype(np.uint8)
