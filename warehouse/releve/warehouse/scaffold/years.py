"""When labels hold, and when a sensor's year starts."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from releve.warehouse.errors import listing
from releve.warehouse.sensor import Sensor

_TIME_KEYS = ("date_column", "end_date_column", "year_column")


def year_start(objects: pd.DataFrame) -> dict[str, int]:
    """Labels that each hold for a year from the same month say when the year starts."""
    months = objects["date_from"].dt.month.unique()
    is_yearly = (objects["date_to"] - objects["date_from"]).dt.days.between(330, 400).all()
    return {"year_starts": int(months[0])} if is_yearly and len(months) == 1 and months[0] != 1 else {}


def settle_years(
    source: dict[str, Any], objects: pd.DataFrame, sensors: Sequence[Sensor], wanted: int | None, notes: list[str]
) -> set[int]:
    """Give one file's settings a year, if its labels have none that the imagery covers. Returns their years."""
    imaged, name = sorted({year for sensor in sensors for year in sensor.years}), Path(source["path"]).name
    if "sites" in source:
        source["year"] = imaged
        notes.append(f"The sites are taken to hold their habitats in all of {listing(imaged)}.")
        return set(imaged)
    middle = objects["date_from"] + (objects["date_to"] - objects["date_from"]) / 2
    dated = (
        (middle.dt.year - (middle.dt.month < sensors[0].settings.year_starts)).astype("Int64").fillna(objects["year"])
    )
    own_years = {int(year) for year in dated.dropna()}
    is_mostly_missed = 2 * dated.isin(imaged).sum() < dated.count()
    if own_years and (is_mostly_missed or (wanted in imaged and wanted not in own_years)):
        year = wanted if wanted in imaged else min(imaged, key=lambda year: abs(year - dated.median()))
        for key in _TIME_KEYS:
            source.pop(key, None)
        notes.append(
            f"The labels in {name} are dated {listing(sorted(own_years), 5)}, and are taken to hold in {year}. "
            "If not, change year under [[labels]]."
        )
        own_years = set()
    elif dated.isna().any():
        named = [int(number) for number in re.findall(r"(?<!\d)\d{4}(?!\d)", name)]
        fullest = max(imaged, key=lambda year: (sum(len(sensor.dates(year)) for sensor in sensors), year))
        year = next(year for year in (wanted, *named, fullest) if year in imaged)
        if len(imaged) > 1:
            notes.append(
                f"Labels without a date in {name} are taken to hold in {year}. If not, change year under [[labels]]."
            )
    else:
        if missed := int((~dated.isin(imaged)).sum()):
            notes.append(
                f"{missed:,} labels in {name} are dated {listing(sorted(own_years - set(imaged)), 5)}, with no imagery."
            )
        return own_years
    assert year is not None
    source["year"] = year
    return own_years | {year}
