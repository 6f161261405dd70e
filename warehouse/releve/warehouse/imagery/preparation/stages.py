"""From [sensors.NAME.prepare] to prepared scenes. No pixel is read here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from releve.udfs.grey import LUMA
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery.band_names import SPECTRAL, symbols_by_wavelength
from releve.warehouse.imagery.preparation.band_map import BandMap, Weights, unchanged
from releve.warehouse.imagery.preparation.radiometry import Curves
from releve.warehouse.imagery.scene import Band, Operation, PreparedScene, Scene
from releve.warehouse.imagery.spectrum import LEAST_DENSE_BANDS, centres_nm, is_dense, unbroken_runs
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.preparation import SmoothSettings

WATER_BANDS_NM = ((0, 399.99), (1340, 1460), (1790, 1960), (2400.01, 2600))


def prepared(sensor: Sensor) -> Sensor:
    """The sensor itself where there is nothing to do."""
    settings, unprepared = sensor.settings.prepare, sensor
    has_spectrum = is_dense(sensor.bands.values())
    if settings.drop_nm or settings.empirical_line or (has_spectrum and (settings.drop_water_bands or settings.smooth)):
        sensor = mapped(sensor, lambda bands: _spectral_map(sensor, bands, has_spectrum))
    if not has_spectrum and (settings.drop_water_bands or settings.smooth) and len(sensor.bands) >= LEAST_DENSE_BANDS:
        sensor.notes.append(
            f"{sensor.name} has {len(sensor.bands)} bands but no dense spectrum of known wavelengths, so no water "
            f"bands are dropped and nothing is smoothed. For a cube, set wavelengths under [sensors.{sensor.name}]."
        )
    if settings.grey and list(sensor.bands) != ["grey"]:
        sensor = mapped(sensor, lambda bands: BandMap(_grey(sensor.name, bands), {}), {"grey": None})
    if settings.radiometry != "none":
        curves = Curves(settings)
        sensor = staged(sensor, (PreparedScene.of(scene, curves, curves.bands_of(scene)) for scene in sensor.scenes))
    sensor.unprepared = unprepared
    return sensor


def staged(sensor: Sensor, scenes: Iterable[Scene]) -> Sensor:
    return Sensor(sensor.name, sensor.settings, scenes, sensor.notes, sensor)


def mapped(
    sensor: Sensor, map_of: Callable[[list[Band]], BandMap], centres: Mapping[str, float | None] | None = None
) -> Sensor:
    """Scenes with like bands share one map. `centres` are the wavelengths of bands that are new."""
    maps: dict[object, tuple[BandMap, dict[str, str]]] = {}
    scenes = []
    for scene in sensor.scenes:
        measured = scene.measured
        kind = tuple((band.name, band.wavelength_nm, band.path == measured[0].path) for band in measured)
        band_map, symbols = maps.get(kind) or (map_of(measured), None)
        bands = band_map.bands_of(scene)
        if centres:
            bands = [replace(band, wavelength_nm=centres[band.name], symbol=None) for band in bands]
        symbols = _symbols(bands) if symbols is None else symbols
        maps[kind] = band_map, symbols
        named = (replace(band, symbol=symbols[band.name]) if band.name in symbols else band for band in bands)
        scenes.append(PreparedScene.of(scene, band_map, named))
    return staged(sensor, scenes)


def with_operation(scene: Scene, fitted: Callable[[Operation], Operation]) -> Scene:
    """The scene with each of its operations passed through `fitted`."""
    if not isinstance(scene, PreparedScene):
        return scene
    return replace(scene, source=with_operation(scene.source, fitted), operation=fitted(scene.operation))


def require_wavelengths(bands: Iterable[Band], key: str, sensor: Sensor) -> None:
    if unknown := [band.name for band in bands if not band.wavelength_nm]:
        raise StudyError(
            f"{key} of sensor {sensor.name} needs the wavelength of each band, and {listing(unknown, 6)} have none. "
            f"Set wavelengths under [sensors.{sensor.original.name}]."
        )


def _symbols(bands: Sequence[Band]) -> dict[str, str]:
    """For bands that have none: the symbols that are free, because their band is new or was dropped."""
    owners = {band.symbol: "" for band in bands if band.symbol}
    free = {band.name: band.wavelength_nm for band in bands if band.wavelength_nm and not band.symbol}
    for name in [name for name in free if name in SPECTRAL]:
        owners.setdefault(SPECTRAL[name][0], name)
        del free[name]
    for name, symbol in symbols_by_wavelength(free).items():
        owners.setdefault(symbol, name)
    return {name: symbol for symbol, name in owners.items() if name}


def _spectral_map(sensor: Sensor, bands: list[Band], has_spectrum: bool) -> BandMap:
    settings = sensor.settings.prepare
    if settings.drop_nm:
        require_wavelengths(bands, "drop_nm", sensor)
    ranges = [*settings.drop_nm, *(WATER_BANDS_NM if has_spectrum and settings.drop_water_bands else ())]
    kept = [band for band in bands if not any(low <= (band.wavelength_nm or -1) <= high for low, high in ranges)]
    if not kept:
        raise StudyError(f"[sensors.{sensor.name}.prepare] drops all {len(bands)} bands. Narrow drop_nm.")
    weights = unchanged(kept)
    if settings.smooth and has_spectrum:
        for run in unbroken_runs(kept):
            weights |= _savitzky_golay(run, settings.smooth)
    return BandMap(weights, None if settings.empirical_line else {})


def _savitzky_golay(run: Sequence[Band], settings: SmoothSettings) -> Weights:
    """The fit is against true wavelengths. At either end of the run, the window stays inside it."""
    size = min(settings.window, len(run))
    if size < settings.order + 2:
        return {}
    centres = centres_nm(run)
    windows = np.clip(np.arange(len(run)) - size // 2, 0, len(run) - size)[:, None] + np.arange(size)
    distances = centres[windows] - centres[:, None]
    distances /= np.maximum(np.abs(distances).max(axis=1, keepdims=True), 1)
    at_centre = np.linalg.pinv(distances[..., None] ** np.arange(settings.order + 1))[:, 0]
    return {
        band.name: {run[at].name: weight for at, weight in zip(window, row, strict=True)}
        for band, window, row in zip(run, windows.tolist(), at_centre.tolist(), strict=True)
    }


def _grey(sensor: str, bands: Sequence[Band]) -> Weights:
    colours = {band.name: LUMA[band.symbol] for band in bands if band.symbol in LUMA}
    if len(colours) == len(LUMA):
        return {"grey": colours}
    if len(bands) == 1:
        return {"grey": {bands[0].name: 1.0}}
    raise StudyError(
        f"grey = true needs red, green and blue or a single band, but {sensor} has "
        f"{listing((band.name for band in bands), 8)}. Under [sensors.{sensor}], name the colours or pick one band "
        f'with bands, such as bands = ["{bands[0].name}"].'
    )
