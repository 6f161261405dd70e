"""One experiment's results, as the report and the summary of a run both read them."""

from collections import defaultdict
from functools import cached_property

from releve.warehouse.export.legend import MASKED, REJECTED, colour_at
from releve.warehouse.export.results import Results, Row
from releve.warehouse.report.words import AreaUnit
from releve.warehouse.zones import WHOLE_AREA

_STATUS_COLOURS = {"(rejected)": REJECTED.colour, "(masked)": MASKED.colour, "(no data)": "#eef1f1"}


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

    @cached_property
    def estimates(self) -> list[list[Row]]:
        """Of areas and of net changes, for each sample and period, with the largest first."""
        rows = [row for row in self.rows("area_estimates") if row["quantity"] in ("area", "net_change")]
        groups = grouped(rows, "sample", "quantity", "year", "year_to")
        return [sorted(own, key=lambda row: -abs(row["area_m2"])) for own in groups]

    @property
    def rounds(self) -> list[list[Row]]:
        """The rounds of corrections in order, for each sample and year of the best kind of evidence."""
        rows = [row for row in self.rows("correction_rounds", is_final=True) if row["overall_accuracy"] is not None]
        return grouped(sorted(rows, key=lambda row: row["round"]), "sample", "year")

    @property
    def diversity(self) -> list[Row]:
        """Of the latest map's zones that have any classified ground."""
        return [row for row in self.latest_rows("diversity") if row["shannon_bits"] is not None]

    @property
    def latest_areas(self) -> dict[str, float]:
        return list(self.areas.values())[-1]

    @property
    def latest_year(self) -> int:
        return max(self.areas)[0]

    @cached_property
    def unit(self) -> AreaUnit:
        return AreaUnit.suiting(max((sum(areas.values()) for areas in self.areas.values()), default=0))

    def area_table(self) -> list[list[str]]:
        """A header, and then each class and status, with a column for each map."""
        has_sensors = len({sensor for _, sensor in self.areas}) > 1
        names = {name for areas in self.areas.values() for name in areas}
        return [
            [f"Class, {self.unit.name}", *(f"{year}" + f" {sensor}" * has_sensors for year, sensor in self.areas)],
            *(
                [name, *(self.unit.number(areas.get(name, 0)) for areas in self.areas.values())]
                for name in sorted(names, key=lambda name: (not is_class(name), name))
            ),
        ]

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
