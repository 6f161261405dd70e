"""Date windows that suit a sensor's dates."""

import calendar
from datetime import date

import numpy as np

from releve.warehouse.sensor import Sensor

_MOST_WINDOWS = 6
_MOST_FEATURES = 1_000
_FEW_DATES = 12
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def suggest_windows(sensor: Sensor) -> dict[str, tuple[str, str]]:
    """As many runs of months as the fullest year fills, while every year still fills half of them."""
    years = [[day for day in sensor.dates(year) if day] for year in sensor.years]
    fullest = max(years, key=len)
    most = min(len(fullest), _MOST_FEATURES // len(sensor.bands))
    has_clouds = len(fullest) > _FEW_DATES or any(scene.quality for scene in sensor.scenes)
    if len(years) == 1 and not has_clouds and most == len(fullest) > 1:
        return {f"{_MONTHS[day.month - 1]}{day.day}": (f"{day:%m-%d}",) * 2 for day in fullest}

    def since_start(day: date) -> int:
        return (day.month - sensor.settings.year_starts) % 12

    months = sorted({since_start(day) for year in years for day in year})
    # A median needs several dates to get past a cloud.
    for count in range(min(_MOST_WINDOWS, len(months), most, len(fullest) // (1 + has_clouds)), 1, -1):
        starts = [int(run[0]) for run in np.array_split(months, count)]
        filled = [len({np.searchsorted(starts, since_start(day), "right") for day in year}) for year in years]
        if max(filled) == count and 2 * min(filled) >= count:
            ends = [start - 1 for start in starts[1:]] + months[-1:]
            return dict(
                _window(first, last, sensor.settings.year_starts) for first, last in zip(starts, ends, strict=True)
            )
    return {}


def _window(first: int, last: int, year_starts: int) -> tuple[str, tuple[str, str]]:
    first, last = ((month + year_starts - 1) % 12 + 1 for month in (first, last))
    name = "_".join(dict.fromkeys((_MONTHS[first - 1], _MONTHS[last - 1])))
    return name, (f"{first:02}-01", f"{last:02}-{calendar.monthrange(2000, last)[1]}")
