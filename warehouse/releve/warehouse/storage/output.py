"""Writing a step's new version. Nothing shows until its entry is published in the manifest."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from releve.sql import identifier
from releve.warehouse.grid import parse_crs
from releve.warehouse.storage.layout import WAREHOUSE
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.tables import Table

if TYPE_CHECKING:
    import duckdb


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

    def write(self, table: Table, rows: "duckdb.DuckDBPyRelation | Sequence[Mapping[str, Any]]") -> None:
        """Store rows in the table's declared columns, types and order. Geometry comes as WKB."""
        import duckdb
        import pyarrow as pa
        import pyarrow.parquet as pq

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
        stored = rows.project(", ".join(selected)).order(", ".join(map(identifier, table.keys))).to_arrow_table()
        if stored.group_by(list(table.keys), use_threads=False).aggregate([]).num_rows < stored.num_rows:
            raise RuntimeError(f"{table.name} would hold two rows with the same {', '.join(table.keys)}")
        if any(column.type == "geometry" for column in table.columns):
            stored = stored.replace_schema_metadata({"geo": _geoparquet_metadata(self._crs)})
        path = self.store(table, ".parquet", lambda to: pq.write_table(stored, to, compression="zstd"))
        self.add(table, path, stored.num_rows)

    def store(self, table: Table, suffix: str, write: Callable[[Path], Any]) -> str:
        """Have `write` make a file, and name it after its content. An equal file that is there is kept."""
        folder = WAREHOUSE.joinpath(table.name, *map(str, self._constants.values()))
        (self._root / folder).mkdir(parents=True, exist_ok=True)
        unfinished = self._root / folder / f".{uuid4().hex}{suffix}"
        try:
            write(unfinished)
            with unfinished.open("rb") as file:
                path = folder / f"{hashlib.file_digest(file, 'sha256').hexdigest()[:20]}{suffix}"
            if not (self._root / path).exists():
                unfinished.replace(self._root / path)
        finally:
            unfinished.unlink(missing_ok=True)
        return path.as_posix()

    def attach_arrays(self, table: Table, arrays: Mapping[str, Any]) -> str:
        """Store arrays beside a table's files, and return their path."""
        self.entry.attachments.append(self.store(table, ".npz", lambda to: np.savez(to, allow_pickle=False, **arrays)))
        return self.entry.attachments[-1]

    def add(self, table: Table, path: str, rows: int) -> None:
        self.entry.files.setdefault(table.name, []).append(path)
        self.entry.rows[table.name] = self.entry.rows.get(table.name, 0) + rows


def _geoparquet_metadata(crs: str) -> str:
    # DuckDB would leave this out of a file without rows.
    geometry = {"encoding": "WKB", "geometry_types": [], "crs": parse_crs(crs).to_json_dict()}
    return json.dumps({"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geometry}})
