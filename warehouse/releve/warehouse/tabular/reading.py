"""Delimited text and spreadsheets, read as text: only the caller knows that 91E0 is not a number."""

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.limits import MAX_LABELS

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".tab", ".txt"}
ROWS_THAT_SHOW_THE_LAYOUT = 200
NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/+TZ-]*|.*\b\d{1,2}\b.*\b\d{4}")

Row = tuple[int, list[str]]


def read_table(path: Path, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """Every cell as stripped text, "" where empty, indexed by its line or row number in the file.

    Titles above the header, empty rows and repeats of the header are left out. Columns without a name,
    as in a bare list of dates, are called column1, column2 and so on.
    """
    if not path.is_file():
        raise StudyError(f"{path} does not exist. Check the path.")
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    numbered = _sheet_rows(path, sheet) if is_workbook else _text_rows(path, encoding)
    rows = [(line, cells) for line, cells in numbered if any(cells)]
    if not rows:
        raise StudyError(f"{path.name} is empty.")
    header, body = _split_off_header(rows)
    width = len(header)
    for line, cells in body:
        if any(cells[width:]):
            raise StudyError(
                f"{path.name}, line {line} has {_extent(cells)} values, but the header has {width}: "
                f"{listing(cells)}. Put quotes round values that hold the separator, such as decimal commas."
            )
    names = [" ".join(name.split()) or f"column{number}" for number, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise StudyError(f'{path.name} has several columns called "{repeated[0]}". Rename all but one.')
    table = pd.DataFrame(
        [cells[:width] + [""] * (width - len(cells)) for _, cells in body],
        index=pd.Index([line for line, _ in body], dtype="int64", name="row" if is_workbook else "line"),
        columns=names,
        dtype="str",
    )
    return table[[name for name, given in zip(names, header, strict=True) if given or table[name].any()]]


def choose_layer(names: Sequence[str], wanted: str | None, file: str, kind: str) -> str:
    """The layer or worksheet asked for, or the only one."""
    if not names:
        raise StudyError(f"{file} is empty.")
    if wanted is None:
        if len(names) > 1:
            raise StudyError(
                f'{file} has several {kind}s: {listing(names)}. Choose one in study.toml, such as layer = "{names[0]}".'
            )
        return names[0]
    for name in sorted(names, key=lambda name: name != wanted):
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise StudyError(f'{file} has no {kind} "{wanted}".{did_you_mean(wanted, names)} It has {listing(names)}.')


def refuse_too_many_rows(count: int, file: str) -> None:
    if count > MAX_LABELS:
        raise StudyError(f"{file}: {count:,} rows are more than the limit of {MAX_LABELS:,}. Use a sample.")


def _sheet_rows(path: Path, sheet: str | None) -> Iterator[Row]:
    can_merge = path.suffix.lower() != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=can_merge) for name in workbook.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise StudyError(f"{path.name} cannot be read as a workbook ({error}). Save it again.") from error
    filled = [name for name, cells in sheets.items() if cells.height]
    chosen = sheets[choose_layer(filled, sheet, path.name, "worksheet")]
    rows = chosen.to_python(skip_empty_area=False)
    # A plot's name, merged down over its rows, is stored only in the first.
    for (top, left), (bottom, _) in chosen.merged_cell_ranges if can_merge else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return ((number, [_cell_text(cell) for cell in row]) for number, row in enumerate(rows, 1))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell).strip()


def _text_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    try:
        text = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise StudyError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8. Or, where the study has "
            'its study.toml, name the encoding there, such as encoding = "cp1252" or "utf-16".'
        ) from error
    refuse_too_many_rows(text.count("\n") - 1, path.name)
    csv.field_size_limit(2**31 - 1)  # One polygon as WKT can run to megabytes.
    reader = csv.reader(io.StringIO(text), delimiter=_separator(text), skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise StudyError(
            f"{path.name}, line {line} has a quotation mark that is not closed at the end of its value. "
            "Close or remove it."
        ) from error


def _separator(text: str) -> str:
    """The one that cuts most rows into the same number of cells. Commas lose ties: they may be decimal."""
    lines = list(islice(filter(str.strip, io.StringIO(text[:1_000_000])), ROWS_THAT_SHOW_THE_LAYOUT))

    def rows_that_agree(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)

    return max("\t;,|", key=rows_that_agree)


def _extent(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if cell)


def _split_off_header(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header is the first row that reaches as far to the right as most rows do."""
    extents = [_extent(cells) for _, cells in rows[:ROWS_THAT_SHOW_THE_LAYOUT]]
    counts = Counter(extents)
    usual = max(counts, key=lambda extent: (counts[extent], extent))
    start = next(position for position, extent in enumerate(extents) if extent >= usual)
    if all(NUMBER_OR_DATE.fullmatch(cell) for cell in rows[start][1] if cell):
        if start == 0:
            return [""] * len(rows[0][1]), rows
        start -= 1
    header = rows[start][1]
    return header, [row for row in rows[start + 1 :] if row[1] != header]
