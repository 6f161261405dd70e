"""What comes between the ground and a simulated image: haze, clouds, their shadows and sensor noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, Places, ramp

CLOUD_REFLECTANCE = 0.55


@dataclass(frozen=True)
class View:
    """An image, with what a cloud detector says of it. The detector misses a few clouds."""

    bands: Field
    is_cloud: NDArray[np.bool_]
    is_cloud_edge: NDArray[np.bool_]
    is_shadow: NDArray[np.bool_]

    @property
    def is_flagged(self) -> NDArray[np.bool_]:
        return self.is_cloud | self.is_cloud_edge | self.is_shadow


@dataclass(frozen=True)
class Sky:
    """The weather of one date."""

    noise: Noise
    cloud_cover: float
    cloud_size_m: float
    sensor_noise: float  # a standard deviation, as a share of the signal

    def view(
        self,
        ground: Field,
        wavelengths_nm: Sequence[float],
        places: Places,
        cells: Keys,
        overcast: float | Field = 0,
    ) -> View:
        """`overcast` lays cloud of that opacity over the weather's own."""
        cloud = np.maximum(self._opacity(places), overcast)
        shadow = self._opacity(places.moved(0.3 * self.cloud_size_m, -0.5 * self.cloud_size_m))
        haze = 0.012 * ramp((self.noise / "haze").smooth(places, 4 * self.cloud_size_m), -1, 2.5)
        gain = 1 + 0.02 * (self.noise / "gain").generator().normal()
        light = (gain + self.sensor_noise * (self.noise / "view").bell(cells)) * (1 - 0.65 * shadow) * (1 - cloud)

        bands = ground * light + CLOUD_REFLECTANCE * cloud
        for band, wavelength in zip(bands, wavelengths_nm, strict=True):
            band += haze * (550 / wavelength)
            band += self.sensor_noise * (0.06 + band / 2) * (self.noise / wavelength).bell(cells)

        is_seen = ((self.noise / "missed").smooth(places, self.cloud_size_m) < 1.8) | (cloud > 0.6)
        is_cloud = is_seen & (cloud > 0.3)
        return View(bands, is_cloud, is_seen & ~is_cloud & (cloud > 0.02), is_seen & (shadow > 0.08))

    def _opacity(self, places: Places) -> Field:
        edge = NormalDist().inv_cdf(1 - self.cloud_cover)
        return ramp((self.noise / "cloud").smooth(places, self.cloud_size_m, 4, 0.55), edge - 0.1, edge + 0.8)
