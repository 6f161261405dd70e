"""Indices on each date, and composites over date windows. Samples and maps run the same two queries.

One has a column per band and is the same for every date. The other has a column per date and is the same for every
band and index. So neither grows with bands times dates. A value that is not clear is null, and takes part in nothing.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from releve.sql.formulas import as_sql


class Variable(NamedTuple):
    """A band, or an index of bands, that has a value on each date of its source."""

    source: int
    formula: str
    bands: tuple[tuple[str, str], ...]
    """The band that stands for each symbol of the formula."""
    constants: tuple[tuple[str, float], ...] = ()

    @classmethod
    def of_band(cls, source: int, name: str) -> "Variable":
        return cls(source, "value", (("value", name),))

    @property
    def is_band(self) -> bool:
        return self.formula == self.bands[0][0]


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

    def dates_read(self, source: int, windows: Sequence[int]) -> tuple[int, ...]:
        """For composites of these windows."""
        own = [self.dates[source][window] for window in windows] if self.fill == "none" else self.dates[source]
        return tuple(sorted({date for window in own for date in window}))

    def sole_date(self, source: int, window: int, statistic: str) -> int | None:
        """The date whose values a composite simply is, where it has nothing to combine or fill."""
        dates = self.dates_read(source, [window])
        return dates[0] if len(dates) == 1 and self.dates[source][window] and statistic != "spread" else None


def index_query(variables: Sequence[Variable], bands: Sequence[str]) -> str:
    """A column for each variable, from the table `observed`, which has the bands as c0, c1 and so on."""
    columns = {band: f"c{position}" for position, band in enumerate(bands)}
    formulas = [
        as_sql(own.formula, {symbol: columns[band] for symbol, band in own.bands}, dict(own.constants))
        for own in variables
    ]
    return f"select {', '.join(f'try_cast({sql} as float) as i{n}' for n, sql in enumerate(formulas))} from observed"


@lru_cache(maxsize=256)
def composite_query(wanted: tuple[tuple[int, str], ...], calendar: Calendar, source: int) -> str:
    """A column for each window and statistic, from `observed`, which has the dates read as c0, c1 and so on."""
    import ibis

    from releve.sql import series as of_series

    dates, windows = calendar.dates_read(source, [window for window, _ in wanted]), calendar.dates[source]
    table = ibis.table({f"c{position}": "float32" for position in range(len(dates))}, name="observed")
    values: dict[Any, Any] = {date: table[f"c{position}"] for position, date in enumerate(dates)}

    def step(columns: dict[Any, Any]) -> dict[Any, Any]:
        """Name these columns in a select of their own, so that later steps do not compute them again."""
        nonlocal table
        if all(isinstance(column.op(), ibis.expr.operations.Field) for column in columns.values()):
            return columns
        table = table.select([column.name(f"s{position}") for position, column in enumerate(columns.values())])
        return {key: table[f"s{position}"] for position, key in enumerate(columns)}

    if calendar.fill == "mean":
        values = step(values | {"mean": of_series.mean(list(values.values()))})
        values = step({date: values[date].fill_null(values["mean"]) for date in dates})

    def combined(window: int, statistic: str) -> Any:
        series = [values[date] for date in windows[window]]
        return of_series.STATISTICS[statistic](series) if series else ibis.null("float32")

    if calendar.fill == "interpolate" and len(windows) > 1:
        filled = [window for window, own in enumerate(windows) if own]
        known = step({(window, statistic): combined(window, statistic) for _, statistic in wanted for window in filled})
        days = [calendar.midpoints[window] for window in filled]
        results = [
            of_series.interpolated(
                [known[other, statistic] for other in filled],
                days,
                calendar.midpoints[window],
                filled.index(window) if window in filled else None,
            )
            for window, statistic in wanted
        ]
    else:
        results = [combined(*own) for own in wanted]
    named = [result.name(f"w{position}") for position, result in enumerate(results)]
    return str(ibis.to_sql(table.select(named), dialect="duckdb", pretty=False))
