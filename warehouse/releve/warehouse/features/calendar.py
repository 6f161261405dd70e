"""Which dates of a year fall in which window."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from releve.sql.composites import Calendar
from releve.warehouse.settings.features import FeatureSettings, Period

_PLAIN_YEAR = 2001


class Span(NamedTuple):
    """Days of the year from first to last. It may run over the end of December."""

    first: int
    last: int
    follows_the_calendar: bool
    """Then a month and day count alike in every year. Otherwise a leap day counts, as in MODIS's names."""

    @classmethod
    def of(cls, period: Period, follows_the_calendar: bool = True) -> "Span":
        first, last = (_plain_day(date.fromisoformat(f"2000-{month_day}")) for month_day in period)
        return cls(first, 366 if last == 365 else last, follows_the_calendar)

    def holds(self, day: date | None) -> bool:
        if day is None:
            return True
        number = _plain_day(day) if self.follows_the_calendar else day_of_year(day)
        return (number - self.first) % 366 <= (self.last - self.first) % 366

    def midpoint(self, year_starts: int) -> float:
        """In days since the start of the sensor's year."""
        return _since_start(self.first + (self.last - self.first) % 366 / 2, year_starts)


def day_of_year(day: date) -> int:
    return day.timetuple().tm_yday


def month_day(day_number: int) -> str:
    return (date(_PLAIN_YEAR, 1, 1) + timedelta(day_number - 1)).strftime("%m-%d")


def calendar_of(
    settings: FeatureSettings,
    dates: Sequence[Sequence[date | None]],
    days: Sequence[int] | None,
    year_starts: int,
) -> Calendar:
    """`dates` are each source's. `days` are the chosen days of the year, which limit the first source."""
    spans = _spans(settings, days, year_starts)

    def is_chosen(source: int, day: date | None) -> bool:
        return source > 0 or days is None or day is None or day_of_year(day) in days

    return Calendar(
        tuple(
            tuple(
                tuple(position for position, day in enumerate(own) if span.holds(day) and is_chosen(source, day))
                for span in spans
            )
            for source, own in enumerate(dates)
        ),
        tuple(span.midpoint(year_starts) for span in spans),
        settings.fill,
    )


def _spans(settings: FeatureSettings, days: Sequence[int] | None, year_starts: int) -> list[Span]:
    if not settings.windows:
        return [Span(1, 366, True)]
    if isinstance(settings.windows, dict):
        return [Span.of(period) for period in settings.windows.values()]
    in_order = sorted(set(days or ()), key=lambda day: _since_start(day, year_starts))
    return [Span(int(share[0]), int(share[-1]), False) for share in np.array_split(in_order, len(settings.windows))]


def _plain_day(day: date) -> int:
    return day_of_year(date(_PLAIN_YEAR, day.month, 28 if (day.month, day.day) == (2, 29) else day.day))


def _since_start(day_number: float, year_starts: int) -> float:
    return (day_number - day_of_year(date(_PLAIN_YEAR, year_starts, 1))) % 366
