"""The files of `out/tables`: a CSV file for each table, and one workbook of them all."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from releve.warehouse.export.files import File
from releve.warehouse.export.results import Results
from releve.warehouse.export.spreadsheet import Sheet, write_csv, write_workbook
from releve.warehouse.storage.layout import OUT
from releve.warehouse.tables import TABLES
from releve.warehouse.tables.declaration import Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

WORKBOOK = OUT / "tables" / "tables.xlsx"
# A table with one of these among its keys has a row per cell, sample, object, group, band or pair of features.
_BULKY_KEYS = {"row", "sample_id", "unit_id", "group_id", "band", "other_feature"}
# Excel takes a million rows, but writing them would take longer than most studies.
_MOST_SHEET_ROWS = 10_000


def _is_bulky(table: Table) -> bool:
    return bool(table.more_columns or _BULKY_KEYS & set(table.keys)) or table.keys == ("object_id",)


_IN_THE_REVIEW_QUEUE = ("suspect_labels", "uncertain_places")
EXPORTED_TABLES = tuple(own for own in TABLES.values() if not _is_bulky(own) and own.name not in _IN_THE_REVIEW_QUEUE)


def csv_files(results: Results) -> Iterator[File]:
    for table in _held(results):
        path = WORKBOOK.with_name(f"{table.name}.csv")
        yield File(path, _sources(results, table), partial(_write_csv, results, table))


def workbook_file(results: Results) -> File:
    return File(WORKBOOK, [_sources(results, table) for table in _held(results)], partial(_write_workbook, results))


def _held(results: Results) -> list[Table]:
    return sorted((table for table in EXPORTED_TABLES if table.name in results), key=lambda table: table.name)


def _sources(results: Results, table: Table) -> list[list[str]]:
    return [entry.files[table.name] for entry in results.entries(table.name)]


def _streamed(relation: "DuckDBPyRelation") -> Iterator[tuple[Any, ...]]:
    while rows := relation.fetchmany(10_000):
        yield from rows


def _write_csv(results: Results, table: Table, path: Path) -> None:
    relation = results.table(table.name)
    write_csv(path, relation.columns, _streamed(relation))


def _write_workbook(results: Results, path: Path) -> None:
    contents, meanings, sheets = [], [], []
    for table in _held(results):
        n_rows = sum(entry.rows[table.name] for entry in results.entries(table.name))
        is_included = n_rows <= _MOST_SHEET_ROWS
        remark = "" if is_included else f" Too long for this workbook: see {table.name}.csv."
        contents.append((table.name, n_rows, table.description + remark))
        meanings += [(table.name, name, meaning) for name, _, meaning in table.columns if name != "geometry"]
        if is_included:
            relation = results.table(table.name)
            sheets.append(Sheet(table.name, relation.columns, relation.fetchall()))
    guide = (
        Sheet("contents", ["table", "rows", "description"], contents),
        Sheet("columns", ["table", "column", "meaning"], meanings),
    )
    write_workbook(path, [guide[0], *sheets, guide[1]])
