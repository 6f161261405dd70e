"""What an experiment's maps show, in a few lines."""

from rich import box
from rich.console import Console
from rich.table import Column, Table

from releve.warehouse.errors import counted, listing
from releve.warehouse.report.subject import Subject, label_of
from releve.warehouse.report.words import metres, period, relative_change
from releve.warehouse.zones import WHOLE_AREA

_MOST_YEARS = 6
_MOST_ZONES = 6


def print_areas(subject: Subject, console: Console) -> None:
    (_, *years), *rows = subject.area_table()
    # Of many years, the first and the last few.
    shown = [column for column in range(len(years)) if column == 0 or column > len(years) - _MOST_YEARS]
    changes = {label_of(row): row for row in subject.change_rows("area_change")}
    table = Table(Column(f"Mapped area, {subject.unit.name}", overflow="fold"), box=box.SIMPLE_HEAD, pad_edge=False)
    for header in [*(years[column] for column in shown), *["Change*"] * bool(changes)]:
        table.add_column(header, justify="right", no_wrap=True)
    for name, *areas in rows:
        change = [relative_change(changes[name])] if name in changes else []
        table.add_row(name, *(areas[column] for column in shown), *change)
    console.print(table)
    if first := next(iter(changes.values()), None):
        console.print(f"  * From {first['year_from']} to {first['year_to']}, on ground observed in both years.\n")


def print_estimates(subject: Subject, console: Console) -> None:
    unit = subject.unit
    table = Table("Sample", "Of", "Class", f"Estimate, {unit.name} (95% interval)", box=box.SIMPLE_HEAD, pad_edge=False)
    for row in (row for rows in subject.estimates for row in rows):
        sign = "" if row["quantity"] == "area" else "+"
        estimate = unit.number(row["area_m2"], sign) + unit.interval(row, sign)
        table.add_row(row["sample"], "net change, " * bool(sign) + period(row), row["class"], estimate)
    if table.rows:
        console.print(table)


def print_diversity(subject: Subject, console: Console) -> None:
    if rows := sorted(subject.diversity, key=lambda row: row["zone"] != WHOLE_AREA):
        zones = (f"{row['zone']} {row['shannon_bits']:.2f} ({counted(row['richness'], 'class')})" for row in rows)
        console.print(f"  Shannon diversity in {rows[0]['year']}, in bits: {listing(zones, _MOST_ZONES)}\n")


def print_forest_limit(subject: Subject, console: Console) -> None:
    for row in subject.change_rows("forest_limit_shifts"):
        if row["shift_m"] is not None:
            console.print(
                f"  Upper forest limit: {metres(row['limit_from_m'])} in {row['year_from']} and "
                f"{metres(row['limit_to_m'])} in {row['year_to']}, a shift of {metres(row['shift_m'], '+')}\n"
            )
