"""Date windows that suit a sensor's dates."""

import calendar
from collections.abc import Mapping
from datetime import date

import numpy as np

from releve.warehouse.features.calendar import Span
from releve.warehouse.imagery.dates import MONTHS
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.features import Period

_MOST_WINDOWS = 6
_MOST_FEATURES = 1_000
_FEW_DATES = 12


def suggest_windows(sensor: Sensor) -> dict[str, tuple[str, str]]:
    """As many runs of months as the fullest year fills."""
    years = [[day for day in sensor.dates(year) if day] for year in sensor.years]
    fullest = max(years, key=len)
    most = min(len(fullest), _MOST_FEATURES // len(sensor.bands))
    has_clouds = len(fullest) > _FEW_DATES or any(scene.quality for scene in sensor.scenes)
    if len(years) == 1 and not has_clouds and most == len(fullest) > 1:
        return dict(map(window_of_day, fullest))

    def since_start(day: date) -> int:
        return (day.month - sensor.settings.year_starts) % 12

    months = sorted({since_start(day) for day in fullest})
    # A median needs several dates to get past a cloud.
    count = min(_MOST_WINDOWS, len(months), most, len(fullest) // (1 + has_clouds))
    if count < 2:
        return {}
    starts = [int(run[0]) for run in np.array_split(months, count)]
    ends = [start - 1 for start in starts[1:]] + months[-1:]
    return dict(_window(first, last, sensor.settings.year_starts) for first, last in zip(starts, ends, strict=True))


def window_of_day(day: date) -> tuple[str, Period]:
    return f"{MONTHS[day.month - 1]}{day.day}", (f"{day:%m-%d}", f"{day:%m-%d}")


def whole_years(sensor: Sensor, windows: Mapping[str, Period]) -> list[int]:
    """Years with scenes in the first and last window and in two thirds of all. Gaps between can be interpolated."""
    spans = [Span.of(period) for period in windows.values()]

    def is_whole(year: int) -> bool:
        filled = [any(map(span.holds, sensor.dates(year))) for span in spans] or [True]
        return filled[0] and filled[-1] and 3 * sum(filled) >= 2 * len(filled)

    return [year for year in sensor.years if is_whole(year)]


def _window(first: int, last: int, year_starts: int) -> tuple[str, tuple[str, str]]:
    first, last = ((month + year_starts - 1) % 12 + 1 for month in (first, last))
    name = "_".join(dict.fromkeys((MONTHS[first - 1], MONTHS[last - 1])))
    return name, (f"{first:02}-01", f"{last:02}-{calendar.monthrange(2000, last)[1]}")
