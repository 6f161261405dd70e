"""Responses to Gabor filters.

Angles are in degrees clockwise from the direction along a row, and point across a stripe.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, even_angles, in_name
from releve.udfs.texture.cells import as_features, inner

# The width of a Gabor envelope for a bandwidth of one octave.
SIGMA_PER_WAVELENGTH = 0.56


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
        return {f"gabor_{in_name(wavelength)}_{in_name(angle)}": angle for angle in even_angles(self.orientations)}

    def _filter(self, image: NDArray[np.float64], kernel: NDArray) -> NDArray:
        """A round envelope makes the kernel separable. Unlike an FFT, two passes round alike in every tile."""
        from scipy.ndimage import convolve1d

        middle = len(kernel) // 2
        by_column = convolve1d(image, kernel[:, middle] / kernel[middle, middle], axis=0)
        return inner(convolve1d(by_column, kernel[middle], axis=1), self.margin)


class GaborSettings(DescriptorSettings):
    """The strength of the responses to Gabor filters."""

    wavelengths: list[Annotated[float, Field(ge=2, le=64)]] = Field([3, 4, 6, 8, 12], min_length=1)
    """In cells."""
    orientations: int = Field(8, ge=1, le=16)
    """Evenly spaced."""

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        yield "gabor", Gabor(tuple(dict.fromkeys(self.wavelengths)), self.orientations)


SETTINGS = GaborSettings


def _gabor(wavelength: float, angle: float) -> NDArray[np.complex128]:
    from skimage.filters import gabor_kernel

    sigma = SIGMA_PER_WAVELENGTH * wavelength
    # scikit-image cuts oblique kernels shorter, so ask for more and cut all to one size.
    kernel = gabor_kernel(1 / wavelength, math.radians(angle), sigma_x=sigma, sigma_y=sigma, n_stds=5)
    return inner(kernel, len(kernel) // 2 - _envelope_radius(wavelength))


def _envelope_radius(wavelength: float) -> int:
    return math.ceil(3 * SIGMA_PER_WAVELENGTH * wavelength)
