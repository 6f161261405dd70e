"""Bringing the brightness of each image to 0-255, by a curve that follows from its histogram."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Window
from releve.warehouse.imagery.reading import BandReader, Plane, as_stored
from releve.warehouse.imagery.scene import Band, Scene
from releve.warehouse.settings.preparation import PrepareSettings
from releve.warehouse.storage.manifest import fingerprint

SHARES = np.linspace(0, 1, 1001)
"""Of the cells, at which quantiles are kept."""
WHITE = 255
# Floats are counted to 12 binary digits, which bounds the number of levels whatever the area.
_KEPT_BITS = np.uint32(0xFFFF_F800)


class Histogram(NamedTuple):
    levels: NDArray[np.float32]
    counts: NDArray

    @classmethod
    def of(cls, values: NDArray[np.float32], band: Band) -> "Histogram":
        """NaN is left out. The lowest and highest value are always exact."""
        values = values[~np.isnan(values)]
        if values.size and np.dtype(band.dtype).itemsize > 2:
            rounded = (values.view(np.uint32) & _KEPT_BITS).view(np.float32).clip(values.min(), values.max())
            rounded[[values.argmin(), values.argmax()]] = values.min(), values.max()
            values = rounded
        levels, counts = np.unique(values, return_counts=True)
        return cls(levels, counts.astype(float))

    @classmethod
    def pooled(cls, parts: Sequence["Histogram"]) -> "Histogram":
        levels, positions = np.unique(np.concatenate([part.levels for part in parts]), return_inverse=True)
        return cls(levels, np.bincount(positions, np.concatenate([part.counts for part in parts]), len(levels)))

    def quantiles(self) -> NDArray[np.float64]:
        """At `SHARES`: the lowest level that so many cells reach no higher than."""
        reached = np.cumsum(self.counts)
        return self.levels[np.searchsorted(reached, SHARES * reached[-1] * (1 - 1e-12))].astype(float)


class Curve(NamedTuple):
    """Straight between its points, and level beyond them."""

    values: list[float]
    adjusted: list[float]

    def at(self, values: NDArray) -> NDArray[np.float64]:
        return np.interp(values, self.values, self.adjusted)


def straight_curve(quantiles: Sequence[float], percent: float) -> Curve:
    """From black at one percentile to white at its opposite. An image of one value turns black."""
    black, white = np.interp([percent / 100, 1 - percent / 100], SHARES, quantiles).tolist()
    if black == white and percent:
        return straight_curve(quantiles, 0)
    return Curve([black, white], [0, WHITE]) if black < white else Curve([black], [0])


def matching_curve(quantiles: Sequence[float], reference: Sequence[float]) -> Curve:
    """Cells of one value get the mean of the reference's values at the ranks that they take."""
    values, positions = np.unique(quantiles, return_inverse=True)
    return Curve(values.tolist(), (np.bincount(positions, reference) / np.bincount(positions)).tolist())


class Curves:
    """Passes each measured band through its curve. A band without one has no clear cell in its image."""

    def __init__(self, settings: PrepareSettings, curves: Mapping[str, Curve] | None = None) -> None:
        self.settings, self._curves = settings, curves or {}
        self.is_fitted = curves is not None

    def __repr__(self) -> str:
        return fingerprint(self._curves if self.is_fitted else self.settings)

    def bands_of(self, source: Scene) -> list[Band]:
        return [replace(band, dtype="uint8", scale=1.0, offset=0.0) for band in source.measured]

    def planes(self, reader: BandReader, source: Scene, bands: Sequence[Band], window: Window) -> list[Plane]:
        by_name = {band.name: band for band in source.bands}
        parts = [by_name[band.name] for band in bands]
        return [
            plane if part.is_categorical else self._adjusted(part, plane)
            for part, plane in zip(parts, reader.read_scene(source, parts, window), strict=True)
        ]

    def _adjusted(self, band: Band, plane: Plane) -> Plane:
        curve = self._curves.get(band.name, Curve([0], [0]))

        def adjust(stored: NDArray) -> NDArray:
            return as_stored(curve.at(stored * float(band.scale) + band.offset), np.dtype(np.uint8))

        is_byte = plane.values.dtype == np.uint8
        return Plane(adjust(np.arange(256)).take(plane.values) if is_byte else adjust(plane.values), plane.is_valid)
