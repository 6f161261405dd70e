"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+@-]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a class named =1+1. An apostrophe before it keeps it text."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
