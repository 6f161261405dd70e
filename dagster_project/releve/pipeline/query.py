"""Answering `releve sql`."""

import csv
import json
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

from releve.warehouse.access import add_predict_functions, open_catalog
from releve.warehouse.engine import load_spatial
from releve.warehouse.errors import StudyError

LIST_TABLES = "select view_name as name, comment from duckdb_views() where database_name = 'warehouse' order by name"
_TABLE_ROWS = 200


def print_query(root: Path, sql: str, output_format: str) -> None:
    with open_catalog(root) as connection:
        # Loading either takes longer than most queries.
        if re.search(r"\bst_\w", sql, re.IGNORECASE):
            load_spatial(connection)
        if re.search(r"\b(predict|confidence)_\w", sql, re.IGNORECASE):
            add_predict_functions(connection, root)
        try:
            if (rows := connection.sql(sql)) is not None:
                _print(rows, output_format)
        except duckdb.Error as error:
            raise StudyError(
                f"{str(error).partition(chr(10) * 2 + 'At:')[0]}\n`releve sql` without a query lists the tables."
            ) from None


def _print(rows: duckdb.DuckDBPyRelation, output_format: str) -> None:
    if output_format == "table":
        rows.show(max_rows=_TABLE_ROWS, max_width=None if sys.stdout.isatty() else 10_000, max_col_width=80)
    elif output_format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(rows.columns)
        writer.writerows(_values(rows))
    else:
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
