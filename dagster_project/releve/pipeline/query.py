"""Answering `releve sql`."""

import csv
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from releve.warehouse.access import add_predict_functions, open_catalog, remove_predict_functions, show_latest_catalog
from releve.warehouse.engine import load_spatial
from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import CATALOG

LIST_TABLES = "select view_name as name, comment from duckdb_views() where database_name = 'warehouse' order by name"
_TABLE_ROWS = 200


class Reader:
    """A warehouse that is open for queries. Functions that take longer to load than most queries wait until named."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.connection = open_catalog(root)
        self._catalog = self._catalog_on_disk()
        self._has_spatial = self._has_models = False

    def print_result(self, sql: str, output_format: str) -> None:
        """Of the last statement, where there are several."""
        if not self._has_spatial and re.search(r"\bst_\w", sql, re.IGNORECASE):
            load_spatial(self.connection)
            self._has_spatial = True
        if not self._has_models and re.search(r"\b(predict|confidence)_\w", sql, re.IGNORECASE):
            add_predict_functions(self.connection, self.root)
            self._has_models = True
        if (rows := self.connection.sql(sql)) is not None:
            _print(rows, output_format)

    def note_what_is_behind(self) -> None:
        behind = "select step from warehouse.freshness where state in ('stale', 'failed')"
        if count := len(self.connection.execute(behind).fetchall()):
            results = "1 result is" if count == 1 else f"{count} results are"
            print(
                f"Note: {results} out of date or failed. See `releve status` or the table freshness.", file=sys.stderr
            )

    def catch_up(self) -> bool:
        """Moves to the catalog that a run has published meanwhile, and to its models. Says whether there was one."""
        catalog = self._catalog_on_disk()
        if catalog == self._catalog or self._is_in_a_transaction():
            return False
        show_latest_catalog(self.connection, self.root)
        if self._has_models:
            remove_predict_functions(self.connection)
            add_predict_functions(self.connection, self.root)
        self._catalog = catalog
        return True

    def _is_in_a_transaction(self) -> bool:
        """Outside one, each statement has a number of its own."""
        try:
            first, second = (self.connection.execute("select txid_current()").fetchall() for _ in range(2))
        except duckdb.TransactionException:
            return True
        return first == second

    def _catalog_on_disk(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = (self.root / CATALOG).stat()
            return status.st_ino, status.st_mtime_ns
        return None


def print_query(root: Path, sql: str, output_format: str) -> None:
    reader = Reader(root)
    with reader.connection:
        reader.note_what_is_behind()
        try:
            reader.print_result(sql, output_format)
        except duckdb.Error as error:
            raise StudyError(
                f"{without_traceback(error)}\n`releve sql` without a query lists the tables, or in a terminal opens a "
                "prompt where .tables does."
            ) from None


def without_traceback(error: Exception) -> str:
    """DuckDB adds one to what a Python function raised."""
    return str(error).partition("\n\nAt:")[0]


def _print(rows: duckdb.DuckDBPyRelation, output_format: str) -> None:
    if output_format == "table" and rows.columns == ["explain_key", "explain_value"]:
        print(*(plan for _, plan in rows.fetchall()), sep="\n")
    elif output_format == "table":
        rows.show(max_rows=_TABLE_ROWS, max_width=None if sys.stdout.isatty() else 10_000, max_col_width=80)
    elif output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(rows.columns)
        writer.writerows(_values(rows))
    else:
        # This numbers the columns that share a name, of which an object would keep only the last.
        rows = rows.project("*") if len(set(rows.columns)) < len(rows.columns) else rows
        sys.stdout.write("[")
        for position, row in enumerate(_values(rows)):
            record = json.dumps(dict(zip(rows.columns, row, strict=True)), ensure_ascii=False, default=_json_value)
            sys.stdout.write(f"{',' if position else ''}\n{record}")
        sys.stdout.write("\n]\n")


def _values(rows: duckdb.DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    """Row by row, with geometry as well-known text."""
    is_shape = [str(kind).startswith("GEOMETRY") for kind in rows.types]
    if any(is_shape):
        rows = rows.project(", ".join(f"#{number}{'::varchar' * own}" for number, own in enumerate(is_shape, 1)))
    while batch := rows.fetchmany(10_000):
        yield from batch


def _json_value(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else str(value)
