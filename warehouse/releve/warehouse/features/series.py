"""From observed bands to each variable's value on each date, and from those to composites."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Calendar, Composite, Variable, composite_query, index_query
from releve.udfs.middle import middle_two
from releve.warehouse.features.running import run_stacked
from releve.warehouse.features.transforms import Transforms

Dated = tuple[Variable, int]
Kinds = tuple[tuple[int, str], ...]
"""Windows, each with a statistic."""


class Input(NamedTuple):
    source: int
    band: str
    date: int


class OnDates:
    """Bands pass by the database, and indices that are wanted on the same dates share a query."""

    def __init__(self, wanted: Iterable[Dated], transforms: Transforms, fitted: Mapping[str, NDArray]) -> None:
        self._transforms, self._fitted = transforms, fitted
        self._copied: dict[Dated, Input] = {}
        self._transformed: dict[int, dict[str, Variable]] = defaultdict(dict)
        dates_of: dict[Variable, set[int]] = defaultdict(set)
        for variable, date in wanted:
            band = variable.bands[0][1]
            if not variable.is_band:
                dates_of[variable].add(date)
            elif variable.source == 0 and band in transforms.of_spectrum:
                self._transformed[date][band] = variable
            else:
                self._copied[variable, date] = Input(variable.source, band, date)
        alike: dict[tuple[int, ...], list[Variable]] = defaultdict(list)
        for variable, own in dates_of.items():
            alike[tuple(sorted(own))].append(variable)
        self._queries = []
        self.inputs = {
            *self._copied.values(),
            *(Input(0, b, date) for date in self._transformed for b in transforms.bands),
        }
        for dates, variables in alike.items():
            bands = list(dict.fromkeys(band for variable in variables for _, band in variable.bands))
            self._queries.append((index_query(variables, bands), variables, bands, dates))
            self.inputs.update(Input(0, band, date) for band in bands for date in dates)

    def run(self, observed: Mapping[Any, NDArray]) -> dict[Dated, NDArray]:
        found = {dated: observed[own] for dated, own in self._copied.items()}
        for date, variables in self._transformed.items():
            spectra = np.array([observed[0, band, date] for band in self._transforms.bands])
            computed = self._transforms.compute(list(variables), spectra, self._fitted)
            found |= {(variable, date): computed[name] for name, variable in variables.items()}
        for sql, indices, bands, dates in self._queries:
            results = run_stacked(sql, [[observed[0, band, date] for band in bands] for date in dates])
            for index, series in zip(indices, results, strict=True):
                found |= {(index, date): values for date, values in zip(dates, series, strict=True)}
        return found


class Composites:
    """A single date passes by the database, and variables that are wanted in the same windows share a query."""

    def __init__(self, wanted: Mapping[str, Composite], calendar: Calendar) -> None:
        self._wanted, self._calendar = wanted, calendar
        self._copied: dict[Composite, Dated] = {}
        kinds_of: dict[Variable, list[tuple[int, str]]] = defaultdict(list)
        sole_date, dates_read = cache(calendar.sole_date), cache(calendar.dates_read)
        # Two indices may be one formula.
        for composite in dict.fromkeys(wanted.values()):
            variable, window, statistic = composite
            if (date := sole_date(variable.source, window, statistic)) is not None:
                self._copied[composite] = variable, date
            elif dates_read(variable.source, (window,)):
                kinds_of[variable].append((window, statistic))
        self._alike: dict[tuple[int, Kinds], list[Variable]] = defaultdict(list)
        for variable, kinds in kinds_of.items():
            self._alike[variable.source, tuple(kinds)].append(variable)
        # Each window then holds two values, numbered in place of its dates.
        pairs = tuple(tuple(own and (2 * n, 2 * n + 1) for n, own in enumerate(windows)) for windows in calendar.dates)
        self._queries = {
            key: composite_query(
                key[1], calendar._replace(dates=pairs) if self._is_narrowed(*key) else calendar, key[0]
            )
            for key in self._alike
        }
        self.dated = [*self._copied.values()]
        """What `run` needs."""
        for key, variables in self._alike.items():
            self.dated += [(variable, date) for date in self._dates(*key) for variable in variables]

    def run(self, values: Mapping[Dated, NDArray], rows: int) -> dict[str, NDArray]:
        found = {composite: values[dated] for composite, dated in self._copied.items()}
        for (source, kinds), variables in self._alike.items():
            columns = [self._columns(values, own, source, kinds) for own in variables]
            results = run_stacked(self._queries[source, kinds], columns)
            for kind, result in zip(kinds, results, strict=True):
                found |= {Composite(own, *kind): row for own, row in zip(variables, result, strict=True)}
        without_dates = np.broadcast_to(np.float32(np.nan), rows)
        return {name: found.get(composite, without_dates) for name, composite in self._wanted.items()}

    def _columns(self, values: Mapping[Dated, NDArray], variable: Variable, source: int, kinds: Kinds) -> list[NDArray]:
        if not self._is_narrowed(source, kinds):
            return [values[variable, date] for date in self._dates(source, kinds)]
        windows = self._calendar.dates[source]
        read = sorted({window for window, _ in kinds}) if self._calendar.fill == "none" else range(len(windows))
        series = ([values[variable, date] for date in windows[window]] for window in read)
        return [column for own in series if own for column in middle_two(own)]

    def _is_narrowed(self, source: int, kinds: Kinds) -> bool:
        """A median needs only the middle values, which NumPy finds several times sooner than DuckDB."""
        is_long = any(len(own) > 3 for own in self._calendar.dates[source])
        return is_long and self._calendar.fill != "mean" and all(statistic == "median" for _, statistic in kinds)

    def _dates(self, source: int, wanted: Kinds) -> tuple[int, ...]:
        return self._calendar.dates_read(source, [window for window, _ in wanted])
