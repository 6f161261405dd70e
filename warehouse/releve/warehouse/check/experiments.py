"""Checks of one experiment."""

import math
from contextlib import closing
from datetime import timedelta

import numpy as np

from releve.sql.composites import Calendar
from releve.warehouse.check.findings import Findings, counted
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import Span, calendar_of
from releve.warehouse.features.query import FeatureQuery
from releve.warehouse.grid import Window
from releve.warehouse.ground import polygon_area_m2
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.limits import MAX_SUBSETS
from releve.warehouse.sensor import Partition

_FAR_APART = 4
_GLANCE_SIDE = 64
_GLANCES = 3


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
            raise StudyError(
                f"No scene of {partition} has {listing(missing)}, which {experiment.section} uses. Add the files, or "
                "leave the band out of its features, or the year out of its train_years and map_years."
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


def units_of_measure(findings: Findings, experiment: Experiment) -> None:
    """A model that met 0 to 255 gives a plausible, wrong map of 0 to 65,535."""
    if len(partitions := experiment.sampled_partitions) < 2:
        return
    read = experiment.plan.bands_read()
    bands = read[:: max(1, len(read) // 4)]
    ranges = {partition: _usual_sizes(experiment, partition, bands) for partition in partitions}
    for partition, own in ranges.items():
        for other, theirs in ranges.items():
            apart = [band for band in own if band in theirs and own[band][0] > _FAR_APART * theirs[band][1] > 0]
            if 2 * len(apart) > len(bands):
                shown = (f"{low:.4g} to {high:.4g}" for low, high in (own[apart[0]], theirs[apart[0]]))
                raise StudyError(
                    f"{experiment.section} uses one model for {partition} and {other}, which are in different units: "
                    f"{apart[0]} is {' in the first and '.join(shown)} in the second. Give each a scale that brings "
                    "them to one unit, in a sensor of its own if they are now in the same."
                )


def _calendar(experiment: Experiment, partition: Partition) -> Calendar:
    settings, sensors = experiment.plan.settings, experiment.study.sensors
    # Until the least cloudy days are chosen, all days stand in for them.
    days = range(1, 367) if settings.least_cloudy else settings.days_of_year
    own = [sensors[name].dates(partition.year) for name in (partition.sensor, *settings.joined_sensors)]
    return calendar_of(settings, own, days, sensors[partition.sensor].settings.year_starts)


def _usual_sizes(experiment: Experiment, partition: Partition, bands: list[str]) -> dict[str, tuple[float, float]]:
    """The 2nd and 98th percentile of each band's absolute values, in the middle of a few scenes."""
    sensor = experiment.study.sensors[partition.sensor]
    scenes = list(sensor.scenes_by_year[partition.year].values())
    seen: dict[str, list[np.ndarray]] = {}
    with closing(BandReader(experiment.study.root, sensor.grid)) as reader:
        for scene in scenes[:: -(-len(scenes) // _GLANCES)]:
            row, col, height, width = sensor.window_of(scene)
            middle = Window(row + height // 2, col + width // 2, 0, 0).padded(_GLANCE_SIDE // 2)
            own = [band for band in scene.bands if band.name in bands]
            for band, values in zip(own, reader.clear_values(scene, own, middle), strict=True):
                seen.setdefault(band.name, []).append(np.abs(values[~np.isnan(values)]))
    sizes = {name: np.concatenate(parts) for name, parts in seen.items()}
    return {name: (np.percentile(own, 2), np.percentile(own, 98)) for name, own in sizes.items() if len(own) >= 100}
