"""Reference targets of known reflectance, and the empirical line through them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.grid import reproject_points
from releve.warehouse.imagery.band_names import name_from
from releve.warehouse.imagery.preparation.band_map import BandMap
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.imagery.side_tables import read_spectra
from releve.warehouse.sensor import Sensor, footprint
from releve.warehouse.settings.preparation import EmpiricalLineSettings

if TYPE_CHECKING:
    from releve.warehouse.study import Study

_LEAST_CONTRAST = 0.01  # in reflectance
_BEYOND_TABLE_NM = 10
_MOST_CELLS = 512**2


class Line(NamedTuple):
    gain: float
    offset: float
    n_targets: int
    r_squared: float | None
    rmse: float | None


def fit_line(values: NDArray, reflectances: NDArray) -> Line | None:
    """By least squares, over the targets that have a value. None where they fix no line."""
    x, y = values[~np.isnan(values)].astype(float), reflectances[~np.isnan(values)]
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) < _LEAST_CONTRAST:
        return None
    gain = float(np.cov(x, y)[0, 1] / np.var(x, ddof=1))
    offset = float(y.mean() - gain * x.mean())
    error = float(np.mean((y - gain * x - offset) ** 2))
    return Line(gain, offset, len(x), *((1 - error / float(y.var()), error**0.5) if len(x) > 2 else (None, None)))


class Targets:
    """Those of one sensor. Making it checks all that can be checked without reading a pixel."""

    def __init__(self, study: "Study", sensor: Sensor, settings: EmpiricalLineSettings) -> None:
        from releve.warehouse.labels.shapes import read_shapes
        from releve.warehouse.tabular import find_column, refuse_first

        self._settings, self._sensor, self._inputs = settings, sensor.original, study.inputs
        self.section, path = f"[sensors.{sensor.name}.prepare.empirical_line]", settings.targets.path
        rows = read_shapes(settings.targets, study.root, f"targets of {self.section}")
        names = rows[find_column(rows.columns, settings.name_column, path)]
        refuse_first(names, (names == "") | rows.geometry.isna(), path, "lacks a name or a shape. Fill it in.")
        shapes = reproject_points(rows.geometry.to_numpy(), rows.crs.to_wkt(), sensor.original.grid.crs)
        self.shapes = {name: list(shapely.get_parts(shapes[names == name])) for name in sorted(set(names))}
        if len(self.shapes) < 2:
            raise StudyError(
                f"{path} has only the target {names.iloc[0]}, and a line needs two. Add a dark or a bright one."
            )
        used = {name for scene in sensor.scenes for name in _inputs_of(scene)}
        self.bands = [band for name, band in sensor.original.bands.items() if name in used]
        self.reflectances = dict(zip(self.shapes, map(self._reflectance, self.shapes), strict=True))
        """By target, in each of `bands`."""

    def on(self, scenes: Sequence[Scene]) -> list[str]:
        """The targets that these scenes of one date cover: at least two."""
        ground = footprint(scenes, self._sensor.grid.crs)
        names = [name for name, parts in self.shapes.items() if shapely.intersects(ground, parts).any()]
        if len(names) < 2:
            off = [name for name in self.shapes if name not in names]
            raise StudyError(
                f"Of the targets in {self._settings.targets.path}, {listing(off)} {'lies' if len(off) == 1 else 'lie'} "
                f"off {scenes[0].name}, and each date needs two. Check their coordinates and crs, or add targets."
            )
        return names

    def measure(self, reader: BandReader, scenes: Sequence[Scene], name: str) -> NDArray[np.float32]:
        """In each of `bands`, the median of the target's clear cells, which its mixed edge hardly moves."""
        grid, found = self._sensor.grid, {band.name: [np.empty(0, np.float32)] for band in self.bands}
        for shape in self.shapes[name]:
            window = grid.window_around(shape)
            if window.size > _MOST_CELLS:
                raise StudyError(
                    f"The target {name} in {self._settings.targets.path} spans {window.size:,} cells. Draw it around "
                    "a small patch of even ground."
                )
            x, y = grid.centres(*window.cells())
            is_inside = shapely.contains_xy(shape, x, y)
            if not is_inside.any():
                is_inside[np.hypot(x - shape.centroid.x, y - shape.centroid.y).argmin()] = True
            for scene in (scene for scene in scenes if self._sensor.window_of(scene).overlap(window)):
                bands = [band for band in scene.bands if band.name in found]
                for band, values in zip(bands, reader.clear_values(scene, bands, window), strict=True):
                    found[band.name].append(values.ravel()[is_inside & ~np.isnan(values.ravel())])
        return np.array([np.median(own) if len(own) else np.nan for own in map(np.concatenate, found.values())])

    def _reflectance(self, name: str) -> NDArray[np.float64]:
        given = self._settings.reflectance
        known = read_spectra(given, self._inputs, self.shapes) if isinstance(given, str) else given
        source = given if isinstance(given, str) else f"reflectance under {self.section}"
        key = next((key for key in known if name_from(key) == name_from(name)), None)
        if key is None:
            raise StudyError(
                f'The target "{name}" of {self._settings.targets.path} is not in {source}, which has {listing(known)}.'
                f"{did_you_mean(name, known) or ' Add its reflectance.'}"
            )
        if not isinstance(spectrum := known[key], list):
            return np.full(len(self.bands), spectrum)
        places, values = spectrum
        if isinstance(places[0], str):
            by_band = dict(zip(map(name_from, places), values, strict=True))
            found = np.array([by_band.get(name_from(band.name), np.nan) for band in self.bands])
        else:
            centres = np.array([band.wavelength_nm or np.nan for band in self.bands])
            is_reached = (centres >= places[0] - _BEYOND_TABLE_NM) & (centres <= places[-1] + _BEYOND_TABLE_NM)
            found = np.where(is_reached, np.interp(centres, places, values), np.nan)
        if lacking := [described(band) for band, value in zip(self.bands, found, strict=True) if np.isnan(value)]:
            raise StudyError(
                f"{source} gives no reflectance of {name} for {listing(lacking, 5)}. Extend the table, leave those "
                f"bands out with drop_nm, or set their wavelengths under [sensors.{self._sensor.name}]."
            )
        return found


def described(band: Band) -> str:
    return f"{band.name} ({band.wavelength_nm:.0f} nm)" if band.wavelength_nm else band.name


def _inputs_of(scene: Scene) -> Sequence[str]:
    """The bands that are not dropped before the calibration."""
    first = scene.operations[0]
    assert isinstance(first, BandMap)
    return list(first.weights)
