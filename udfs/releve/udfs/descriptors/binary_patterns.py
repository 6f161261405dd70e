"""Local binary patterns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, Radii, Radius
from releve.udfs.texture.cells import as_features, inner

CIRCLE_POINTS = 8
# Points on the circle are placed to this fraction of a cell, as in scikit-image.
SUBCELLS = 100_000


@dataclass(frozen=True)
class BinaryPatterns(Descriptor):
    """The share of each rotation-invariant uniform pattern in a square window: all 0 if it holds no whole circle.

    A uniform pattern is named for how many of eight points, `radius` away, are at least as bright as the centre.
    After "Multiresolution gray-scale and rotation invariant texture classification with local binary patterns".
    """

    radius: int
    window_radius: int

    @property
    def names(self) -> tuple[str, ...]:
        return (*(f"pattern_{brighter}" for brighter in range(CIRCLE_POINTS + 1)), "pattern_mixed")

    @property
    def margin(self) -> int:
        return self.radius + self.window_radius

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from releve.udfs.texture.window_sums import window_shares

        patterns, is_whole = self._patterns(grey, is_valid)
        bins = {name: self.names.index(name) for name in names}
        return as_features(window_shares(patterns, is_whole, bins, self.window_radius), inner(is_valid, self.margin))

    def _patterns(self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_]) -> tuple[NDArray, NDArray[np.bool_]]:
        """Each cell's pattern, and whether only valid cells went into it.

        scikit-image's `local_binary_pattern` interpolates in floating point, so a point that ties with the centre
        falls on either side according to its place in the tile. This is the same calculation in whole numbers.
        """
        levels = grey.astype(np.int64)
        centre = inner(levels, self.radius) * SUBCELLS**2
        is_whole = inner(is_valid, self.radius).copy()
        is_brighter = np.empty((CIRCLE_POINTS, *centre.shape), bool)
        for point, angle in enumerate(np.linspace(0, math.tau, CIRCLE_POINTS, endpoint=False)):
            level = np.zeros_like(centre)
            rows, columns = _between(self.radius * math.sin(angle)), _between(self.radius * math.cos(angle))
            for down, right in product(rows, columns):
                level += rows[down] * columns[right] * inner(levels, self.radius, down, right)
                is_whole &= inner(is_valid, self.radius, down, right)
            is_brighter[point] = level >= centre
        changes = (is_brighter != np.roll(is_brighter, 1, axis=0)).sum(axis=0, dtype=np.uint8)
        return np.where(changes <= 2, is_brighter.sum(axis=0, dtype=np.uint8), CIRCLE_POINTS + 1), is_whole


class PatternSettings(DescriptorSettings):
    """The shares of the uniform local binary patterns in a window."""

    radii: Radii = Field([1, 2, 3])
    """Of the circles of neighbours."""
    window_radius: Radius = 16
    """Of the window."""

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        for radius in dict.fromkeys(self.radii):
            yield f"lbp{2 * radius + 1}", BinaryPatterns(radius, self.window_radius)


SETTINGS = PatternSettings


def _between(offset: float) -> dict[int, int]:
    """The one or two whole offsets around this one, with their weights in a linear interpolation."""
    whole, part = divmod(round(offset * SUBCELLS), SUBCELLS)
    return {whole: SUBCELLS - part, whole + 1: part} if part else {whole: SUBCELLS}
