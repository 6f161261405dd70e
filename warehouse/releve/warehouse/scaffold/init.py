"""Working out a whole study from its files. Whatever is guessed is written down, so that it stays put."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.grid import parse_crs
from releve.warehouse.ground import LON_LAT
from releve.warehouse.imagery.describe import describe_imagery
from releve.warehouse.inputs import InputFiles
from releve.warehouse.labels.describe import describe_labels
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.scaffold.recipes import recipe
from releve.warehouse.scaffold.windows import suggest_windows
from releve.warehouse.scaffold.writing import study_text
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.settings.objects import CrownSettings
from releve.warehouse.settings.study import STUDY_FILE, parse_settings
from releve.warehouse.study import Study

_TIME_KEYS = ("date_column", "end_date_column", "year_column")


@dataclass(frozen=True)
class Request:
    """What the user gave. Paths are as typed, relative to the working directory."""

    imagery: Sequence[str]
    labels: str
    label_column: str | None = None
    label_crs: str | None = None
    year: int | None = None
    sensor: str | None = None
    recipe: str | None = None
    area: str | None = None


def init_study(folder: Path, request: Request) -> list[str]:
    """Write the study file, and return what the user should know of the guesses in it."""
    root = folder.resolve()
    if (root / STUDY_FILE).exists():
        raise StudyError(f"{folder / STUDY_FILE} already exists. Edit it, delete it, or choose another folder.")
    experiment = recipe(request.recipe) if request.recipe else None
    inputs = InputFiles(root)

    def as_written(path: str) -> str:
        return inputs.text(Path(path).expanduser().resolve())

    labels = describe_labels(as_written(request.labels), root, request.label_column, request.label_crs)
    objects = load_labels([labels], {}, root, LON_LAT).objects
    sensors, notes = describe_imagery(list(map(as_written, request.imagery)), inputs, request.year, request.sensor)
    document: dict[str, Any] = {
        "sensors": {name: _keys(own) | _year_start(objects) for name, own in sensors.items()},
        "labels": [_keys(labels)],
        "experiments": {name if len(sensors) > 1 else "main": {"sensors": [name]} for name in sensors},
        **({"area": {"path": as_written(request.area)}} if request.area else {}),
        **({"legend": annex1_legend()} if labels.sites else {}),
    }

    def study() -> Study:
        return Study(root, parse_settings(document, STUDY_FILE), inputs)

    found = study().sensors
    for name, sensor in found.items():
        grid, code = sensor.grid, parse_crs(sensor.grid.crs).to_epsg(100)
        document["sensors"][name]["grid"] = {
            "crs": f"EPSG:{code}" if code else grid.crs,
            "resolution": (grid.cell_width, grid.cell_height),
            "origin": (grid.left, grid.top),
        }
    for own in document["experiments"].values():
        own |= experiment or _default_experiment(found[own["sensors"][0]])
        if own.get("unit") == "object" and not (objects.geometry.geom_type.str.contains("Polygon")).any():
            own["objects"] = own["objects"] | {"crowns": {"radius_m": CrownSettings().radius_m}}
    document["labels"], note = _with_years(labels, objects, list(found.values()), request.year)
    try:
        if block_size := study().labels.block_size_m:
            document["validation"] = {"block_size_m": block_size}
    finally:
        # Most problems with labels are mended in the file, so it is written even then.
        root.mkdir(parents=True, exist_ok=True)
        (root / STUDY_FILE).write_text(study_text(parse_settings(document, STUDY_FILE)), encoding="utf-8")
        inputs.save()
    return [*notes, *note]


def annex1_legend() -> dict[str, Any]:
    return tomllib.loads((files("releve.warehouse.labels") / "annex1_legend.toml").read_text(encoding="utf-8"))[
        "legend"
    ]


def _keys(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude_defaults=True)


def _year_start(objects: pd.DataFrame) -> dict[str, int]:
    """Labels that each hold for a year from the same month say when the year starts."""
    months = objects["date_from"].dt.month.unique()
    is_yearly = (objects["date_to"] - objects["date_from"]).dt.days.between(330, 400).all()
    return {"year_starts": int(months[0])} if is_yearly and len(months) == 1 and months[0] != 1 else {}


def _default_experiment(sensor: Sensor) -> dict[str, Any]:
    symbols = {band.symbol for band in sensor.bands.values()}
    has_ndvi = {"N", "R"} <= symbols and "ndvi" not in map(str.casefold, sensor.bands)
    features = {"indices": ["NDVI"] * has_ndvi, "windows": suggest_windows(sensor)}
    return {"learners": {"forest": {"trees": 200}}, "features": features}


def _with_years(
    labels: LabelSettings, objects: pd.DataFrame, sensors: Sequence[Sensor], wanted: int | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """The label settings, with a year for labels that have none that the imagery covers, and a note of that."""
    keys, imaged = _keys(labels), sorted({year for sensor in sensors for year in sensor.years})
    if labels.sites:
        return [keys | {"year": imaged}], [f"The sites are taken to hold their habitats in all of {listing(imaged)}."]
    middle = objects["date_from"] + (objects["date_to"] - objects["date_from"]) / 2
    dated = (middle.dt.year - (middle.dt.month < sensors[0].settings.year_starts)).fillna(objects["year"])
    on_imagery = dated.isin(imaged)
    if on_imagery.all():
        return [keys], []
    if dated.notna().any() and on_imagery.sum() * 2 < dated.count():
        year = wanted if wanted in imaged else min(imaged, key=lambda year: abs(year - dated.median()))
        keys = {key: value for key, value in keys.items() if key not in _TIME_KEYS}
        why = (
            f"Most labels are dated {listing(sorted({int(own) for own in dated.dropna()}), 5)}, with no imagery, so all"
        )
    elif dated.isna().any():
        fullest = max(imaged, key=lambda year: (sum(len(sensor.dates(year)) for sensor in sensors), year))
        year, why = wanted if wanted in imaged else fullest, "Labels without a date"
    else:
        return [keys], []
    is_plain = len(imaged) == 1 and dated.isna().all()
    return [keys | {"year": year}], [] if is_plain else [
        f"{why} are taken to hold in {year}. If not, change year under [[labels]]."
    ]
