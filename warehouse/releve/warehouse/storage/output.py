"""Writing a step's new version. Nothing shows until its entry is published in the manifest."""

import filecmp
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from releve.sql import identifier
from releve.warehouse.grid import parse_crs
from releve.warehouse.storage.arrays import save_arrays
from releve.warehouse.storage.layout import WAREHOUSE, drafting, put_in_place
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.tables.declaration import Table

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

Rows: TypeAlias = "duckdb.DuckDBPyRelation | Sequence[Mapping[str, Any]]"
ROWS_IN_A_GROUP = 122_880


class Output:
    def __init__(
        self,
        root: Path,
        db: "duckdb.DuckDBPyConnection",
        entry: Entry,
        constants: Mapping[str, str | int],
        crs: str,
    ) -> None:
        """`constants` are the experiment, sensor and year of the step, where it has them."""
        self.entry = entry
        self._root, self._db, self._constants, self._crs = root, db, constants, crs

    def write(self, table: Table, rows: Rows) -> None:
        """Store rows in the table's declared columns, types and order. Geometry comes as WKB."""
        self.write_in_parts(table, [rows], most_in_a_group=ROWS_IN_A_GROUP)

    def write_in_parts(self, table: Table, parts: Iterable[Rows], most_in_a_group: int = 2**20) -> None:
        """As `write`, with one part in memory at a time. Each is ordered by itself, and becomes a row group."""
        import pyarrow.parquet as pq

        counts = []

        def write(path: Path) -> None:
            stored = (group for part in parts for group in self._row_groups(table, part, most_in_a_group))
            first = next(stored, None)
            first = next(self._row_groups(table, [], 1)) if first is None else first
            has_shapes = any(column.type == "geometry" for column in table.columns)
            schema = first.schema.with_metadata({"geo": _geoparquet_metadata(self._crs)} if has_shapes else {})
            with pq.ParquetWriter(path, schema, compression="zstd") as writer:
                for part in chain([first], stored):
                    writer.write_table(part)
                    counts.append(part.num_rows)

        self.add(table, self.store(table, ".parquet", write), sum(counts))

    def _row_groups(self, table: Table, rows: Rows, most: int) -> Iterator["pa.Table"]:
        """At least one, which may be empty."""
        import duckdb
        import pyarrow as pa

        if not isinstance(rows, duckdb.DuckDBPyRelation):
            names = list(rows[0]) if rows else [column.name for column in table.columns]
            rows = self._db.from_arrow(pa.table({name: [row[name] for row in rows] for name in names}))
        selected = []
        for name, kind, _ in table.columns:
            is_constant = name in self._constants and name not in rows.columns
            value = duckdb.ConstantExpression(self._constants[name]) if is_constant else identifier(name)
            selected.append(f"{value}::{'blob' if kind == 'geometry' else kind} as {identifier(name)}")
        if table.more_columns:
            declared = {column.name for column in table.columns}
            selected += [identifier(name) for name in rows.columns if name not in declared]
        ordered = rows.project(", ".join(selected)).order(", ".join(map(identifier, table.keys)))
        with ordered.to_arrow_reader(most) as batches:
            last = batches.schema.empty_table()
            for batch in batches:
                # In this order, two rows with the same keys are neighbours.
                checked = pa.concat_tables([last, group := pa.Table.from_batches([batch])])
                if checked.group_by(list(table.keys), use_threads=False).aggregate([]).num_rows < checked.num_rows:
                    raise RuntimeError(f"{table.name} would hold two rows with the same {', '.join(table.keys)}")
                yield group
                last = group.slice(group.num_rows - 1)
        if not last.num_rows:
            yield last

    def store(self, table: Table, suffix: str, write: Callable[[Path], Any]) -> str:
        """Have `write` make a file, and name it after its content. An equal file that is there is kept."""
        folder = WAREHOUSE.joinpath(table.name, *map(str, self._constants.values()))
        with drafting(self._root / folder, suffix) as draft:
            write(draft)
            with draft.open("rb") as file:
                path = folder / f"{hashlib.file_digest(file, 'sha256').hexdigest()[:20]}{suffix}"
            if not (self._root / path).exists() or not filecmp.cmp(draft, self._root / path, shallow=False):
                put_in_place(draft, self._root / path)
        return path.as_posix()

    def attach_arrays(self, table: Table, arrays: Mapping[str, Any], suffix: str = ".npz") -> str:
        """Store arrays beside a table's files, and return their path."""
        self.entry.attachments.append(self.store(table, suffix, lambda path: save_arrays(path, arrays)))
        return self.entry.attachments[-1]

    def add(self, table: Table, path: str, rows: int) -> None:
        self.entry.files.setdefault(table.name, []).append(path)
        self.entry.rows[table.name] = self.entry.rows.get(table.name, 0) + rows


def _geoparquet_metadata(crs: str) -> str:
    # DuckDB would leave this out of a file without rows.
    geometry = {"encoding": "WKB", "geometry_types": [], "crs": parse_crs(crs).to_json_dict()}
    return json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geometry}})
