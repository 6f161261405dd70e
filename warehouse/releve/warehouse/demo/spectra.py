"""Reflectance of simulated ground through the year, as a mixture of a few materials."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, Places, ramp

WAVELENGTHS_NM = (470, 555, 650, 690, 760, 860, 1240, 1640, 2130)
MATERIALS = {
    "leaf": (0.024, 0.072, 0.030, 0.036, 0.46, 0.50, 0.44, 0.215, 0.085),
    "needle": (0.016, 0.038, 0.020, 0.023, 0.21, 0.235, 0.20, 0.095, 0.040),
    "litter": (0.048, 0.076, 0.100, 0.118, 0.18, 0.22, 0.31, 0.295, 0.160),
    "soil": (0.095, 0.135, 0.175, 0.190, 0.22, 0.25, 0.32, 0.360, 0.320),
    "water": (0.030, 0.040, 0.024, 0.020, 0.014, 0.012, 0.007, 0.005, 0.003),
}


class Cover(NamedTuple):
    """What grows on a piece of ground. Arrays of traits hold these along their first axis."""

    green_winter: float  # share of the ground under green foliage
    green_summer: float
    leaf_out: float  # day of the year
    leaf_fall: float
    needles: float  # share of the foliage that is dark and evergreen
    soil: float  # share of the rest that is mineral, not litter
    water: float
    brightness: float
    yellowing: float  # share by which foliage is paler in visible light


# A standard deviation of each trait between stands of one kind.
SPREAD = Cover(0.06, 0.05, 6, 8, 0.08, 0.09, 0.025, 0.05, 0.08)


def optical_depth(dips: Sequence[tuple[float, float, float]], wavelengths_nm: NDArray) -> NDArray:
    """Of Gaussian dips, each given as its centre and width in nanometres and its depth."""
    return np.sum([depth * np.exp(-0.5 * ((wavelengths_nm - centre) / width) ** 2) for centre, width, depth in dips], 0)


def traits_of(covers: Sequence[Cover], kinds: NDArray) -> Field:
    """The traits of each cell, given its position in `covers`."""
    return np.array(covers, np.float32).T.take(kinds, axis=1)


def variation(noise: Noise, places: Places, stands: Keys, between: Field, within: Field, grain_m: float) -> Field:
    """What to add to traits so that stands differ and are patchy inside, both in units of `SPREAD`."""
    return np.stack(
        [
            spread * (between * (noise / name).bell(stands) + within * (noise / name).smooth(places, grain_m, 2, 1))
            for name, spread in SPREAD._asdict().items()
        ]
    )


def blurred(traits: Field, spill: float) -> Field:
    """Traits as a sensor sees them, each cell mixed with its neighbours. The outermost cells are dropped."""
    rows = (1 - 2 * spill) * traits[:, 1:-1] + spill * (traits[:, :-2] + traits[:, 2:])
    return (1 - 2 * spill) * rows[:, :, 1:-1] + spill * (rows[:, :, :-2] + rows[:, :, 2:])


def coarsened(values: Field, ratio: int) -> Field:
    """The means of squares of `ratio` cells a side."""
    parts = [values[..., row::ratio, col::ratio] for row in range(ratio) for col in range(ratio)]
    return sum(parts[1:], parts[0]) / ratio**2


def reflectance(traits: Field, day: float, wavelengths_nm: Sequence[float]) -> Field:
    """One band per wavelength, on a day of the year."""
    winter, summer, leaf_out, leaf_fall, needles, soil, water, brightness, yellowing = traits
    season = ramp(day - leaf_out, -25, 25) * ramp(day - leaf_fall, 35, -35)
    green = np.clip(winter + (summer - winter) * season, 0, 1)
    needles, soil, water = (np.clip(share, 0, 1) for share in (needles, soil, water))
    land = (1 - water) * brightness
    foliage, bare = land * green, land * (1 - green)
    shares = [foliage * (1 - needles), foliage * needles, bare * (1 - soil), bare * soil, water]

    bands = np.zeros((len(wavelengths_nm), *green.shape), np.float32)
    for band, wavelength in zip(bands, wavelengths_nm, strict=True):
        for share, spectrum in zip(shares, MATERIALS.values(), strict=True):
            band += share * float(np.interp(wavelength, WAVELENGTHS_NM, spectrum))
        if 500 < wavelength < 720:
            band += 0.05 * foliage * yellowing
    return bands
