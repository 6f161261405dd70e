"""Which dates of a year fall in which window."""

from calendar import monthrange
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from releve.sql.composites import Calendar
from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.dates import MONTHS
from releve.warehouse.settings.features import FeatureSettings, Period

_PLAIN_YEAR = 2001
_FURTHEST_DAYS = 16
"""From a window of one day, for a date of another year to stand in for it: Landsat's revisit."""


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
        return since_start(self.first + (self.last - self.first) % 366 / 2, year_starts)


def day_of_year(day: date) -> int:
    return day.timetuple().tm_yday


def month_day(day_number: int) -> str:
    return (date(_PLAIN_YEAR, 1, 1) + timedelta(day_number - 1)).strftime("%m-%d")


def with_windows(
    settings: FeatureSettings, dates: Sequence[date | None], year_starts: int, section: str
) -> FeatureSettings:
    """The settings with the windows that `dates` stands for, given the dates of the imagery that trains."""
    if not settings.dates:
        return settings
    if None in dates:
        raise StudyError(
            f'dates = "{settings.dates}" under {section} needs imagery with dates, not only a year. Remove it.'
        )
    days = {day_of_year(day) for day in dates if day}
    if settings.dates == "all":
        if lacking := sorted(set(settings.days_of_year or ()) - days):
            raise StudyError(f"days_of_year under {section} has {lacking[0]}, but no scene that trains is of that day.")
        chosen = sorted(set(settings.days_of_year or days), key=lambda day: since_start(day, year_starts))
        return settings.model_copy(update={"windows": [f"d{day:03}" for day in chosen], "days_of_year": chosen})
    periods = _periods(1 if settings.dates == "monthly" else 3, year_starts)
    held = {name: period for name, period in periods.items() if any(map(Span.of(period).holds, dates))}
    return settings.model_copy(update={"windows": held})


def clear_periods(settings: FeatureSettings, calendar: Calendar, year_starts: int) -> list[tuple[int, ...]]:
    """The first source's dates in each of the periods over which `min_clear_share` counts.

    These are the windows. With `dates` they are the seasons, since single dates are often cloudy or missing.
    """
    if not settings.dates:
        return list(calendar.dates[0])
    seasons: dict[float, tuple[int, ...]] = {}
    for span, dates in zip(spans_of(settings, settings.days_of_year, year_starts), calendar.dates[0], strict=True):
        season = span.midpoint(year_starts) // (366 / 4)
        seasons[season] = seasons.get(season, ()) + dates
    return list(seasons.values())


def calendar_of(
    settings: FeatureSettings,
    dates: Sequence[Sequence[date | None]],
    days: Sequence[int] | None,
    year_starts: int,
) -> Calendar:
    """`dates` are each source's. `days` are the chosen days of the year, which limit the first source."""
    spans = spans_of(settings, days, year_starts)
    midpoints = [span.midpoint(year_starts) for span in spans]

    def in_windows(source: int, own: Sequence[date | None]) -> tuple[tuple[int, ...], ...]:
        if settings.dates == "all":
            return _nearest(own, midpoints, year_starts)
        is_chosen = [source > 0 or days is None or day is None or day_of_year(day) in days for day in own]
        return tuple(tuple(n for n, day in enumerate(own) if is_chosen[n] and span.holds(day)) for span in spans)

    windows = tuple(in_windows(source, own) for source, own in enumerate(dates))
    for window, positions in enumerate(windows[0]) if settings.dates else ():
        if len(positions) == 1 and (day := dates[0][positions[0]]):
            midpoints[window] = since_start(day_of_year(day), year_starts)
    return Calendar(windows, tuple(midpoints), settings.fill)


def _nearest(dates: Sequence[date | None], days: Sequence[float], year_starts: int) -> tuple[tuple[int, ...], ...]:
    """Each date goes to the nearest window, which keeps the nearest of those that it gets."""
    kept: dict[int, tuple[float, int]] = {}
    for position, day in enumerate(dates):
        if day:
            distances = np.abs(np.subtract(days, since_start(day_of_year(day), year_starts)))
            window, offer = int(distances.argmin()), (distances.min(), position)
            if offer[0] <= _FURTHEST_DAYS:
                kept[window] = min(offer, kept.get(window, offer))
    return tuple(kept[window][1:] if window in kept else () for window in range(len(days)))


def _periods(months: int, year_starts: int) -> dict[str, Period]:
    periods = {}
    for start in range(year_starts - 1, year_starts + 11, months):
        first, last = start % 12, (start + months - 1) % 12
        name = "_".join(dict.fromkeys((MONTHS[first], MONTHS[last])))
        periods[name] = f"{first + 1:02}-01", f"{last + 1:02}-{monthrange(_PLAIN_YEAR, last + 1)[1]}"
    return periods


def spans_of(settings: FeatureSettings, days: Sequence[int] | None, year_starts: int) -> list[Span]:
    if not settings.windows:
        return [Span(1, 366, True)]
    if isinstance(settings.windows, dict):
        return [Span.of(period) for period in settings.windows.values()]
    in_order = sorted(set(days or ()), key=lambda day: since_start(day, year_starts))
    return [Span(int(share[0]), int(share[-1]), False) for share in np.array_split(in_order, len(settings.windows))]


def _plain_day(day: date) -> int:
    return day_of_year(date(_PLAIN_YEAR, day.month, 28 if (day.month, day.day) == (2, 29) else day.day))


def since_start(day_number: float, year_starts: int) -> float:
    return (day_number - day_of_year(date(_PLAIN_YEAR, year_starts, 1))) % 366
