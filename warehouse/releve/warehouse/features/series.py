"""From observed bands to each variable's value on each date, and from those to composites."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql.composites import Calendar, Composite, Variable, composite_query, index_query
from releve.warehouse.features.running import run_stacked
from releve.warehouse.features.transforms import Transforms

Dated = tuple[Variable, int]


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
        self._calendar = calendar
        self._copied: dict[str, Dated] = {}
        self._empty: list[str] = []
        names_of: dict[Variable, dict[tuple[int, str], str]] = defaultdict(dict)
        kinds = {(variable.source, window, statistic) for variable, window, statistic in wanted.values()}
        sole_dates = {kind: calendar.sole_date(*kind) for kind in kinds}
        is_empty = {kind: not calendar.dates_read(kind[0], [kind[1]]) for kind in kinds}
        for name, (variable, window, statistic) in wanted.items():
            if (date := sole_dates[variable.source, window, statistic]) is not None:
                self._copied[name] = variable, date
            elif is_empty[variable.source, window, statistic]:
                self._empty.append(name)
            else:
                names_of[variable][window, statistic] = name
        self._names_of = names_of
        self._alike: dict[tuple[int, tuple[tuple[int, str], ...]], list[Variable]] = defaultdict(list)
        for variable, names in names_of.items():
            self._alike[variable.source, tuple(names)].append(variable)
        self._queries = {key: composite_query(key[1], calendar, key[0]) for key in self._alike}
        self.dated = [*self._copied.values()]
        """What `run` needs."""
        for key, variables in self._alike.items():
            self.dated += [(variable, date) for date in self._dates(*key) for variable in variables]

    def run(self, values: Mapping[Dated, NDArray], rows: int) -> dict[str, NDArray]:
        found = {name: values[dated] for name, dated in self._copied.items()}
        found |= {name: np.full(rows, np.nan, np.float32) for name in self._empty}
        for (source, wanted), variables in self._alike.items():
            dates = self._dates(source, wanted)
            results = run_stacked(self._queries[source, wanted], [[values[own, d] for d in dates] for own in variables])
            for kind, result in zip(wanted, results, strict=True):
                found |= {self._names_of[own][kind]: row for own, row in zip(variables, result, strict=True)}
        return found

    def _dates(self, source: int, wanted: Iterable[tuple[int, str]]) -> tuple[int, ...]:
        return self._calendar.dates_read(source, [window for window, _ in wanted])
