"""Reading bands of image files onto a grid."""

import copy
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Frame, Grid, Window
from releve.warehouse.imagery.rasters import open_raster
from releve.warehouse.imagery.resampling import choose_method, nearest_cells, resample
from releve.warehouse.imagery.scene import Band, PreparedScene, Scene

CLEAR = 0
NOT_OBSERVED = 255
"""Flags. Those between are the scene's quality rules, counted from 1."""
_MOST_OPEN_FILES = 64


class Plane(NamedTuple):
    """A band's stored values in a window, and where they are observations."""

    values: NDArray
    is_valid: NDArray[np.bool_]

    def physical(self, band: Band) -> NDArray[np.float32]:
        return np.where(self.is_valid, self.values * band.scale + band.offset, np.nan).astype(np.float32)


class BandReader:
    """Reads windows from any thread, keeping each thread's files open until it is closed."""

    def __init__(self, root: Path, grid: Grid, resampling: str = "auto", as_floats: bool = False) -> None:
        """Resampled values are rounded back to their stored type, unless `as_floats`."""
        self._root, self._grid, self._resampling, self._as_floats = root, grid, resampling, as_floats
        self._open: dict[int, dict[tuple[str, str | None], Any]] = defaultdict(dict)

    def close(self) -> None:
        for datasets in self._open.values():
            for dataset in datasets.values():
                dataset.close()
        self._open.clear()

    def read(self, bands: Iterable[Band], window: Window) -> list[Plane]:
        """One plane per band. Bands of one file are read in one call, which decodes shared blocks once."""
        by_file = defaultdict(list)
        for position, band in enumerate(bands):
            by_file[band.path, band.subdataset, band.frame, band.is_categorical].append((position, band))
        planes: dict[int, Plane] = {}
        for members in by_file.values():
            positions, of_file = zip(*members, strict=True)
            planes.update(zip(positions, self._read_onto_grid(of_file, window), strict=True))
        return [planes[position] for position in range(len(planes))]

    def on(self, grid: Grid) -> "BandReader":
        """A reader onto another grid, which shares the open files and is closed with this one."""
        other = copy.copy(self)
        other._grid = grid
        return other

    def read_scene(self, scene: Scene, bands: Sequence[Band], window: Window) -> list[Plane]:
        """As `read`, for bands of a scene that may be prepared."""
        if isinstance(scene, PreparedScene):
            return scene.operation.planes(self, scene.source, bands, window)
        return self.read(bands, window)

    def read_flagged(self, scene: Scene, bands: Sequence[Band], window: Window) -> tuple[list[Plane], NDArray]:
        """Some of a scene's bands, one at least of them measured, and each cell's flag."""
        codes = [band for band in scene.bands if band.is_categorical and band not in bands]
        part = replace(scene, bands=(*bands, *codes))
        planes = self.read_scene(scene, part.bands, window)
        return planes[: len(bands)], flag_cells(part, planes)

    def clear_values(self, scene: Scene, bands: Sequence[Band], window: Window) -> list[NDArray[np.float32]]:
        """Physical values of some of a scene's measured bands, with NaN where it is not clear.

        Nothing is clear in a scene whose preparation is not fitted yet.
        """
        if not bands or not all(operation.is_fitted for operation in scene.operations):
            return [np.full(window.shape, np.nan, np.float32) for _ in bands]
        planes, flags = self.read_flagged(scene, bands, window)
        return [
            Plane(plane.values, plane.is_valid & (flags == CLEAR)).physical(band)
            for band, plane in zip(bands, planes, strict=True)
        ]

    def _read_onto_grid(self, bands: Sequence[Band], window: Window) -> list[Plane]:
        first = bands[0]
        shape = (len(bands), *window.shape)
        place = _place_on(self._grid, first.frame)
        method = "" if place else _method(first.frame, self._grid, first.is_categorical, self._resampling)
        if place:
            part = place.overlap(window)
            if part == window:
                values, is_valid = self._read_file(bands, _relative(window, place))
            else:
                values, is_valid = np.zeros(shape, first.dtype), np.zeros(shape, bool)
                if part:
                    into = (slice(None), *part.slices_in(window))
                    values[into], is_valid[into] = self._read_file(bands, _relative(part, place))
        elif method == "nearest" and (nearest := nearest_cells(first.frame, self._grid, window)):
            part, rows, cols, is_inside = nearest
            values, is_valid = (cube.take(rows, 1).take(cols, 2) for cube in self._read_file(bands, part))
            is_valid &= is_inside
        else:
            floats = np.full(shape, np.nan, np.result_type(first.dtype, np.float32))

            def read_as_floats(part: Window) -> NDArray:
                stored, is_stored = self._read_file(bands, part)
                return np.where(is_stored, stored, np.nan).astype(floats.dtype, copy=False)

            resample(read_as_floats, first.frame, self._grid, window, method, floats)
            is_valid = ~np.isnan(floats)
            values = floats if self._as_floats else as_stored(floats, np.dtype(first.dtype))
        return [Plane(*plane) for plane in zip(values, is_valid, strict=True)]

    def _read_file(self, bands: Sequence[Band], window: Window) -> tuple[NDArray, NDArray[np.bool_]]:
        from rasterio.errors import RasterioError

        span = (window.row, window.row + window.height), (window.col, window.col + window.width)
        try:
            dataset = self._dataset(bands[0])
            values = dataset.read([band.index for band in bands], window=span)
            is_valid = np.isfinite(values) if values.dtype.kind == "f" else np.ones(values.shape, bool)
            if bands[0].has_mask:
                is_valid &= dataset.read_masks(bands[0].index, window=span) > 0
        except RasterioError as error:
            raise StudyError(
                f"{bands[0].path} is damaged or cut short at row {window.row:,} ({error.__cause__ or error}). "
                "Copy or download it again."
            ) from None
        for band, plane, is_observed in zip(bands, values, is_valid, strict=True):
            for nodata in band.nodata:
                is_observed &= plane != _in_type(nodata, plane.dtype)
            if band.valid_range:
                is_observed &= (plane >= band.valid_range[0]) & (plane <= band.valid_range[1])
        if bands[0].fill is not None:
            is_valid &= (values != _in_type(bands[0].fill, values.dtype)).any(axis=0)
        return values, is_valid

    def _dataset(self, band: Band) -> Any:
        datasets, key = self._open[threading.get_ident()], (band.path, band.subdataset)
        if key not in datasets:
            if len(datasets) >= _MOST_OPEN_FILES:
                datasets.pop(next(iter(datasets))).close()
            datasets[key] = open_raster(self._root, band)
        return datasets[key]


