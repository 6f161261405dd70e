"""What a study's files were understood to hold, and every problem that can be found before any long work."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from releve.sql import query
from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import calendar_of
from releve.warehouse.features.query import FeatureQuery
from releve.warehouse.grid import parse_crs
from releve.warehouse.ground import nominal_cell_size_m, polygon_area_m2
from releve.warehouse.limits import MAX_GRID_CELLS, MAX_SUBSETS
from releve.warehouse.modelling.budget import BUDGETS, is_tuned
from releve.warehouse.sensor import Partition, Sensor
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from releve.warehouse.zones import polygon_zones


@dataclass
class Findings:
    understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def raise_problems(self) -> None:
        if self.problems:
            raise StudyError("\n\n".join(self.problems))


def check_study(study: Study) -> Findings:
    """Reads headers and labels, and changes nothing in the warehouse."""
    findings = Findings()

    def look(at: Callable[[], Iterator[str]]) -> bool:
        try:
            for line in at():
                findings.understood.append(line)
        except StudyError as error:
            if str(error) not in findings.problems:
                findings.problems.append(str(error))
            return False
        return True

    has_imagery = all([look(partial(_sensor, study, name, findings)) for name in study.settings.sensors])  # noqa: C419
    look(partial(_layers, study))
    if not has_imagery:
        look(partial(_labels_alone, study))
        return findings
    look(partial(_zones, study))
    has_labels = look(partial(_labels, study, findings))
    for experiment in study.experiments.values():
        look(partial(_area, experiment))
        look(partial(_features, experiment, findings))
        if has_labels:
            look(partial(_training, experiment))
    if not findings.problems:
        look(lambda: iter([f"Steps to run: {len((flow := Workflow(study)).stale())} of {len(flow.steps)}"]))
    study.inputs.save()
    return findings


def _sensor(study: Study, name: str, findings: Findings) -> Iterator[str]:
    sensor = study.sensor(name)
    findings.notes += sensor.notes
    years = listing(f"{year} ({_count(len(sensor.dates(year)), 'date')})" for year in sensor.years)
    yield f"Sensor {name}: {_count(len(sensor.scenes), 'scene')} in {years}"
    yield f"  bands: {listing((_band(sensor, band) for band in sensor.bands), 14)}"
    if rules := {f"{rule.reason} (from {rule.band})" for scene in sensor.scenes for rule in scene.quality}:
        yield f"  not clear: {listing(sorted(rules))}"
    yield f"  grid: cells of {nominal_cell_size_m(sensor.grid):.4g} m in {_crs_name(sensor.grid.crs)}"
    largest = max(sensor.scenes, key=lambda scene: sensor.window_of(scene).size)
    if (cells := sensor.window_of(largest).size) > MAX_GRID_CELLS:
        raise StudyError(
            f"{largest.name} covers {cells:,} cells of the grid of {name}, and the limit is {MAX_GRID_CELLS:,}. "
            f"Set a coarser resolution under [sensors.{name}.grid], or cut the file."
        )


def _band(sensor: Sensor, name: str) -> str:
    band = sensor.bands[name]
    return name + (f" ×{band.scale:g}" if band.scale != 1 else "") + (f" {band.offset:+g}" if band.offset else "")


def _layers(study: Study) -> Iterator[str]:
    for name, files in study.layer_files.items():
        yield f"Layer {name}: {study.settings.layers[name].kind}, {_count(len(files), 'file')}"


def _zones(study: Study) -> Iterator[str]:
    if zones := polygon_zones(study):
        yield f"Zones: {listing(zones, 10)}"


def _labels_alone(study: Study) -> Iterator[str]:
    from releve.warehouse.ground import LON_LAT
    from releve.warehouse.labels.loading import load_labels

    yield f"Labels: {len(load_labels(study.settings.labels, study.settings.legend, study.root, LON_LAT).objects):,}"


def _labels(study: Study, findings: Findings) -> Iterator[str]:
    labels = study.labels
    findings.notes += labels.notes
    objects = labels.objects[labels.objects["is_on_imagery"]]
    blocks = f" (points by blocks of {labels.block_size_m:,g} m)" if labels.block_size_m else ""
    yield f"Labels: {len(objects):,} on the imagery, in {_count(objects['group_id'].nunique(), 'group')}{blocks}"
    yield f"  classes: {listing((f'{name} ({n:,})' for name, n in sorted(Counter(objects['class']).items())), 30)}"
    if test_only := int(objects["is_test_only"].sum()):
        yield f"  test-only: {test_only:,}"
    left_out = Counter(labels.dropped["step"]) + Counter(off_imagery=len(labels.objects) - len(objects))
    if left_out:
        yield f"  left out: {listing(f'{step} ({n:,})' for step, n in left_out.items())}"


def _area(experiment: Experiment) -> Iterator[str]:
    yield f"Experiment {experiment.name}, on {listing(experiment.settings.sensors)}"
    area, grid = experiment.area.shape, experiment.grid
    cells = round(area.area / (grid.cell_width * grid.cell_height))
    hectares = polygon_area_m2(area, grid.crs) / 1e4
    if experiment.mapped_partitions:
        yield f"  maps {listing(experiment.map_years)}: {hectares:,.1f} ha, about {cells:,} cells"


def _features(experiment: Experiment, findings: Findings) -> Iterator[str]:
    plan, settings = experiment.plan, experiment.settings.features
    yield f"  {_count(len(plan.names), 'feature')}: {listing(plan.names, 8)}"
    if experiment.units_owner and experiment.settings.objects.are_delineated:
        from releve.warehouse.units.delineated import delineator

        method = type(delineator(experiment)).__name__.lower()
        yield f"  objects: {method}, delineated from {listing(plan.delineated_from)}"
    if subsets := experiment.settings.analysis.best_subsets:
        if not 0 < (count := math.comb(len(plan.names), subsets.size)) <= MAX_SUBSETS:
            raise StudyError(
                f"best_subsets under {experiment.section} would score {count:,} sets of {subsets.size} among "
                f"{len(plan.names):,} features, and can score 1 to {MAX_SUBSETS:,}. Change its size, or choose bands."
            )
        yield f"  scores {count:,} sets of {subsets.size} features"
    for position, partition in enumerate(experiment.sampled_partitions):
        sensor = experiment.study.sensors[partition.sensor]
        sources = [sensor, *(experiment.study.sensors[name] for name in settings.joined_sensors)]
        # Until the least cloudy days are chosen, any stand-ins serve to try the expressions.
        days = range(1, 367) if settings.least_cloudy else settings.days_of_year
        dates = [source.dates(partition.year) for source in sources]
        calendar = calendar_of(settings, dates, days, sensor.settings.year_starts)
        if position == 0 and (settings.custom or plan.masks):
            trial = FeatureQuery(plan, list(settings.custom), calendar)
            trial.run(dict.fromkeys(trial.columns, np.zeros(1, np.float32)))
        _require_bands(experiment, partition)
        windows = calendar.dates[0]
        empty = [name for name, own in zip(settings.windows or ["the year"], windows, strict=True) if not own]
        if empty and not settings.least_cloudy:
            is_lost = len(empty) == len(windows) or 1 - len(empty) / len(windows) < settings.min_clear_share
            findings.notes.append(
                f"In {experiment.name}, {partition} has no scene in {listing(empty)}, "
                + (
                    "so it is all nodata. Change the windows or min_clear_share."
                    if is_lost
                    else "so its map rests on the other windows."
                )
            )


def _require_bands(experiment: Experiment, partition: Partition) -> None:
    scenes = experiment.study.sensors[partition.sensor].scenes_by_year[partition.year].values()
    held = {band.name for scene in scenes for band in scene.bands}
    if missing := [band for band in experiment.plan.bands_read() if band not in held]:
        raise StudyError(
            f"No scene of {partition} has {listing(missing)}, which {experiment.section} uses. Add the files, or "
            "leave the band out of its features, or the year out of its train_years and map_years."
        )


def _training(experiment: Experiment) -> Iterator[str]:
    study, settings = experiment.study, experiment.settings
    if settings.unit == "object" and not settings.objects.are_delineated:
        from releve.warehouse.units.drawn import no_polygons

        if given := settings.objects.polygons:
            study.inputs.digest(given.path)
        elif not (study.labels.objects.area > 0).any():
            raise no_polygons(experiment)
    known = sorted(set(study.labels.objects["class"]))
    for name in set(settings.classes or ()) - set(known):
        hint = did_you_mean(name, known) or f" The classes are {listing(known)}."
        raise StudyError(f'classes under {experiment.section} names "{name}", which no label has.{hint}')
    classes: dict[int, set[str]] = {}
    with study.cursor() as db:
        db.register("objects", study.labels.as_arrow())
        for sensor, year in experiment.sampled_partitions:
            held = db.sql(
                query("objects_in_year"),
                params={"year": year, "first_day": study.sensors[sensor].first_day(year)},
            )
            found = held.filter("is_on_imagery and not is_test_only").unique("class").fetchall()
            if found and year in experiment.train_years:
                classes.setdefault(year, set()).update(name for (name,) in found if name in (settings.classes or known))
        (dated,) = db.sql(query("labelled_period")).fetchall()[0]
    if len(names := set().union(*classes.values())) < 2:
        raise StudyError(
            f"{experiment.section} trains on {listing(experiment.train_years)}, and has labels of "
            f"{f'a single class, {names.pop()},' if names else 'no class'} then. The labels hold for {dated}. "
            "To use them with another year's imagery, set year under [[labels]], in place of date_column."
        )
    years = sum(len(own) > 1 for own in classes.values()) if settings.training.model_per_year else 1
    budget, validation = BUDGETS[settings.training.budget], study.settings.validation
    is_vote = years * len(settings.learners) > 1
    searched = [(name, grid) for name, grid in settings.learners.items() if is_vote or is_tuned(grid)]
    fits = years * (len(settings.learners) + sum(budget.fits_to_tune(*own) for own in searched))
    yield (
        f"  trains {listing(settings.learners)} on {listing(sorted(classes))}: "
        f"{_count(years * len(settings.learners), 'model')}, "
        f"up to {fits * (1 + validation.folds * validation.repeats):,} fits with validation"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _crs_name(crs: str) -> str:
    parsed = parse_crs(crs)
    code = parsed.to_epsg()
    method = parsed.coordinate_operation.method_name if parsed.coordinate_operation else parsed.name
    return f"EPSG:{code} ({parsed.name})" if code else f"a CRS without a code ({method})"
