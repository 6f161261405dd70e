"""The loaded pixels of one sensor and year, as clear physical values on any grid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.pixel_files import TileFile
from releve.warehouse.imagery.reading import CLEAR, NOT_OBSERVED
from releve.warehouse.imagery.resampling import choose_method, resample


@dataclass
class StoredScene:
    path: Path
    scaling: dict[str, list[float]]
    """Scale and offset of each band."""
    window: Window

    @cached_property
    def file(self) -> TileFile:
        return TileFile(self.path)


class Observation(NamedTuple):
    """One day's view of a window."""

    values: NDArray[np.float32]
    """(bands, height, width), NaN where not clear."""
    is_clear: NDArray[np.bool_]
    is_observed: NDArray[np.bool_]


class Observations:
    """Scenes of one day are one observation: where they overlap, the first that is clear gives the value."""

    def __init__(self, root: Path, details: dict[str, Any], grid: Grid, resampling: str) -> None:
        """`details` are those of the partition's pixels in the manifest."""
        self._stored_grid = Grid(**details["grid"])
        self._grid, self._resampling = grid, resampling
        self._scenes: dict[date | None, list[StoredScene]] = defaultdict(list)
        for scene in details["scenes"]:
            day = date.fromisoformat(scene["date"]) if scene["date"] else None
            self._scenes[day].append(StoredScene(root / scene["path"], scene["scaling"], Window(*scene["window"])))
        self.dates = list(self._scenes)

    def read(self, day: date | None, bands: Sequence[str], window: Window) -> Observation:
        scenes = self._scenes[day]
        if self._grid == self._stored_grid:
            return _mosaic(scenes, bands, window)
        extent = scenes[0].window
        for scene in scenes:
            extent = extent.hull(scene.window)

        def read_layers(part: Window) -> NDArray:
            found = _mosaic(scenes, bands, part._replace(row=part.row + extent.row, col=part.col + extent.col))
            states = np.where([found.is_clear, found.is_observed], np.float32(1), np.float32(np.nan))
            return np.concatenate([found.values, states])

        frame = self._stored_grid.frame(extent)
        layers = np.full((len(bands) + 2, *window.shape), np.nan, np.float32)
        method = choose_method(frame, self._grid, False, self._resampling)
        resample(read_layers, frame, self._grid, window, method, layers)
        return Observation(layers[:-2], ~np.isnan(layers[-2]), ~np.isnan(layers[-1]))


def _mosaic(scenes: Sequence[StoredScene], bands: Sequence[str], window: Window) -> Observation:
    found = (_read_scene(s, bands, window) for s in scenes if s.window.overlap(window) and s.file.reaches(window))
    mosaic = next(found, None)
    if mosaic is None:
        values = np.full((len(bands), *window.shape), np.nan, np.float32)
        return Observation(values, np.zeros(window.shape, bool), np.zeros(window.shape, bool))
    for later in found:
        np.copyto(mosaic.values, later.values, where=later.is_clear & ~mosaic.is_clear)
        mosaic.is_clear[later.is_clear] = True
        mosaic.is_observed[later.is_observed] = True
    return mosaic


def _read_scene(scene: StoredScene, bands: Sequence[str], window: Window) -> Observation:
    flags = np.full(window.shape, NOT_OBSERVED, np.uint8)
    values = np.full((len(bands), *window.shape), np.nan, np.float32)
    held = {name: plane for name, plane in zip(bands, values, strict=True) if name in scene.scaling}
    scene.file.read_into(window, {"flag": flags, **held})
    is_clear = flags == CLEAR
    gaps = None if is_clear.all() else np.where(is_clear, np.float32(0), np.float32(np.nan))
    for name, plane in held.items():
        scale, offset = scene.scaling[name]
        if scale != 1:
            plane *= np.float32(scale)
        if offset != 0:
            plane += np.float32(offset)
        if gaps is not None:
            plane += gaps
    return Observation(values, is_clear, flags != NOT_OBSERVED)
