"""One experiment's results, and the figures that are made of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from releve.warehouse.export.legend import MASKED, REJECTED, colour_at
from releve.warehouse.export.results import Results, Row
from releve.warehouse.report.words import AreaUnit
from releve.warehouse.zones import WHOLE_AREA

_STATUS_COLOURS = {"(rejected)": REJECTED.colour, "(masked)": MASKED.colour, "(no data)": "#eef1f1"}


class Figure(NamedTuple):
    title: str
    caption: str
    chart: Markup | None = None
    table: Sequence[Sequence[object]] = ()
    """Its first row is the header. Beside a chart it is folded away."""
    is_wide: bool = False


class Subject:
    def __init__(self, results: Results, experiment: str) -> None:
        self.results, self.name = results, experiment
        self.settings = results.settings.with_variants[experiment]
        self._colours = _STATUS_COLOURS | {own.name: own.colour for own in results.legend if own.status == "classified"}

    def rows(self, table: str, **equal_to: object) -> list[Row]:
        return self.results.rows(table, experiment=self.name, **equal_to)

    def colour(self, name: str) -> str:
        """A class that no map has takes the next colour that is free."""
        return self._colours.setdefault(name, colour_at(len(self._colours) - len(_STATUS_COLOURS)))

    @cached_property
    def headline(self) -> Row | None:
        """The held-out score of the procedure that made the map."""
        return next(iter(self.rows("accuracy", is_final=True)), None)

    def latest_rows(self, table: str, **equal_to: object) -> list[Row]:
        """Of the last year in a table of maps, from the first sensor that has it."""
        rows = self.rows(table, **equal_to)
        latest = max(map(self._age, rows), default=None)
        return [row for row in rows if self._age(row) == latest]

    def change_rows(self, table: str) -> list[Row]:
        """Of the whole study area, from the first year to the last."""
        return over_whole_period(self.rows(table, zone=WHOLE_AREA))

    @cached_property
    def areas(self) -> dict[tuple[int, str], dict[str, float]]:
        """Of the whole study area, by year and sensor, with the latest last."""
        found: dict[tuple[int, str], dict[str, float]] = {}
        for row in sorted(self.rows("class_areas", zone=WHOLE_AREA), key=self._age):
            found.setdefault((row["year"], row["sensor"]), {})[label_of(row)] = row["area_m2"]
        return found

    @cached_property
    def unlike_shares(self) -> dict[int, float]:
        """By year: the share of the classified or rejected ground that is outside the area of applicability."""
        shares = {}
        for rows in grouped(sorted(self.rows("inapplicable_areas"), key=self._age), "year", "sensor"):
            year, sensor = rows[0]["year"], rows[0]["sensor"]
            areas = self.rows("class_areas", zone=WHOLE_AREA, year=year, sensor=sensor)
            if scored := sum(row["area_m2"] for row in areas if row["status"] in ("classified", "rejected")):
                shares[year] = sum(row["area_m2"] for row in rows) / scored
        return shares

    @property
    def latest_year(self) -> int:
        return max(self.areas)[0]

    @cached_property
    def unit(self) -> AreaUnit:
        return AreaUnit.suiting(max((sum(areas.values()) for areas in self.areas.values()), default=0))

    def _age(self, row: Row) -> tuple[int, int]:
        return row["year"], -[*self.settings.sensors, row["sensor"]].index(row["sensor"])


def over_whole_period(rows: list[Row]) -> list[Row]:
    longest = max((row["year_to"] - row["year_from"] for row in rows), default=0)
    return [row for row in rows if row["year_to"] - row["year_from"] == longest]


def grouped(rows: list[Row], *columns: str) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return list(groups.values())


def label_of(row: Row) -> str:
    """Its class, or else its status in brackets."""
    return row["class"] or f"({row['status'].replace('nodata', 'no data')})"


def is_class(label: str) -> bool:
    return label not in _STATUS_COLOURS


def cut_to(most: int, total: int, which: str) -> str:
    """What a caption says where a chart leaves rows out."""
    return f" Only the {which} {most} of {total:,} are shown." if total > most else ""
