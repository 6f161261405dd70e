"""Composites over date windows, as one query over a table with a row per cell and a column per band and date.

Samples and maps run the same query. A value that is not clear is null, and takes part in nothing.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from releve.sql import indices


class Variable(NamedTuple):
    """A band, or an index of bands, that has a value on each date of its source."""

    source: int
    formula: str
    bands: tuple[tuple[str, str], ...]
    """The band that stands for each symbol of the formula."""
    constants: tuple[tuple[str, float], ...] = ()


class Composite(NamedTuple):
    variable: Variable
    window: int
    statistic: str


class Calendar(NamedTuple):
    dates: tuple[tuple[tuple[int, ...], ...], ...]
    """For each source and window, the positions of the dates that fall in it."""
    midpoints: tuple[float, ...]
    """Of each window, in days."""
    fill: str

    def dates_read(self, composite: Composite) -> list[int]:
        windows = self.dates[composite.variable.source]
        own = [windows[composite.window]] if self.fill == "none" else windows
        return sorted({date for window in own for date in window})


class Input(NamedTuple):
    source: int
    band: str
    date: int


def sole_input(composite: Composite, calendar: Calendar) -> Input | None:
    """The observation that a composite simply is, where it has nothing to combine or compute."""
    variable, dates = composite.variable, calendar.dates_read(composite)
    is_plain = variable.formula == variable.bands[0][0] and composite.statistic != "spread"
    if is_plain and len(dates) == 1 and calendar.dates[variable.source][composite.window]:
        return Input(variable.source, variable.bands[0][1], dates[0])
    return None


def inputs_of(composites: Iterable[Composite], calendar: Calendar) -> dict[Input, str]:
    """The columns that the query reads, with their names. No name holds a user's text."""
    needed = {
        Input(composite.variable.source, band, date)
        for composite in composites
        for date in calendar.dates_read(composite)
        for _, band in composite.variable.bands
    }
    return {observed: f"_o{position}" for position, observed in enumerate(sorted(needed))}


@lru_cache(maxsize=64)
def composite_query(composites: tuple[Composite, ...], calendar: Calendar, carried: tuple[str, ...]) -> str:
    """Selects from the table `observed` the columns `carried`, and the composites as _c0, _c1 and so on."""
    import ibis

    from releve.sql import series as of_series

    inputs = inputs_of(composites, calendar)
    table = ibis.table(dict.fromkeys([*inputs.values(), *carried], "float32"), name="observed")

    def step(columns: dict[Any, Any]) -> dict[Any, Any]:
        """Name these columns in a select of their own, so that later steps do not compute them again."""
        nonlocal table
        if all(isinstance(column.op(), ibis.expr.operations.Field) for column in columns.values()):
            return columns
        names = {key: f"_s{position}" for position, key in enumerate(columns)}
        table = table.select([*(columns[key].name(name) for key, name in names.items()), *carried])
        return {key: table[name] for key, name in names.items()}

    def on_date(variable: Variable, date: int) -> Any:
        bands = {symbol: table[inputs[Input(variable.source, band, date)]] for symbol, band in variable.bands}
        if variable.formula in bands:
            return bands[variable.formula]
        doubles = {symbol: band.cast("float64") for symbol, band in bands.items()}
        return _finite(indices.evaluate(variable.formula, {**doubles, **dict(variable.constants)}))

    needed = dict.fromkeys((c.variable, date) for c in composites for date in calendar.dates_read(c))
    values = step({(variable, date): on_date(variable, date) for variable, date in needed})
    if calendar.fill == "mean":
        by_variable = {variable: [v for (of, _), v in values.items() if of == variable] for variable, _ in values}
        values = step(values | {(variable, None): of_series.mean(series) for variable, series in by_variable.items()})
        values = step(
            {(variable, date): values[variable, date].fill_null(values[variable, None]) for variable, date in needed}
        )

    def combined(composite: Composite) -> Any:
        dates = calendar.dates[composite.variable.source][composite.window]
        series = [values[composite.variable, date] for date in dates]
        return of_series.STATISTICS[composite.statistic](series) if series else ibis.null("float32")

    if calendar.fill == "interpolate" and len(calendar.midpoints) > 1:
        windows = range(len(calendar.midpoints))
        every_window = dict.fromkeys(c._replace(window=window) for c in composites for window in windows)
        known = step({composite: combined(composite) for composite in every_window})
        results = [
            of_series.interpolated(
                [known[c._replace(window=window)] for window in windows], calendar.midpoints, c.window
            )
            for c in composites
        ]
    else:
        results = [combined(composite) for composite in composites]
    named = [result.name(f"_c{position}") for position, result in enumerate(results)]
    return str(ibis.to_sql(table.select([*named, *carried]), dialect="duckdb", pretty=False))


def _finite(value: Any) -> Any:
    """An index is missing where it divides by zero or takes the root of a negative number."""
    return (value.abs() < 1e38).ifelse(value, None).cast("float32")
