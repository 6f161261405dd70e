"""What the UI shows of a result."""

import re
import string
from base64 import b64encode
from typing import Any

import dagster as dg

from releve.sql import identifier
from releve.warehouse.export.results import Results
from releve.warehouse.report.charts.bars import MOST_ROWS
from releve.warehouse.report.figure import Figure
from releve.warehouse.report.figures import SECTIONS, figures_of
from releve.warehouse.report.subject import Subject
from releve.warehouse.steps.base import Database, Step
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
        metrics, figures = step.metrics(db), _figures(step, db)
    # A table, and not Markdown, so that a class name stays text.
    preview = [dg.TableRecord(dict(zip(shown, map(_cell, row), strict=True))) for row in rows]
    return {
        "dagster/row_count": step.entry.rows[name],
        "result": "computed" if was_computed else "unchanged",
        "tables": ", ".join(step.entry.files),
        **metrics,
        **({"notes": " ".join(step.entry.notes)} if step.entry.notes else {}),
        **figures,
        **({"preview": dg.MetadataValue.table(preview)} if preview else {}),
    }


def _figures(step: Step, db: Database) -> dict[str, dg.MetadataValue]:
    """Those of the report that are drawn from the step's own tables."""
    own = step.entry.files.keys()
    sections = [section for section, tables in SECTIONS.items() if own & tables.keys()]
    if not sections:
        return {}
    others = (entry for entry in step.study.manifest.entries.values() if own.isdisjoint(entry.files))
    experiment = step.experiment.name if step.is_per_experiment else next(iter(step.study.experiments))
    subject = Subject(Results(step.study, db, [step.entry, *others]), experiment)
    return {figure.title: _shown(figure) for section in sections for figure in figures_of(subject, section, own)}


def _shown(figure: Figure) -> dg.MetadataValue:
    if figure.chart is None:
        header, *rows = ([str(cell) for cell in row] for row in figure.table)
        return dg.MetadataValue.table([dg.TableRecord(dict(zip(header, row, strict=True))) for row in rows[:MOST_ROWS]])
    caption = re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", figure.caption)
    return dg.MetadataValue.md(
        f"![](data:image/svg+xml;base64,{b64encode(figure.chart.encode()).decode()})\n\n{caption}"
    )


def _cell(value: Any) -> str | int | float | bool | None:
    if isinstance(value, float):
        return round(value, 4)
    return value if value is None or isinstance(value, int) else str(value)[:200]
