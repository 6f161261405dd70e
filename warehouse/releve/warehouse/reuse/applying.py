"""Setting up a study that maps new imagery with another study's experiment."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from releve.sql import literal
from releve.warehouse.access import open_catalog
from releve.warehouse.check.value_ranges import some_bands, usual_sizes
from releve.warehouse.errors import listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import month_day
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.imagery.describe import describe_imagery
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.reference.current import choose_experiment, require_current
from releve.warehouse.reference.sheets import REFERENCE
from releve.warehouse.reuse.bundle import RECORD, Bundle, copy_results
from releve.warehouse.scaffold.init import Request, as_written, grid_keys, require_no_study, write_study
from releve.warehouse.scaffold.suiting import leave_out_partial_years
from releve.warehouse.scaffold.writing import inline
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.labels import VectorSettings
from releve.warehouse.settings.sensor import SensorSettings
from releve.warehouse.settings.study import STUDY_FILE, parse_settings
from releve.warehouse.steps.models import Models
from releve.warehouse.steps.reading import Reading
from releve.warehouse.study import Study

_TRAINING_KEYS = {
    "sensors",
    "trained",
    "train_years",
    "map_years",
    "classes",
    "sampling",
    "training",
    "analysis",
    "variants",
}
_NUMBER_KEYS = {"scale", "offset", "nodata", "fill", "calibration"}
_PREPARATIONS_FROM_ITS_IMAGES = {"empirical_line", "match_to"}


def apply_experiment(trained: Path, name: str | None, folder: Path, request: Request) -> list[str]:
    """Write the new study with a copy of the models, and return what the user should know. `request` has no labels."""
    root, experiment = require_no_study(folder), choose_experiment(Study(trained), name)
    models = Models(experiment.study, experiment)
    require_current(experiment.study, [models])
    inputs, source = InputFiles(root), experiment.study.settings
    paths = [as_written(path, inputs) for path in request.imagery]
    sensors, notes = describe_imagery(paths, inputs, request.year, request.sensor)
    bundle_folder, classes = REFERENCE / "models" / experiment.name, models.entry.details["classes"]
    layers = Reading(models, experiment.sampled_partitions[0]).layers()
    if limit := experiment.settings.summary.forest_limit:
        layers = sorted({*layers, *([limit.layer] if limit.layer else source.elevation_layers)})
    document: dict[str, Any] = {
        "sensors": {key: _read_alike(own, experiment, notes) for key, own in sensors.items()},
        "legend": {
            own: source.legend[own].model_dump(exclude_unset=True) if own in source.legend else {} for own in classes
        },
        "layers": {
            key: source.layers[key].model_dump(exclude_unset=True)
            | {"path": _absolute(experiment, source.layers[key].path)}
            for key in layers
        },
        "experiments": {
            experiment.name: {
                "sensors": list(sensors),
                "trained": bundle_folder.as_posix(),
                **_settings(experiment, notes),
            }
        },
        **({"area": {"path": as_written(request.area, inputs)}} if request.area else {}),
    }
    if layers:
        notes.append(
            f"The experiment uses the layers {listing(layers)}. For other ground, change their paths under [layers]."
        )
    for key, sensor in Study(root, parse_settings(document, STUDY_FILE), inputs).sensors.items():
        document["sensors"][key] |= _numbers_alike(sensor, experiment.sensors[0], notes)
        document["sensors"][key]["grid"] = grid = grid_keys(sensor)
        own = document["experiments"][experiment.name]
        if len(sensors) == 1 and isinstance(own["features"].get("windows"), dict) and own["features"]["windows"]:
            leave_out_partial_years(own, sensor, notes)
        ratio = nominal_cell_size_m(experiment.sensors[0].grid) / nominal_cell_size_m(sensor.grid)
        if experiment.plan.texture_images and abs(ratio - 1) > 0.01:
            grid["resolution"] = [side * ratio for side in grid["resolution"]]
            notes.append(f"{key} is resampled to the cell size on which the models learned texture.")
    bundle = _bundle(experiment, root / bundle_folder)
    (root / bundle_folder / RECORD).write_text(bundle.model_dump_json(indent=1), encoding="utf-8")
    write_study(root, document, inputs)
    return notes


def _settings(experiment: Experiment, notes: list[str]) -> dict[str, Any]:
    """With all that the training imagery decided written out, so that the new imagery does not decide it anew."""
    settings = experiment.settings.model_dump(exclude_unset=True, exclude_none=True, exclude=_TRAINING_KEYS)
    features, planned = settings.setdefault("features", {}), experiment.plan.settings
    if planned.dates == "all":
        # Other imagery has other days, so each window is as wide as the closest two allow.
        days = planned.days_of_year or []
        reach = max(min(((later - day) % 365 for day, later in pairwise(days)), default=31) - 1, 0) // 2
        periods = ([month_day((day + step - 1) % 365 + 1) for step in (-reach, reach)] for day in days)
        features |= {"windows": dict(zip(planned.windows, periods, strict=True)), "dates": None, "days_of_year": None}
    if planned.index_file:
        features["index_file"] = _absolute(experiment, planned.index_file)
    if experiment.settings.unit == "patch":
        patches = settings.setdefault("patches", {})
        patches["resolution_m"] = experiment.pixel_grid.cell_width
        patches |= {key: own for key, own in experiment.network._asdict().items() if key in patches}
    else:
        features.setdefault(
            "bands",
            [name for name in experiment.sensors[0].bands if all(name in own.bands for own in experiment.sensors)],
        )
    if experiment.settings.unit == "object" and not experiment.settings.objects.are_delineated:
        first = experiment.polygon_files[0]
        polygons = first.model_dump(include=set(VectorSettings.model_fields), exclude_unset=True)
        settings.setdefault("objects", {})["polygons"] = polygons | {"path": _absolute(experiment, first.path)}
        notes.append(f"The objects to map are those of {first.path} alone. For others, change polygons under objects.")
    return settings


def _read_alike(described: SensorSettings, experiment: Experiment, notes: list[str]) -> dict[str, Any]:
    settings, keys = experiment.sensors[0].settings, described.model_dump(exclude_defaults=True)
    # A scale here is a guess. Models that learned from plain numbers must be given those.
    if all(band.scale == 1 for band in experiment.sensors[0].bands.values()):
        keys.pop("scale", None)
    prepare = settings.prepare.model_dump(exclude_unset=True)
    if own := sorted(prepare.keys() & _PREPARATIONS_FROM_ITS_IMAGES):
        notes.append(f"The training imagery was prepared with {listing(own)}. Set that for the new imagery too.")
    kept = {key: value for key, value in prepare.items() if key not in own}
    return (
        keys | settings.model_dump(include={"year_starts"}, exclude_defaults=True) | ({"prepare": kept} if kept else {})
    )


def _numbers_alike(new: Sensor, trained: Sensor, notes: list[str]) -> dict[str, Any]:
    """What the training study said of its files' numbers. It is taken over only for files of the same type."""
    stated = trained.settings.model_dump(include=_NUMBER_KEYS | {"quality"}, exclude_defaults=True)
    types = [{band.dtype for band in own.original.bands.values()} for own in (new, trained)]
    has_own_scale = any(band.scale != 1 for band in new.original.bands.values()) and not new.settings.scale
    taken = {
        key: stated[key] for key in sorted(stated.keys() & _NUMBER_KEYS) if types[0] == types[1] and not has_own_scale
    }
    if taken:
        settings = listing(f"{key} = {inline(value)}" for key, value in taken.items())
        notes.append(
            f"{new.name} is read as the training imagery was, with {settings}. Change that if its files differ."
        )
    if left := sorted(stated.keys() - taken.keys() - new.settings.model_fields_set):
        notes.append(f"The training imagery was read with {listing(left)}. Set what {new.name} needs of that.")
    return taken


def _bundle(experiment: Experiment, folder: Path) -> Bundle:
    study, bands = experiment.study, experiment.sensors[0].bands
    with open_catalog(study.root) as db:
        scores = db.sql(
            f"select overall_accuracy from accuracy where is_final and experiment = {literal(experiment.name)}"
        )
        score = "".join(f", whose held-out accuracy there was {own:.1%}" for (own,) in scores.fetchall())
    trained_on = next(own for own in experiment.sampled_partitions if own.year in experiment.train_years)
    return Bundle(
        origin=f"the study {study.root.name}{score}.",
        cell_size_m=nominal_cell_size_m(experiment.pixel_grid),
        wavelengths_nm={name: own for name in experiment.plan.bands_read() if (own := bands[name].wavelength_nm)},
        usual_sizes=usual_sizes(experiment, trained_on, some_bands(experiment)),
        results=copy_results(experiment, folder),
    )


def _absolute(experiment: Experiment, path: str) -> str:
    return path if is_url(path) else str(experiment.study.inputs.path(path))
