"""CSV files and workbooks that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+@-]")


class Sheet(NamedTuple):
    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


def write_workbook(path: Path, sheets: Iterable[Sheet]) -> None:
    from xlsxwriter import Workbook

    options = {"in_memory": True, "nan_inf_to_errors": True, "default_date_format": "yyyy-mm-dd"}
    with Workbook(path, options) as workbook:
        bold = workbook.add_format({"bold": True, "bottom": 1})
        for name, header, rows in sheets:
            sheet = workbook.add_worksheet(name[:31])
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), len(header) - 1)
            for col, title in enumerate(header):
                sheet.write_string(0, col, title, bold)
                texts = [row[col] for row in rows[:100] if isinstance(row[col], str)]
                sheet.set_column(col, col, min(max(10, len(title) + 2, *map(len, texts)) + 2, 100))
            # Text goes through write_string, since write would turn some of it into formulas and links.
            writers = {
                bool: sheet.write_boolean,
                int: sheet.write_number,
                float: sheet.write_number,
                date: sheet.write_datetime,
            }
            for line, row in enumerate(rows, 1):
                for col, value in enumerate(row):
                    if write := writers.get(type(value)):
                        write(line, col, value)
                    elif value is not None:
                        sheet.write_string(line, col, str(value))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a class named =1+1. An apostrophe before it keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
