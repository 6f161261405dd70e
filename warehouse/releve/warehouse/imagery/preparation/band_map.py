"""New bands as weighted sums of a scene's bands: choosing, calibrating, smoothing, simulating and greying."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Window
from releve.warehouse.imagery.reading import BandReader, Plane, as_stored
from releve.warehouse.imagery.scene import Band, Scene

Weights = Mapping[str, Mapping[str, float]]
"""For each new band, the weight of each band that it is made of."""
Lines = Mapping[str, tuple[float, float]]
"""Gain and offset by band."""

# A band rests on a few neighbours, so small products skip nearly all of the matrix, and need little memory.
_BANDS_AT_ONCE = 16
_REFLECTANCE = {"dtype": "int16", "scale": 0.0001, "offset": 0.0}


class BandMap:
    """An affine map of physical values. A band has no value in a cell where one of its parts has none."""

    def __init__(self, weights: Weights, lines: Lines | None) -> None:
        """`lines` calibrate the source's bands first. None means that they have yet to be fitted."""
        self.weights, self.lines = weights, lines
        self.is_fitted = lines is not None

    def __repr__(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        # Rounded, since the last digits of a fit differ between machines.
        rows = [(name, list(row), np.round(list(row.values()), 9) + 0.0) for name, row in self.weights.items()]
        text = repr([[(name, parts, shares.tolist()) for name, parts, shares in rows], self.lines])
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    def bands_of(self, source: Scene) -> list[Band]:
        """Each is stored as its parts are, if they agree. Calibrated bands are reflectance x 10000."""
        by_name = {band.name: band for band in source.bands}
        bands = []
        for name, row in self.weights.items():
            main = by_name[name if name in row else max(row, key=row.__getitem__)]
            storage: dict = {} if self.is_fitted else _REFLECTANCE
            if self.is_fitted and any(_storage(by_name[part]) != _storage(main) for part in row):
                storage = {"dtype": "float32", "scale": 1.0, "offset": 0.0}
            bands.append(replace(main, name=name, **storage) if storage or name != main.name else main)
        return bands

    def planes(self, reader: BandReader, source: Scene, bands: Sequence[Band], window: Window) -> list[Plane]:
        rows = {band.name: self.weights.get(band.name, {band.name: 1.0}) for band in bands}
        needed = {name for row in rows.values() for name in row}
        # Whether a cell is fill shows only in all bands together.
        parts = {band.name: band for band in source.bands if band.name in needed or band.fill is not None}
        read = dict(zip(parts, reader.read_scene(source, list(parts.values()), window), strict=True))
        done, mixed = {}, []
        for band in bands:
            (first, weight), *others = rows[band.name].items()
            if others or weight != 1 or first in (self.lines or ()):
                mixed.append(band)
            else:
                done[band.name] = read[first]
        for start in range(0, len(mixed), _BANDS_AT_ONCE):
            done |= self._mix(mixed[start : start + _BANDS_AT_ONCE], parts, read)
        return [done[band.name] for band in bands]

    def _mix(self, bands: Sequence[Band], parts: Mapping[str, Band], read: Mapping[str, Plane]) -> dict[str, Plane]:
        names = list(dict.fromkeys(name for band in bands for name in self.weights[band.name]))
        matrix, constants = self._between_stored_values(bands, [parts[name] for name in names])
        shape = read[names[0]].values.shape
        stack = np.zeros((len(names), *shape), np.float32)
        gaps = {name: ~read[name].is_valid for name in names if not read[name].is_valid.all()}
        for name, plane in zip(names, stack, strict=True):
            np.copyto(plane, read[name].values, "unsafe", where=read[name].is_valid if name in gaps else True)
        sums = (matrix @ stack.reshape(len(names), -1)).reshape(len(bands), *shape)
        planes = {}
        for band, values, constant in zip(bands, sums, constants, strict=True):
            is_valid = np.ones(shape, bool)
            for name in gaps.keys() & self.weights[band.name].keys():
                is_valid[gaps[name]] = False
            planes[band.name] = Plane(as_stored(values + constant, np.dtype(band.dtype)), is_valid)
        return planes

    def _between_stored_values(self, bands: Sequence[Band], parts: Sequence[Band]) -> tuple[NDArray, NDArray]:
        """Scaling, calibration, weights and the new scaling, folded into one matrix and one constant a band."""
        assert self.lines is not None
        weights = np.array([[self.weights[band.name].get(part.name, 0) for part in parts] for band in bands], float)
        gains, offsets = np.array([self.lines.get(part.name, (1, 0)) for part in parts], float).T
        scales_in, offsets_in = np.array([(part.scale, part.offset) for part in parts]).T
        scales_out, offsets_out = np.array([(band.scale, band.offset) for band in bands]).T
        matrix = weights * (gains * scales_in) / scales_out[:, None]
        constants = (weights @ (gains * offsets_in + offsets) - offsets_out) / scales_out
        return matrix.astype(np.float32), constants.astype(np.float32)


def unchanged(bands: Sequence[Band]) -> dict[str, Mapping[str, float]]:
    return {band.name: {band.name: 1.0} for band in bands}


def _storage(band: Band) -> tuple[str, float, float]:
    return band.dtype, band.scale, band.offset
