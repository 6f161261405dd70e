"""A scene as Parquet: a row per observed cell, a column per band in its stored type, a row group per tile."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from releve.warehouse.arrow import with_nulls
from releve.warehouse.grid import Window
from releve.warehouse.imagery.reading import NOT_OBSERVED, Plane
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.imagery.scene import Band

CELL_COLUMNS = [("row", pa.int32()), ("col", pa.int32())]


class TileWriter:
    """Writes rows that start with `row` and `col`, one tile at a time."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.rows = 0
        self._path, self._schema = path, schema
        self._writer: pq.ParquetWriter | None = None

    def close(self) -> None:
        (self._writer or self._open(pa.RecordBatch.from_pylist([], self._schema))).close()

    def write(self, tile: pa.RecordBatch) -> None:
        if tile.num_rows:
            self._writer = self._writer or self._open(tile)
            self._writer.write_batch(tile, row_group_size=tile.num_rows)
            self.rows += tile.num_rows

    def _open(self, first: pa.RecordBatch) -> pq.ParquetWriter:
        encodings = {name: _encoding(name, first[name]) for name in first.schema.names}
        return pq.ParquetWriter(
            self._path,
            self._schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=[name for name, encoding in encodings.items() if encoding is None],
            column_encoding={name: encoding for name, encoding in encodings.items() if encoding},
            write_statistics=["row", "col"],
            write_batch_size=TILE * TILE,
            max_rows_per_page=TILE * TILE,
            store_schema=False,
        )


def _encoding(name: str, example: pa.Array) -> str | None:
    """None is a dictionary."""
    if name in ("row", "col", "flag", "outcome"):
        return "PLAIN"  # long runs and repeats, which the compressor finds soonest
    if not pa.types.is_floating(example.type):
        return "DELTA_BINARY_PACKED"  # DuckDB reads split byte streams for floats only
    # Many floats are scaled whole numbers, and take few values.
    return None if 4 * len(example.unique()) < len(example) else "BYTE_STREAM_SPLIT"


class TileFile:
    """Reads any window of a file that a `TileWriter` wrote, from any thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._metadata = pq.read_metadata(path)
        self.windows: list[Window] = []
        self._groups_by_tile: dict[Window, list[int]] = defaultdict(list)
        for group in range(self._metadata.num_row_groups):
            rows, cols = (self._metadata.row_group(group).column(column).statistics for column in (0, 1))
            self.windows.append(Window(rows.min, cols.min, rows.max - rows.min + 1, cols.max - cols.min + 1))
            for tile in self.windows[-1].tiles(TILE):
                self._groups_by_tile[tile].append(group)

    def reaches(self, window: Window) -> bool:
        return bool(self._groups_in(window))

    def read_into(self, window: Window, columns: dict[str, NDArray]) -> None:
        """Copy columns into arrays of the window's shape. Cells without a row are left as they are."""
        groups = self._groups_in(window)
        if not groups:
            return
        with pq.ParquetFile(self._path, metadata=self._metadata, pre_buffer=False) as file:
            for group in groups:
                held = self.windows[group]
                part = held.overlap(window)
                assert part is not None
                is_dense = self._metadata.row_group(group).num_rows == held.size
                table = file.read_row_group(
                    group, [*columns] if is_dense else ["row", "col", *columns], use_threads=False
                )
                if is_dense:
                    for name, out in columns.items():
                        out[part.slices_in(window)] = _values(table[name], out).reshape(held.shape)[
                            part.slices_in(held)
                        ]
                    continue
                rows, cols = table["row"].to_numpy() - window.row, table["col"].to_numpy() - window.col
                inside = (rows >= 0) & (rows < window.height) & (cols >= 0) & (cols < window.width)
                chosen = slice(None) if part == held else inside
                cells = rows[chosen].astype(np.intp) * window.width + cols[chosen]
                for name, out in columns.items():
                    out.reshape(-1, copy=False)[cells] = _values(table[name], out)[chosen]

    def _groups_in(self, window: Window) -> list[int]:
        near = {group for tile in window.tiles(TILE) for group in self._groups_by_tile.get(tile, ())}
        return sorted(group for group in near if self.windows[group].overlap(window))


def _values(column: pa.ChunkedArray, out: NDArray) -> NDArray:
    """Nulls come as NaN."""
    return (column.cast(pa.from_numpy_dtype(out.dtype), safe=False) if column.null_count else column).to_numpy()


def pixel_schema(bands: Sequence[Band]) -> pa.Schema:
    required = [pa.field(name, kind, nullable=False) for name, kind in [*CELL_COLUMNS, ("flag", pa.uint8())]]
    return pa.schema([*required, *((band.name, pa.from_numpy_dtype(np.dtype(band.dtype))) for band in bands)])


def pixel_rows(schema: pa.Schema, window: Window, flags: NDArray, planes: Sequence[Plane]) -> pa.RecordBatch:
    is_observed = flags.ravel() != NOT_OBSERVED
    kept = slice(None) if is_observed.all() else is_observed
    cells = [pa.array(values[kept]) for values in (*window.cells(), flags.ravel())]
    bands = [with_nulls(plane.values.ravel()[kept], plane.is_valid.ravel()[kept]) for plane in planes]
    return pa.record_batch([*cells, *bands], schema=schema)
