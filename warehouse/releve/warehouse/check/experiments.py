"""Checks of one experiment."""

import math
from datetime import timedelta

from releve.sql.composites import Calendar
from releve.udfs.learners import learner
from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import StudyError, counted, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import Span, calendar_of
from releve.warehouse.features.query import FeatureQuery
from releve.warehouse.ground import polygon_area_m2
from releve.warehouse.imagery.errors import UnusableImageryError
from releve.warehouse.limits import MAX_SUBSETS
from releve.warehouse.sensor import Partition


def area(findings: Findings, experiment: Experiment) -> None:
    findings.say(f"Experiment {experiment.name}, on {listing(experiment.settings.sensors)}")
    region = experiment.area
    if experiment.mapped_partitions:
        hectares = polygon_area_m2(region.shape, experiment.grid.crs) / 1e4
        findings.say(
            f"  maps {listing(experiment.map_years)}: {hectares:,.1f} ha, about {region.in_cells.area:,.0f} cells"
        )


def features(findings: Findings, experiment: Experiment) -> None:
    plan, settings = experiment.plan, experiment.settings
    if experiment.sees_images:
        findings.say(
            f"  {listing(name for name in settings.learners if learner(name).sees_images)} sees each patch's image"
        )
    if not all(learner(name).sees_images for name in settings.learners):
        findings.say(f"  {counted(len(experiment.feature_names), 'feature')}: {listing(experiment.feature_names, 8)}")
    if settings.features.custom or plan.masks:
        FeatureQuery(
            plan, list(settings.features.custom), _calendar(experiment, experiment.sampled_partitions[0])
        ).try_out()
    if settings.unit == "object" and settings.objects.are_delineated:
        from releve.warehouse.units.delineated import delineator

        method = type(delineator(experiment)).__name__.lower()
        findings.say(f"  objects: {method}, delineated from {listing(plan.delineated_from)}")
    if subsets := settings.analysis.best_subsets:
        if not 0 < (count := math.comb(len(experiment.feature_names), subsets.size)) <= MAX_SUBSETS:
            raise StudyError(
                f"best_subsets under {experiment.section} would score {count:,} sets of {subsets.size} among "
                f"{len(experiment.feature_names):,} features, and can score 1 to {MAX_SUBSETS:,}. Change its "
                "size, or choose bands."
            )
        findings.say(f"  scores {count:,} sets of {subsets.size} features")


def dates(findings: Findings, experiment: Experiment) -> None:
    settings, sensor = experiment.plan.settings, experiment.sensors[0]
    for name, period in settings.windows.items() if isinstance(settings.windows, dict) else ():
        span, start = Span.of(period), sensor.first_day(2001)
        if span.holds(start) and span.holds(start - timedelta(1)) and period[0] != f"{start:%m-%d}":
            findings.notes.append(
                f"The window {name} runs over the start of the year, so it joins a year's first and last days. To keep "
                f"that season whole, set year_starts under [sensors.{sensor.name}]."
            )
    for partition in experiment.sampled_partitions:
        scenes = experiment.study.sensors[partition.sensor].scenes_by_year[partition.year].values()
        held = {band.name for scene in scenes for band in scene.bands}
        if missing := [band for band in experiment.plan.bands_read() if band not in held]:
            raise UnusableImageryError(
                f"No scene of {partition} has {listing(missing)}, which {experiment.section} uses. Add the files, or "
                "leave the band out of its features, or the year out of its train_years and map_years.",
                partition=partition,
            )
    for partition in () if settings.least_cloudy or settings.dates == "all" else experiment.mapped_partitions:
        windows = _calendar(experiment, partition).dates[0]
        if empty := [name for name, own in zip(settings.windows or ["the year"], windows, strict=True) if not own]:
            is_lost = len(empty) == len(windows) or 1 - len(empty) / len(windows) < settings.min_clear_share
            outcome = "is all nodata" if is_lost else "rests on the other windows, and may show false change"
            findings.notes.append(
                f"In {experiment.name}, {partition} has no scene in {listing(empty)}, so its map {outcome}. "
                "Change the windows, or leave the year out of map_years."
            )


def _calendar(experiment: Experiment, partition: Partition) -> Calendar:
    settings, sensors = experiment.plan.settings, experiment.study.sensors
    # Until the least cloudy days are chosen, all days stand in for them.
    days = range(1, 367) if settings.least_cloudy else settings.days_of_year
    own = [sensors[name].dates(partition.year) for name in (partition.sensor, *settings.joined_sensors)]
    return calendar_of(settings, own, days, sensors[partition.sensor].settings.year_starts)
