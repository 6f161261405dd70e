"""Ibis expressions over a series of columns, one per date or window. Nulls are skipped."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import ibis

Series = Sequence[Any]


def mean(series: Series) -> Any:
    if len(series) == 1:
        return series[0]
    total = _sum([value.fill_null(0).cast("float64") for value in series])
    return (total / _sum([value.notnull().cast("int16") for value in series]).nullif(0)).cast("float32")


def median(series: Series) -> Any:
    if len(series) > 3:
        return _list_median(ibis.array(series)).cast("float32")
    # Up to three dates, arithmetic is several times quicker in DuckDB than a list, or least and greatest.
    candidates = [(first + second) / 2 for first, second in combinations(series, 2)] + [*series]
    if len(series) == 3:
        first, second, third = (value.cast("float64") for value in series)
        pair, gap = first + second, (first - second).abs()
        third_from_middle = 2 * third - pair
        clamped = ((third_from_middle + gap).abs() - (third_from_middle - gap).abs()) / 2
        candidates.insert(0, ((pair + clamped) / 2).cast("float32"))
    return ibis.coalesce(*candidates).cast("float32") if len(series) > 1 else series[0]


def interpolated(series: Series, days: Sequence[float], day: float, own: int | None) -> Any:
    """The series' `own` value for that day; else the line between the nearest that have one; else the nearest."""

    def nearest(others: list[int]) -> tuple[Any, Any]:
        # The tiny addition keeps two windows with one midpoint from dividing by zero.
        distance = {other: abs(days[other] - day) + 1e-9 for other in others}
        others = sorted(others, key=distance.__getitem__)
        value = ibis.coalesce(*(series[other] for other in others))
        return value, ibis.cases(*((series[other].notnull(), distance[other]) for other in others))

    others = [other for other in range(len(series)) if other != own]
    earlier = [other for other in others if days[other] <= day]
    sides = [nearest(side) for side in (earlier, [other for other in others if other not in earlier]) if side]
    choices = [value for value, _ in sides]
    if len(sides) == 2:
        (before, since), (after, until) = sides
        choices.insert(0, (before + (after - before) * since / (since + until)).cast("float32"))
    return ibis.coalesce(*([] if own is None else [series[own]]), *choices)


def _sum(terms: Series) -> Any:
    """In halves, since a chain of hundreds of additions is too deep to compile."""
    half = len(terms) // 2
    return _sum(terms[:half]) + _sum(terms[half:]) if half else terms[0]


@ibis.udf.scalar.builtin(name="list_median")
def _list_median(values: list[float]) -> float:
    raise NotImplementedError("DuckDB computes it")


@ibis.udf.scalar.builtin(name="list_stddev_pop")
def _list_spread(values: list[float]) -> float:
    raise NotImplementedError("DuckDB computes it")


STATISTICS = {
    "median": median,
    "mean": mean,
    "min": lambda series: ibis.least(*series),
    "max": lambda series: ibis.greatest(*series),
    "spread": lambda series: _list_spread(ibis.array(series)).cast("float32"),
}
