"""The species of the simulated forest, and their reflectance in July.

Names, types and sample sizes are those of "Tree Species Classification with Random Forest Using Very High Spatial
Resolution 8-Band WorldView-2 Satellite Data". The spectra are invented, in the order of brightness that it describes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise


class Species(NamedTuple):
    parent: str
    colour: str
    n_reference: int
    share: float  # of the stands
    radius_m: float  # of a crown with room to grow
    height_m: float


SPECIES = {
    "Norway spruce": Species("conifer", "#14532d", 226, 0.19, 3.7, 29),
    "Scots pine": Species("conifer", "#2a9d8f", 235, 0.17, 3.6, 25),
    "European larch": Species("conifer", "#9bd770", 122, 0.07, 3.7, 28),
    "Douglas fir": Species("conifer", "#2b6cb0", 178, 0.09, 3.8, 32),
    "Lawson's cypress": Species("conifer", "#7fd3e6", 42, 0.03, 3.5, 22),
    "European beech": Species("broadleaf", "#e8871e", 247, 0.18, 5.0, 28),
    "English oak": Species("broadleaf", "#8c4a1f", 152, 0.12, 5.8, 25),
    "European hornbeam": Species("broadleaf", "#d1495b", 81, 0.05, 4.4, 21),
    "Silver birch": Species("broadleaf", "#f2dc5d", 86, 0.05, 3.9, 22),
    "European alder": Species("broadleaf", "#8e5ea2", 96, 0.05, 3.9, 22),
}
NAMES = np.array(list(SPECIES), object)
LEGEND: dict[str, dict] = {name: {"colour": own.colour, "parent": own.parent} for name, own in SPECIES.items()}
MAIN_SPECIES = ("Norway spruce", "Scots pine", "European beech", "English oak")

# In per cent: coastal, blue, green, yellow, red, red edge, near infrared 1 and 2. A row for each species.
_SUNLIT_FOLIAGE = (
    (1.50, 1.70, 3.20, 2.60, 1.90, 12.8, 21.0, 22.0),
    (2.20, 2.60, 4.30, 3.65, 3.00, 15.0, 24.0, 25.0),
    (1.70, 2.10, 4.75, 4.05, 2.65, 18.2, 26.0, 28.5),
    (1.85, 1.95, 3.90, 2.80, 2.00, 16.0, 28.0, 27.5),
    (1.45, 1.95, 4.90, 3.65, 2.30, 18.5, 32.0, 30.5),
    (1.80, 2.00, 4.60, 3.40, 2.30, 30.0, 56.0, 57.0),
    (1.50, 1.80, 4.35, 3.45, 2.15, 26.0, 42.0, 44.5),
    (1.70, 2.00, 4.95, 3.90, 2.40, 31.0, 50.5, 52.0),
    (1.95, 2.25, 5.40, 4.75, 2.95, 26.0, 41.0, 42.5),
    (2.15, 2.15, 4.40, 3.30, 2.35, 25.0, 44.0, 42.5),
)
# Standard deviations between trees, as shares of each band. These give the bands their three groups.
_VARIATION = {
    "brightness": (0.025,) * 8,
    "wax": (0.1, 0.095, 0.02, 0.03, 0.06, 0, 0, 0),
    "chlorophyll": (0, 0.015, 0.07, 0.085, 0.06, 0.025, 0, 0),
    "leaf area": (0, 0, 0.01, 0, 0, 0.035, 0.04, 0.04),
}
_OWN_VARIATION = (0.065, 0.035, 0.035, 0.055, 0.04, 0.055, 0.035, 0.05)  # of each band alone
# As multiples of the variation between trees.
_BETWEEN_STANDS, _WITHIN_CROWNS = 0.4, 2.0


def foliage(noise: Noise, species: NDArray, trees: Keys, stands: Keys) -> Field:
    """Each tree's reflectance in full sun, with bands along the first axis."""
    own = np.stack([spread * (noise / band).bell(trees) for band, spread in enumerate(_OWN_VARIATION)])
    factor = 1 + own + _varied(noise / "trees", trees) + _BETWEEN_STANDS * _varied(noise / "stands", stands)
    return np.array(_SUNLIT_FOLIAGE, np.float32).T[:, species] / 100 * factor


def mottling(noise: Noise, cells: Keys) -> Field:
    """The factors by which each square metre of a crown differs from the whole."""
    return 1 + _WITHIN_CROWNS * _varied(noise / "branches", cells)


def _varied(noise: Noise, keys: Keys) -> Field:
    change = np.zeros((len(_OWN_VARIATION), *keys.shape), np.float32)
    for name, spread in _VARIATION.items():
        change += np.multiply.outer(np.array(spread, np.float32), (noise / name).bell(keys))
    return change
