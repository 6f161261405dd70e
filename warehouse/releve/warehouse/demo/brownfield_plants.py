"""The plants of the simulated brownfield, and their spectra through the year.

The ten classes are those of the paper behind the `spectral` recipe. Their chemistry and calendars are invented.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, ramp
from releve.warehouse.demo.spectra import MATERIALS, WAVELENGTHS_NM, optical_depth


class Plant(NamedTuple):
    colour: str
    height_m: float
    shares: tuple[float, float]  # of the patches on the reference site and on the impacted one
    traits: tuple[float, ...]  # as in `_SPREAD`


# A standard deviation of each trait between patches of one kind. Broad bands see mostly the first two, in which
# patches differ as much as classes do.
_SPREAD = {
    "brightness": 0.035,
    "chlorophyll": 0.09,
    "red edge": 0.08,
    "carotenoid": 0.1,
    "water": 0.06,
    "cellulose": 0.1,
    "lignin": 0.11,
    "protein": 0.11,
    "leaf out": 7,
    "leaf fall": 9,
    "green in winter": 0.04,
}
RARE = "Fraxinus"
PLANTS = {
    "Platanus": Plant("#1b7837", 20, (12, 7), (0.50, 0.95, 1.0, 1.3, 0.90, 1.3, 1.0, 0.7, 118, 318, 0.08)),
    "Salix": Plant("#a6dba0", 11, (9, 10), (0.45, 0.85, 0.7, 1.0, 1.00, 1.0, 1.3, 1.0, 84, 322, 0.12)),
    "Populus": Plant("#4393c3", 22, (12, 7), (0.43, 0.95, 1.0, 0.7, 1.15, 1.0, 0.7, 0.8, 102, 290, 0.14)),
    "Quercus": Plant("#8c510a", 18, (13, 6), (0.46, 1.15, 1.3, 1.0, 0.85, 1.3, 1.4, 1.0, 112, 326, 0.10)),
    "Alnus": Plant("#762a83", 15, (11, 8), (0.45, 1.20, 1.3, 0.7, 1.00, 0.9, 1.1, 1.4, 92, 312, 0.10)),
    "Robinia": Plant("#e7298a", 16, (7, 15), (0.52, 1.05, 1.0, 0.9, 0.85, 0.7, 0.9, 1.4, 130, 298, 0.16)),
    "Reynoutria": Plant("#d73027", 3, (6, 18), (0.56, 0.90, 0.8, 1.3, 1.20, 0.7, 0.9, 1.0, 108, 292, 0.03)),
    "Shrub mixtures": Plant("#f1a340", 3, (8, 13), (0.48, 1.00, 1.0, 1.2, 1.05, 1.0, 1.2, 1.1, 96, 318, 0.38)),
    "Grass mixtures": Plant("#d9ef8b", 0.5, (10, 9), (0.42, 0.70, 0.7, 1.2, 0.75, 1.3, 0.8, 0.9, 70, 270, 0.55)),
    "Crops": Plant("#ffe14d", 2, (11, 7), (0.49, 1.15, 1.3, 1.1, 1.25, 1.1, 0.6, 1.2, 158, 268, 0.02)),
    RARE: Plant("#999999", 17, (2, 1), (0.48, 1.05, 1.2, 1.4, 1.10, 0.7, 1.4, 0.6, 126, 300, 0.10)),
}
# Reflectance at `WAVELENGTHS_NM`.
SURFACES = {
    "road": (0.085, 0.095, 0.105, 0.108, 0.112, 0.118, 0.135, 0.15, 0.155),
    "building": (0.20, 0.23, 0.26, 0.265, 0.27, 0.275, 0.29, 0.30, 0.28),
    "pond": MATERIALS["water"],
    "bare soil": MATERIALS["soil"],
}
# What absorbs light in a canopy: the centre and width of each dip in nanometres, and its depth.
_ABSORPTION = {
    "chlorophyll": ((430, 50, 2.8), (560, 70, 1.55), (640, 35, 1.5), (678, 20, 2.2)),
    "red edge": ((712, 14, 0.45),),
    "carotenoid": ((490, 22, 0.9), (525, 10, 0.22)),
    "water": ((975, 28, 0.07), (1195, 45, 0.13), (1450, 60, 1.0), (1930, 75, 1.6), (1750, 330, 0.5), (2550, 260, 2.0)),
    "cellulose": ((2100, 55, 0.28), (2320, 35, 0.2)),
    "lignin": ((1700, 40, 0.16), (2260, 30, 0.12)),
    "protein": ((1520, 30, 0.14), (2180, 32, 0.2), (1020, 25, 0.02)),
}
_GLOSS = 0.018


def plant_traits(noise: Noise, kinds: NDArray, patches: Keys, cells: Keys) -> Field:
    """Of each cell, along the first axis. Cells of a patch differ a little less than patches do."""
    usual = np.array([plant.traits for plant in PLANTS.values()], np.float32).T[:, kinds]
    own = [(noise / name).bell(patches) + 0.8 * (noise / name / "cells").bell(cells) for name in _SPREAD]
    return usual + np.array(list(_SPREAD.values()), np.float32)[:, None, None] * own


def plant_reflectance(traits: Field, day: int, wavelengths_nm: NDArray) -> Field:
    """In full sun, one band per wavelength."""
    brightness, *amounts, leaf_out, leaf_fall, in_winter = traits
    amounts[0] = amounts[0] * (0.45 + 0.55 * ramp(leaf_fall - day, 0, 60) * ramp(day - leaf_out, -20, 40))
    absorption = [optical_depth(dips, wavelengths_nm) for dips in _ABSORPTION.values()]
    foliage = _GLOSS + brightness * np.exp(-np.tensordot(np.array(absorption, np.float32).T, np.array(amounts), 1))
    season = ramp(day - leaf_out, -22, 22) * ramp(day - leaf_fall, 28, -28)
    green = np.clip(in_winter + (0.95 - in_winter) * season, 0, 1)
    litter = np.interp(wavelengths_nm, WAVELENGTHS_NM, MATERIALS["litter"]).astype(np.float32)
    return green * foliage + (1 - green) * litter[:, None, None]
