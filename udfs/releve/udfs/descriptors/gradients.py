"""Histograms of oriented gradients.

Angles are in degrees clockwise from the direction along a row, and point across an edge.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, Radius, even_angles, in_name
from releve.udfs.texture.cells import as_features, inner

# Gradient magnitudes are summed as whole numbers of this fraction of a grey level.
MAGNITUDE_STEPS = 4096


@dataclass(frozen=True)
class OrientedGradients(Descriptor):
    """The share of a square window's Sobel gradient magnitude that lies nearest each angle: all 0 if it is flat."""

    radius: int
    bins: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"gradient_{in_name(angle)}" for angle in even_angles(self.bins))

    @property
    def margin(self) -> int:
        return self.radius + 1

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from skimage.filters import sobel

        from releve.udfs.texture.window_sums import window_shares, window_sums

        down, right = (inner(sobel(grey.astype(np.float64), axis=axis), 1) for axis in (0, 1))
        nearest = np.rint(np.arctan2(down, right) * (self.bins / math.pi)).astype(np.int16) % self.bins
        magnitude = np.rint(np.sqrt(down * down + right * right) * MAGNITUDE_STEPS).astype(np.int32)
        magnitude *= window_sums(~is_valid, 1) == 0
        bins = {name: self.names.index(name) for name in names}
        return as_features(window_shares(nearest, magnitude, bins, self.radius), inner(is_valid, self.margin))


class GradientSettings(DescriptorSettings):
    """The histogram of oriented gradients in a window."""

    radius: Radius = 16
    """Of the window."""
    bins: int = Field(9, ge=2, le=36)
    """Orientations."""

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        yield "hog", OrientedGradients(self.radius, self.bins)


SETTINGS = GradientSettings
