"""Sentences on the imagery, the labels and the features."""

from collections.abc import Iterator
from pathlib import PurePath

from releve.warehouse.errors import counted
from releve.warehouse.grid import Grid, parse_crs
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import listed, series, spaced, span
from releve.warehouse.settings.base import Settings
from releve.warehouse.settings.sensor import SensorSettings
from releve.warehouse.settings.texture import TextureSettings

_DESCRIPTORS = {
    "glcm": "grey-level co-occurrence",
    "morphology": "morphological profiles",
    "local": "local mean and spread",
    "binary_patterns": "local binary patterns",
    "gradients": "oriented gradients",
    "gabor": "Gabor filters",
}
_DATES = {
    "all": "each date",
    "monthly": "the clearest date of each month",
    "seasonal": "the clearest date of each season",
}
_COMPONENTS = {"pca": "principal", "mnf": "minimum noise fraction", "ica": "independent"}


def imagery(subject: Subject) -> Iterator[str]:
    for name in subject.settings.sensors:
        sensor, loaded = subject.results.settings.sensors[name], subject.results.entries(f"pixels_{name}")
        if not loaded:
            continue
        grid, scenes = Grid(**loaded[0].details["grid"]), subject.results.rows("scenes", sensor=name)
        simulated = f", simulated from {sensor.from_sensor}," if sensor.from_sensor else ""
        crs = parse_crs(grid.crs).name
        yield (
            f"The imagery of the sensor “{name}”{simulated} is {counted(len(scenes), 'scene')} of "
            f"{span(row['year'] for row in scenes)}, with cells of {float(f'{nominal_cell_size_m(grid):.3g}'):g} m"
            + ("." if crs in ("unknown", "unnamed") else f" in {crs}.")
        )
        flags = {spaced(flag): None for entry in loaded for scene in entry.details["scenes"] for flag in scene["flags"]}
        yield from listed("Observations flagged as {} were left out.", *flags)
        yield from _preparation(sensor)


def _preparation(sensor: SensorSettings) -> Iterator[str]:
    prepare, clipped = sensor.prepare, sensor.prepare.stretch_percent
    radiometry = {
        "min_max": "stretched from lowest to highest value",
        "stretch": f"stretched between the percentiles {clipped:g} and {100 - clipped:g}",
        "match": "matched to a reference histogram",
    }
    yield from listed(
        "The images were {}.",
        sensor.align and "aligned to a reference date",
        prepare.drop_nm and f"stripped of {series(f'{low:g}–{high:g}' for low, high in prepare.drop_nm)} nm",
        prepare.drop_water_bands and "stripped of the water-vapour bands",
        prepare.empirical_line and "calibrated by an empirical line through reference targets",
        prepare.smooth and f"smoothed by a Savitzky-Golay filter over {prepare.smooth.window} bands",
        prepare.grey and "turned to grey",
        radiometry.get(prepare.radiometry),
    )


def labels(subject: Subject) -> Iterator[str]:
    sampling, sources = subject.settings.sampling, subject.results.settings.labels
    if subject.settings.trained:
        yield "The models were trained in another study, and applied to this imagery as they were."
    if not sources:
        return
    origins = [
        PurePath(source.path).name
        + " (each site's dominant habitat)" * bool(source.sites)
        + " (phases from vegetation records)" * bool(source.survey)
        + " (classes by rules on the cover of each patch)" * bool(source.cover)
        + " (for testing only)" * source.test_only
        for source in sources
    ]
    yield f"Labels come from {series(origins)}."
    if subject.settings.unit == "pixel":
        purity = 1 if sampling.pure_pixels is True else sampling.pure_pixels
        yield from listed(
            "Sampling took {}.",
            sampling.inward_buffer_m and f"no cell within {sampling.inward_buffer_m:g} m of a polygon's edge",
            purity and f"only cells with {purity:.0%} of their area in their polygon",
            f"at most {counted(sampling.max_per_group, 'cell')} of a class from one place and year",
        )


def unit(subject: Subject) -> Iterator[str]:
    objects, patches = subject.settings.objects, subject.settings.patches
    if subject.settings.unit == "patch":
        resolution = f", in pixels of {patches.resolution_m:g} m" if patches.resolution_m else ""
        yield f"The ground was classified in square patches of {patches.size_m:g} m{resolution}."
    elif subject.settings.unit == "object":
        if objects.crowns:
            kind = f"crowns, delineated by a watershed on {spaced(objects.crowns.height_layer or 'brightness')}"
        elif objects.superpixels:
            kind = f"superpixels of about {objects.superpixels.size_m:g} m"
        else:
            kind = f"the polygons of {PurePath(objects.polygons.path).name if objects.polygons else 'the labels'}"
        cells = "sunlit cells" if objects.sunlit else "cells"
        yield f"The objects were {kind}, each described by the {series(objects.statistics)} of its {cells}."


def features(subject: Subject) -> Iterator[str]:
    own, patches = subject.settings.features, subject.settings.patches
    if subject.settings.unit == "patch":
        if not subject.settings.learners.keys() <= {"cnn", "alexnet"}:
            words = {"texture": "its texture", "embeddings": f"its embedding by {patches.backbone}"}
            yield f"Each patch was described by {series(map(words.get, patches.features))}."
        return
    kinds = [
        own.bands != [] and (f"the bands {series(own.bands, 8)}" if own.bands else "all bands"),
        own.indices == ["all"] and "every index that they allow",
        own.indices not in ([], ["all"])
        and f"the {'indices' if own.indices[1:] else 'index'} {series(own.indices, 8)}",
        own.index_file and f"the indices of {PurePath(own.index_file).name}",
        own.derivative and "first derivatives",
        own.continuum_removed and "continuum-removed spectra",
        *(counted(n, f"{_COMPONENTS[kind]} component") for kind, n in own.components if n),
        _texture(own.texture),
        own.layers and f"the layers {series(map(spaced, own.layers))}",
        own.joined_sensors and f"the bands of {series(own.joined_sensors)}",
        own.custom and series(own.custom),
        own.clear_count and "the number of clear dates",
    ]
    yield f"The features were {'; '.join(map(str, filter(None, kinds)))}."
    periods = f"each of {series(map(spaced, own.windows))}" if own.windows else "the year"
    days = own.least_cloudy.days if own.least_cloudy else len(own.days_of_year or ())
    scenes = [row for sensor in subject.settings.sensors for row in subject.results.rows("scenes", sensor=sensor)]
    if own.dates:
        yield f"Images were taken on {_DATES[own.dates]}."
    elif own.windows or any(len({row["date"] for row in year}) > 1 for year in grouped(scenes, "sensor", "year")):
        chosen = f", from {counted(days, 'least cloudy day' if own.least_cloudy else 'chosen day')}" if days else ""
        gaps = {"interpolate": ", with gaps interpolated", "mean": ", with gaps given the cell's mean", "none": ""}
        filled = gaps[own.fill] if own.windows else ""
        yield f"Images were combined as the {series(own.statistics)} of the clear dates in {periods}{chosen}{filled}."
    yield from listed("Only the features that match {} were kept.", *own.only)


def _texture(texture: TextureSettings) -> str:
    used = [_DESCRIPTORS.get(name, spaced(name)) for name, own in texture if isinstance(own, Settings)]
    return f"texture ({series(used)})" if used else ""
