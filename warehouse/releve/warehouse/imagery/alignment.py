"""Measuring how far a scene lies from the reference date of its ground."""

import math
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from releve.udfs.shift import MIN_SIDE, measure_shift
from releve.warehouse.grid import Grid, Window, transformer
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.imagery.scene import PreparedScene, Scene
from releve.warehouse.sensor import Sensor, day_of

# The reference is the clearest of the earliest few dates, so that it stays the same as scenes are added.
_CANDIDATE_DATES = 6
_SIDE = 256
_PLACES = ((0.5, 0.5), (0.25, 0.25), (0.75, 0.75), (0.25, 0.75), (0.75, 0.25))
_ENOUGH_PLACES = 3


class Shift(NamedTuple):
    """Where a scene lies from the reference, in cells. Both are None where that cannot be told."""

    reference: date | None = None
    east: float | None = None
    north: float | None = None

    @property
    def cells(self) -> float:
        return math.hypot(self.east or 0, self.north or 0)


def reference_candidates(sensor: Sensor, scene: Scene) -> list[Scene]:
    """From each of the earliest dates, a scene that holds the centre of this one."""
    own = sensor.window_of(scene)
    if min(own.shape) < MIN_SIDE:
        return []
    centre = Window(own.row + own.height // 2, own.col + own.width // 2, 1, 1)
    found: dict[object, Scene] = {}
    for other in sensor.scenes:
        if sensor.window_of(other).overlap(centre):
            found.setdefault((other.year, day_of(other)), other)
            if len(found) == _CANDIDATE_DATES:
                break
    return list(found.values())


def moved_back(scene: Scene, grid: Grid, east_cells: float, north_cells: float) -> Scene:
    if isinstance(scene, PreparedScene):
        return replace(scene, source=moved_back(scene.source, grid, east_cells, north_cells))

    def corrected(crs: str, transform: Affine) -> Affine:
        x, y = transformer(crs, grid.crs).transform(transform.c, transform.f)
        x, y = transformer(grid.crs, crs).transform(
            x - east_cells * grid.cell_width, y - north_cells * grid.cell_height
        )
        return Affine.translation(x - transform.c, y - transform.f) @ transform

    frames = {
        band.frame: replace(band.frame, transform=corrected(band.frame.crs, band.frame.transform))
        for band in scene.bands
    }
    return replace(scene, bands=tuple(replace(band, frame=frames[band.frame]) for band in scene.bands))


class ShiftMeter:
    def __init__(self, root: Path, sensor: Sensor) -> None:
        self._sensor = sensor
        self._reader = BandReader(root, sensor.grid, as_floats=True)
        self._clear_share = cache(lambda scene, window: float(np.isfinite(self._image(scene, window)).mean()))

    def close(self) -> None:
        self._reader.close()

    def measure(self, scene: Scene) -> Shift:
        candidates = reference_candidates(self._sensor, scene)
        if len(candidates) < 2:
            return Shift()
        # Judged in the middle of the first, so that every scene of this ground picks the same one.
        middle = _windows(self._sensor.window_of(candidates[0]))[0]
        reference = max(candidates, key=lambda other: round(self._clear_share(other, middle), 1))
        if reference is scene:
            return Shift(day_of(reference), 0, 0)
        shared = self._sensor.window_of(scene).overlap(self._sensor.window_of(reference))
        found = []
        for window in _windows(shared) if shared else ():
            if shift := measure_shift(self._image(reference, window), self._image(scene, window)):
                found.append(shift)
            if len(found) == _ENOUGH_PLACES:
                break
        if not found:
            return Shift(day_of(reference))
        rows_to_move, cols_to_move = np.median(found, axis=0)
        return Shift(day_of(reference), round(0 - cols_to_move, 2), round(rows_to_move + 0, 2))

    def _image(self, scene: Scene, window: Window) -> NDArray[np.float32]:
        """One of the finest bands, red if there is one, with NaN where it is not clear."""
        measured = [band for band in scene.bands if not band.is_categorical]
        band = min(measured, key=lambda band: (round(band.frame.cell_size, 6), band.symbol != "R"))
        return self._reader.clear_values(scene, [band], window)[0]


def _windows(ground: Window) -> list[Window]:
    height, width = min(_SIDE, ground.height), min(_SIDE, ground.width)
    places = _PLACES if min(ground.shape) > 2 * _SIDE else _PLACES[:1]
    return [
        Window(
            ground.row + int(ground.height * down - height / 2),
            ground.col + int(ground.width * across - width / 2),
            height,
            width,
        )
        for down, across in places
    ]
