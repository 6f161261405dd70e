"""Local binary patterns, oriented gradients and Gabor responses.

Angles are in degrees clockwise from the direction along a row, and point across an edge or a stripe.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from releve.udfs.texture.base import Descriptor
from releve.udfs.texture.cells import as_features, inner

CIRCLE_POINTS = 8
# Points on the circle are placed to this fraction of a cell, as in scikit-image.
SUBCELLS = 100_000
# Gradient magnitudes are summed as whole numbers of this fraction of a grey level.
MAGNITUDE_STEPS = 4096
# The width of a Gabor envelope for a bandwidth of one octave.
SIGMA_PER_WAVELENGTH = 0.56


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
        patterns, is_whole = self._patterns(grey, is_valid)
        bins = {name: self.names.index(name) for name in names}
        return as_features(_shares(patterns, is_whole, bins, self.window_radius), inner(is_valid, self.margin))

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


@dataclass(frozen=True)
class OrientedGradients(Descriptor):
    """The share of a square window's Sobel gradient magnitude that lies nearest each angle: all 0 if it is flat."""

    radius: int
    bins: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"gradient_{_word(angle)}" for angle in _angles(self.bins))

    @property
    def margin(self) -> int:
        return self.radius + 1

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from skimage.filters import sobel

        from releve.udfs.texture.window_sums import window_sums

        down, right = (inner(sobel(grey.astype(np.float64), axis=axis), 1) for axis in (0, 1))
        nearest = np.rint(np.arctan2(down, right) * (self.bins / math.pi)).astype(np.int16) % self.bins
        magnitude = np.rint(np.sqrt(down * down + right * right) * MAGNITUDE_STEPS).astype(np.int32)
        magnitude *= window_sums(~is_valid, 1) == 0
        bins = {name: self.names.index(name) for name in names}
        return as_features(_shares(nearest, magnitude, bins, self.radius), inner(is_valid, self.margin))


@dataclass(frozen=True)
class Gabor(Descriptor):
    """The magnitude of the response to a wave of each length (in cells) and angle, in grey levels.

    The local mean of the valid cells is taken off first, so neither brightness nor the edge of the data responds.
    """

    wavelengths: tuple[float, ...]
    orientations: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for wavelength in self.wavelengths for name in self._waves(wavelength))

    @property
    def margin(self) -> int:
        return _envelope_radius(max(self.wavelengths))

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        levels = np.multiply(grey, is_valid, dtype=np.float64)
        # Where all cells are valid, one window of them stands for all.
        side = 2 * self.margin + 1
        weights = np.ones((side, side)) if is_valid.all() else is_valid.astype(np.float64)
        values = {}
        for wavelength in self.wavelengths:
            kernels = {name: _gabor(wavelength, a) for name, a in self._waves(wavelength).items() if name in names}
            if not kernels:
                continue
            envelope = np.abs(_gabor(wavelength, 0))
            mean = self._filter(levels, envelope) / np.maximum(self._filter(weights, envelope), np.finfo(float).tiny)
            for name, kernel in kernels.items():
                response = self._filter(levels, kernel) - mean * self._filter(weights, kernel)
                # Rounding error would otherwise give flat ground a texture that follows its brightness.
                values[name] = np.abs(response).round(9)
        return as_features({name: values[name] for name in names}, inner(is_valid, self.margin))

    def _waves(self, wavelength: float) -> dict[str, float]:
        return {f"gabor_{_word(wavelength)}_{_word(angle)}": angle for angle in _angles(self.orientations)}

    def _filter(self, image: NDArray[np.float64], kernel: NDArray) -> NDArray:
        """A round envelope makes the kernel separable. Unlike an FFT, two passes round alike in every tile."""
        from scipy.ndimage import convolve1d

        middle = len(kernel) // 2
        by_column = convolve1d(image, kernel[:, middle] / kernel[middle, middle], axis=0)
        return inner(convolve1d(by_column, kernel[middle], axis=1), self.margin)


def _shares(codes: NDArray, weights: NDArray, bins: Mapping[str, int], radius: int) -> dict[str, NDArray]:
    """For each named code, its share of the whole-number weights in the window."""
    from releve.udfs.texture.window_sums import window_sums

    total = np.maximum(window_sums(weights, radius), 1.0)
    return {
        name: (window_sums(weights * (codes == code), radius) / total).astype(np.float32) for name, code in bins.items()
    }


def _between(offset: float) -> dict[int, int]:
    """The one or two whole offsets around this one, with their weights in a linear interpolation."""
    whole, part = divmod(round(offset * SUBCELLS), SUBCELLS)
    return {whole: SUBCELLS - part, whole + 1: part} if part else {whole: SUBCELLS}


def _gabor(wavelength: float, angle: float) -> NDArray[np.complex128]:
    from skimage.filters import gabor_kernel

    sigma = SIGMA_PER_WAVELENGTH * wavelength
    # scikit-image cuts oblique kernels shorter, so ask for more and cut all to one size.
    kernel = gabor_kernel(1 / wavelength, math.radians(angle), sigma_x=sigma, sigma_y=sigma, n_stds=5)
    return inner(kernel, len(kernel) // 2 - _envelope_radius(wavelength))


def _envelope_radius(wavelength: float) -> int:
    return math.ceil(3 * SIGMA_PER_WAVELENGTH * wavelength)


def _angles(count: int) -> list[float]:
    return [180 * index / count for index in range(count)]


def _word(number: float) -> str:
    """A number as part of a column's name: 22.5 is 22p5."""
    return f"{number:.4g}".replace(".", "p")
