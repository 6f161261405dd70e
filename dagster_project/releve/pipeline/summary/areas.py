"""What an experiment's maps show, in a few lines."""

from duckdb import DuckDBPyConnection
from rich import box
from rich.console import Console
from rich.table import Column, Table

from releve.warehouse.errors import listing
from releve.warehouse.report.words import AreaUnit

_MOST_YEARS = 6
_MOST_ZONES = 6


def print_areas(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        f"select year, sensor, class, status, area_m2 from class_areas where {of_experiment} and zone = 'all' "
        "order by class is null, class, status"
    ).fetchall()
    maps = sorted({(year, sensor) for year, sensor, *_ in rows})
    if not maps:
        return
    total = sum(area for *_, area in rows) / len(maps)
    unit, per_unit, digits = _unit_for(total)
    areas = {(year, sensor, name, status): area / per_unit for year, sensor, name, status, area in rows}
    change = db.execute(
        "select class, status, change_pct from area_change "
        f"where {of_experiment} and zone = 'all' and year_from = {maps[0][0]} and year_to = {maps[-1][0]}"
    ).fetchall()
    changes = {(name, status): percent for name, status, percent in change}
    shown = maps if len(maps) <= _MOST_YEARS else [*maps[:1], *maps[1 - _MOST_YEARS :]]
    has_sensors = len({sensor for _, sensor in maps}) > 1
    table = Table(Column(f"Mapped area, {unit}", overflow="fold"), box=box.SIMPLE_HEAD, pad_edge=False)
    for header in [
        *(f"{year} {sensor}" if has_sensors else str(year) for year, sensor in shown),
        *["Change*"] * bool(changes),
    ]:
        table.add_column(header, justify="right", no_wrap=True)
    for name, status in dict.fromkeys((name, status) for _, _, name, status, _ in rows):
        percent = changes.get((name, status))
        cells = [f"{areas.get((*own, name, status), 0):,.{digits}f}" for own in shown]
        table.add_row(name or f"({status})", *cells, *["" if percent is None else f"{percent:+.1f}%"] * bool(changes))
    console.print(table)
    if changes:
        console.print(f"  * From {maps[0][0]} to {maps[-1][0]}, on ground observed in both years.\n")


def print_estimates(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        "select sample, if(quantity = 'area', year::varchar, 'net change'), class, area_m2, area_low_m2, area_high_m2 "
        f"from area_estimates where {of_experiment} and quantity in ('area', 'net_change') order by all"
    ).fetchall()
    if not rows:
        return
    unit, per_unit, digits = _unit_for(max(abs(row[3] or 0) for row in rows))
    table = Table(
        "Sample", "Of", "Class", f"Estimated area, {unit}", "95% interval", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for sample, when, name, *areas in rows:
        area, low, high = ("unknown" if own is None else f"{own / per_unit:,.{digits}f}" for own in areas)
        table.add_row(sample, when, name, area, f"{low} to {high}")
    console.print(table)


def print_diversity(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        f"select zone, year, shannon_bits, richness from diversity where {of_experiment} and shannon_bits is not null "
        "qualify year = max(year) over () order by zone != 'all', zone"
    ).fetchall()
    if rows:
        zones = listing((f"{zone} {bits:.2f} ({richness} classes)" for zone, _, bits, richness in rows), _MOST_ZONES)
        console.print(f"  Shannon diversity in {rows[0][1]}, in bits: {zones}\n")


def print_forest_limit(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        "select year_from, limit_from_m, year_to, limit_to_m, shift_m from forest_limit_shifts "
        f"where {of_experiment} and zone = 'all' and shift_m is not null order by year_to - year_from desc limit 1"
    )
    for earlier, low, later, high, shift in rows.fetchall():
        console.print(
            f"  Upper forest limit: {low:,.0f} m in {earlier} and {high:,.0f} m in {later}, a shift of "
            f"{shift:+,.0f} m\n"
        )


def _unit_for(area_m2: float) -> tuple[str, float, int]:
    """Its name, its square metres, and the digits to show."""
    unit, per_unit = AreaUnit.suiting(area_m2)
    return unit, per_unit, 2 if area_m2 / per_unit < 50 else 1