def flag_cells(scene: Scene, planes: Sequence[Plane]) -> NDArray[np.uint8]:
    """Each cell's flag: clear, the first quality rule that it matches, or not observed in any measured band."""
    by_name = {band.name: plane for band, plane in zip(scene.bands, planes, strict=True)}
    flags = np.full(planes[0].values.shape, CLEAR, np.uint8)
    for number, rule in reversed(list(enumerate(scene.quality, 1))):
        values, is_valid = by_name[rule.band]
        if rule.bits:
            first, last = rule.bits
            values = (np.where(is_valid, values, 0).astype(np.uint32) >> first) & (2 ** (last - first + 1) - 1)
        if rule.values is not None:
            matches = np.logical_or.reduce([values == value for value in rule.values])
        else:
            matches = values != 0 if rule.above is None else values > rule.above
        flags[matches & is_valid] = number
    measured = [by_name[band.name].is_valid for band in scene.bands if not band.is_categorical]
    if not measured[0].all():
        flags[~np.logical_or.reduce(measured)] = NOT_OBSERVED
    return flags


def _in_type(value: float, dtype: np.dtype) -> Any:
    """A fill value that compares in the band's own type, which is exact for float32 and quick for integers."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return dtype.type(value)
    return int(value) if float(value).is_integer() else value


def as_stored(floats: NDArray, dtype: np.dtype) -> NDArray:
    if dtype.kind == "f":
        return floats.astype(dtype, copy=False)
    limits = np.iinfo(dtype)
    whole = np.rint(floats)
    whole[np.isnan(whole)] = 0
    return whole.clip(limits.min, limits.max, out=whole).astype(dtype)


def _relative(window: Window, place: Window) -> Window:
    return window._replace(row=window.row - place.row, col=window.col - place.col)


@lru_cache(maxsize=4096)
def _place_on(grid: Grid, frame: Frame) -> Window | None:
    return grid.window_of(frame)


_method = lru_cache(maxsize=4096)(choose_method)
