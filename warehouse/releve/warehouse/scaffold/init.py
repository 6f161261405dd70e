"""Working out a whole study from its files. Whatever is guessed is written down, so that it stays put."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.grid import parse_crs
from releve.warehouse.ground import LON_LAT
from releve.warehouse.imagery.describe import describe_imagery
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.labels.describe import describe_labels
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.scaffold.recipes import Recipe, recipe
from releve.warehouse.scaffold.suiting import suited_to_installation, suited_to_labels, suited_to_sensor
from releve.warehouse.scaffold.writing import study_text
from releve.warehouse.scaffold.years import settle_years, year_start
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.study import STUDY_FILE, parse_settings
from releve.warehouse.study import Study


@dataclass(frozen=True)
class Request:
    """What the user gave. Paths are as typed, relative to the working directory."""

    imagery: Sequence[str]
    labels: Sequence[str] = ()
    label_column: str | None = None
    label_table: str | None = None
    label_crs: str | None = None
    year: int | None = None
    sensor: str | None = None
    recipe: str | None = None
    area: str | None = None


def init_study(folder: Path, request: Request) -> list[str]:
    """Write the study file, and return what the user should know of the guesses in it."""
    root = require_no_study(folder)
    chosen = recipe(request.recipe)
    inputs = InputFiles(root)
    table = as_written(request.label_table, inputs) if request.label_table else None
    labels = [
        describe_labels(as_written(path, inputs), root, request.label_column, request.label_crs, table)
        for path in request.labels
    ]
    objects = load_labels(labels, {}, root, LON_LAT).objects
    sensors, notes = describe_imagery(
        [as_written(path, inputs) for path in request.imagery], inputs, request.year, request.sensor
    )
    legend = {name: own for name, own in chosen.study.pop("legend", {}).items() if name in set(objects["class"])}
    legend = annex1_legend() if any(source.sites for source in labels) else legend
    document: dict[str, Any] = {
        **chosen.study,
        "sensors": {name: _keys(own) | year_start(objects) | chosen.every_sensor for name, own in sensors.items()},
        "labels": list(map(_keys, labels)),
        "experiments": {name: {"sensors": [name]} for name in sensors},
        **({"area": {"path": as_written(request.area, inputs)}} if request.area else {}),
        **({"legend": legend} if legend else {}),
    }

    def study() -> Study:
        return Study(root, parse_settings(document, STUDY_FILE), inputs)

    found, labelled_years = study().sensors, set()
    for position, source in enumerate(document["labels"]):
        own = objects[objects["source_index"] == position]
        labelled_years |= settle_years(source, own, list(found.values()), request.year, notes)
    for name, sensor in found.items():
        document["sensors"][name]["grid"] = grid_keys(sensor)
    labelled = [sensor for sensor in found.values() if labelled_years & set(sensor.years)] or list(found.values())
    has_polygons = bool((shapely.area(objects.geometry.array) > 0).any())
    parents = [own["parent"] for own in document.get("legend", {}).values() if "parent" in own]
    experiment = suited_to_installation(suited_to_labels(chosen.experiment, has_polygons, parents, notes), notes)
    idle = [sensor for sensor in found.values() if sensor not in labelled]
    document["experiments"] = _experiments(chosen._replace(experiment=experiment), labelled, idle, notes)
    write_study(root, document, inputs)
    return notes


def require_no_study(folder: Path) -> Path:
    """Returns its absolute path."""
    if (folder / STUDY_FILE).exists():
        raise StudyError(f"{folder / STUDY_FILE} already exists. Edit it, delete it, or choose another folder.")
    return folder.resolve()


def as_written(path: str, inputs: InputFiles) -> str:
    """A path as the user typed it, for the study file."""
    return path if is_url(path) else inputs.text(Path(path).expanduser().resolve())


def write_study(root: Path, document: dict[str, Any], inputs: InputFiles) -> None:
    root.mkdir(parents=True, exist_ok=True)
    (root / STUDY_FILE).write_text(study_text(parse_settings(document, STUDY_FILE)), encoding="utf-8")
    inputs.save()


def annex1_legend() -> dict[str, Any]:
    return tomllib.loads((files("releve.warehouse.labels") / "annex1_legend.toml").read_text(encoding="utf-8"))[
        "legend"
    ]


def _keys(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude_defaults=True)


def grid_keys(sensor: Sensor) -> dict[str, Any]:
    grid, code = sensor.grid, parse_crs(sensor.grid.crs).to_epsg(100)
    return {
        "crs": f"EPSG:{code}" if code else grid.crs,
        "resolution": (grid.cell_width, grid.cell_height),
        "origin": (grid.left, grid.top),
    }


def _experiments(
    recipe: Recipe, labelled: Sequence[Sensor], idle: Sequence[Sensor], notes: list[str]
) -> dict[str, dict[str, Any]]:
    """One for each labelled sensor. Where the recipe gives all sensors the same band, one for all of them."""
    if recipe.every_sensor.get("prepare", {}).get("grey"):
        return {"main": {"sensors": [sensor.name for sensor in (*labelled, *idle)], **recipe.experiment}}
    if idle:
        names = listing(sensor.name for sensor in idle)
        notes.append(f"No label holds in the years of {names}, so no experiment uses that imagery.")
    return {
        sensor.name if len(labelled) > 1 else "main": {
            "sensors": [sensor.name],
            **suited_to_sensor(recipe.experiment, sensor, notes),
        }
        for sensor in labelled
    }
