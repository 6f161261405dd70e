"""A sensor simulated from another: other bands, fewer bands, or coarser cells."""

from collections.abc import Mapping, Sequence

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.grid import Grid
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.imagery.band_names import check_names
from releve.warehouse.imagery.preparation.band_map import BandMap
from releve.warehouse.imagery.preparation.coarsening import Coarsening
from releve.warehouse.imagery.preparation.responses import read_responses
from releve.warehouse.imagery.preparation.stages import mapped, require_wavelengths, staged
from releve.warehouse.imagery.scene import Band, PreparedScene
from releve.warehouse.imagery.spectrum import centres_nm, is_dense, unbroken_runs
from releve.warehouse.inputs import InputFiles
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.sensor import GridSettings, SensorSettings

_SIMULATING = ("response", "range_nm", "cell_size_m")
_OWN_KEYS = ("from_sensor", *_SIMULATING, "bands", "prepare")


def source_of(name: str, sensors: Mapping[str, SensorSettings]) -> str | None:
    """The sensor that this one is simulated from, if any."""
    settings = sensors[name]
    given = settings.model_dump(exclude_defaults=True)
    if not settings.from_sensor and (keys := [key for key in _SIMULATING if key in given]):
        raise StudyError(
            f"{keys[0]} under [sensors.{name}] simulates a sensor from another. Move it to a sensor of its own, with "
            f'from_sensor = "{name}".'
        )
    if settings.from_sensor and (keys := [key for key in given if key not in _OWN_KEYS]):
        raise StudyError(
            f"[sensors.{name}] is simulated from {settings.from_sensor}, and cannot have {listing(keys)}. Remove that, "
            f"or move it to [sensors.{settings.from_sensor}]."
        )
    chain = [name]
    while source := sensors[chain[-1]].from_sensor:
        if source not in sensors:
            hint = did_you_mean(source, sensors) or f" The sensors are {listing(sensors)}."
            raise StudyError(f'from_sensor = "{source}" under [sensors.{chain[-1]}] names no sensor.{hint}')
        if source in chain:
            raise StudyError(
                f"from_sensor runs in a circle: {' from '.join([*chain, source])}. Give one of them files."
            )
        chain.append(source)
    return settings.from_sensor


def simulated(name: str, own: SensorSettings, source: Sensor, inputs: InputFiles) -> Sensor:
    """It has its source's scenes and dates, and whatever settings concern their files."""
    is_adjusted = any(earlier.settings.prepare.radiometry != "none" for earlier in source.lineage)
    if own.prepare.empirical_line or (is_adjusted and own.prepare.radiometry != "none"):
        key = "empirical_line" if own.prepare.empirical_line else "radiometry"
        raise StudyError(
            f"{name} takes its values from {source.name}. Set {key} only under [sensors.{source.name}.prepare]."
        )
    settings = source.settings.model_copy(update={key: getattr(own, key) for key in _OWN_KEYS})
    sensor = Sensor(name, settings, source.scenes, [], source)
    if own.response:
        sensor = _with_responses(sensor, inputs)
    elif own.range_nm or own.bands:
        if own.range_nm:
            require_wavelengths(sensor.bands.values(), "range_nm", sensor)
        chosen = _chosen(sensor, {name: band.wavelength_nm for name, band in sensor.bands.items()})
        sensor = mapped(sensor, lambda bands: _picking(chosen, bands))
    return _coarsened(sensor, own.cell_size_m) if own.cell_size_m else sensor


def _picking(chosen: Mapping[str, str], bands: Sequence[Band]) -> BandMap:
    held = {band.name for band in bands}
    if held.isdisjoint(chosen.values()):
        raise StudyError(f"{bands[0].path} has none of the bands {listing(chosen.values(), 6)}. Exclude the scene.")
    return BandMap({new: {old: 1.0} for new, old in chosen.items() if old in held}, {})


def _chosen(sensor: Sensor, centres: Mapping[str, float | None]) -> dict[str, str]:
    """The bands that `bands` and `range_nm` leave, by their new names."""
    picked, section = sensor.settings.bands or list(centres), f"[sensors.{sensor.name}]"
    chosen = {new: str(old) for new, old in picked.items()} if isinstance(picked, dict) else {n: n for n in picked}
    check_names(list(chosen), f"bands under {section}")
    if unknown := [old for old in chosen.values() if old not in centres]:
        raise StudyError(
            f'bands under {section} asks for "{unknown[0]}", but the bands are {listing(centres, 14)}.'
            f"{did_you_mean(unknown[0], centres)}"
        )
    if ends := sensor.settings.range_nm:
        chosen = {new: old for new, old in chosen.items() if ends[0] <= (centres[old] or 0) <= ends[1]}
        if not chosen:
            raise StudyError(f"No band lies in range_nm = [{ends[0]:g}, {ends[1]:g}] of {section}. Widen it.")
    return chosen


def _with_responses(sensor: Sensor, inputs: InputFiles) -> Sensor:
    settings, section = sensor.settings, f"[sensors.{sensor.name}]"
    assert settings.response
    require_wavelengths(sensor.bands.values(), "response", sensor)
    if not is_dense(sensor.bands.values()):
        raise StudyError(
            f"response under {section} needs a dense spectrum, but {settings.from_sensor} has only "
            f"{listing(sensor.bands, 14)}. Pick among those with bands instead."
        )
    known = read_responses(settings.response, inputs, section)
    centres = {name: response.centre_nm for name, response in known.items()}
    responses = {new: known[old] for new, old in _chosen(sensor, centres).items()}

    def map_of(bands: Sequence[Band]) -> BandMap:
        runs = unbroken_runs(bands, across_seams=True)
        weights = {name: row for name, response in responses.items() if (row := response.weights(runs))}
        if lost := [f"{name} ({one.centre_nm:.0f} nm)" for name, one in responses.items() if name not in weights]:
            spans = listing((f"{own[0]:.0f}-{own[-1]:.0f}" for own in map(centres_nm, runs)), 8)
            problem = (
                f"{settings.from_sensor} covers {spans} nm, which is not enough for {listing(lost)} of {sensor.name}."
            )
            if settings.bands or not weights:
                raise StudyError(f"{problem} Change bands or response under {section}.")
            if (note := f"{problem} What it does not cover is left out.") not in sensor.notes:
                sensor.notes.append(note)
        return BandMap(weights, {})

    return mapped(sensor, map_of, {name: response.centre_nm for name, response in responses.items()})


def _coarsened(sensor: Sensor, size_m: float) -> Sensor:
    fine, fine_m = sensor.grid, nominal_cell_size_m(sensor.grid)
    if size_m < fine_m * 0.999:
        raise StudyError(
            f"cell_size_m = {size_m:g} under [sensors.{sensor.name}] is finer than the {fine_m:.4g} m of "
            f"{sensor.settings.from_sensor}. Simulated cells can only be coarser."
        )
    side = round(size_m * (fine.cell_width * fine.cell_height) ** 0.5 / fine_m, 12)
    coarsening = Coarsening(fine, Grid(fine.crs, fine.left, fine.top, side, side))
    coarse = staged(sensor, (PreparedScene.of(scene, coarsening, scene.measured) for scene in sensor.scenes))
    grid = GridSettings(crs=fine.crs, resolution=(side, side), origin=(fine.left, fine.top))
    coarse.settings = coarse.settings.model_copy(update={"grid": grid})
    return coarse
