"""What the UI shows of a result."""

from typing import Any

import dagster as dg

from releve.sql import identifier
from releve.warehouse.steps.base import Step
from releve.warehouse.tables.declaration import Table

_PREVIEW_ROWS = 8
_PREVIEW_COLUMNS = 16


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(name, kind, description) for name, kind, description in table.columns])


def result_metadata(step: Step, was_computed: bool) -> dict[str, Any]:
    name = step.main_table.name
    with step.database(step.entry, with_needs=False) as db:
        shown = [column for column in db.table(name).columns if column != "geometry"][:_PREVIEW_COLUMNS]
        rows = db.table(name).project(", ".join(map(identifier, shown))).limit(_PREVIEW_ROWS).fetchall()
        metrics = step.metrics(db)
    # A table, and not Markdown, so that a class name stays text.
    preview = [dg.TableRecord(dict(zip(shown, map(_cell, row), strict=True))) for row in rows]
    return {
        "dagster/row_count": step.entry.rows[name],
        "result": "computed" if was_computed else "unchanged",
        "tables": ", ".join(step.entry.files),
        **metrics,
        **({"notes": " ".join(step.entry.notes)} if step.entry.notes else {}),
        **({"preview": dg.MetadataValue.table(preview)} if preview else {}),
    }


def _cell(value: Any) -> str | int | float | bool | None:
    if isinstance(value, float):
        return round(value, 4)
    return value if value is None or isinstance(value, int) else str(value)[:200]
