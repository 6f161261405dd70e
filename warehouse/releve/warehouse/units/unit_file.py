"""Stored units, read a part at a time so that a million of them need little memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window
from releve.warehouse.region import by_tile, on_grid
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.tables.learning import UNITS

BLOCK = 1024
"""Units are stored by blocks of this many cells a side."""


class Part(NamedTuple):
    first: int
    """The position of its first unit in the whole file."""
    table: pa.Table
    polygons: NDArray
    """In cell units."""


class UnitFile:
    def __init__(self, root: Path, entry: Entry, crs: str, grid: Grid) -> None:
        self._path, self._crs, self._grid = root / entry.files[UNITS.name][0], crs, grid
        self._metadata = pq.read_metadata(self._path)
        self._windows = [Window(*window) for window in entry.details["windows"]]
        sizes = [self._metadata.row_group(group).num_rows for group in range(len(self._windows))]
        self._firsts = np.cumsum([0, *sizes]).tolist()
        self.numbers = range(len(self._windows))

    def __len__(self) -> int:
        return self._firsts[-1]

    def part(self, number: int) -> Part:
        with pq.ParquetFile(self._path, metadata=self._metadata) as file:
            table = file.read_row_group(number, use_threads=False)
        return Part(self._firsts[number], table, on_grid(shapely.from_wkb(table["geometry"]), self._crs, self._grid))

    def near(self, window: Window) -> Iterator[Part]:
        return (self.part(number) for number in self.numbers if self._windows[number].overlap(window))

    def holding(self, points: NDArray) -> NDArray:
        """For each point in cell units, the smallest unit that holds it, or None."""
        holders = np.full(len(points), None, object)
        xy, present = shapely.get_coordinates(points, return_index=True)
        cols, rows = np.floor(xy.T).astype(np.int64)
        for window, own, _ in by_tile(rows, cols, BLOCK):
            members = present[own]
            near = np.concatenate([holders[:0], *(part.polygons for part in self.near(window.padded(1)))])
            near = near[np.argsort(-shapely.area(near), kind="stable")]
            point, holder = shapely.STRtree(near).query(points[members], predicate="intersects")
            smallest = np.full(len(members), -1)
            np.maximum.at(smallest, point, holder)
            holders[members[smallest >= 0]] = near[smallest[smallest >= 0]]
        return holders

    def evenly(self, most: int) -> NDArray:
        """The polygons of every so many units that are mapped."""
        stride, polygons = max(1, len(self) // most), [np.zeros(0, object)]
        for part in map(self.part, self.numbers):
            is_taken = (part.first + np.arange(len(part.polygons))) % stride == 0
            polygons.append(part.polygons[is_taken & part.table["left_out"].is_null().to_numpy()])
        return np.concatenate(polygons)
