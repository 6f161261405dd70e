"""The species of the simulated forest, and their reflectance in July.

Names, types and sample sizes are those of "Tree Species Classification with Random Forest Using Very High Spatial
Resolution 8-Band WorldView-2 Satellite Data". The spectra are invented, in the order of brightness that it describes.
"""

from typing import NamedTuple

import numpy as np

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
    (1.50, 1.75, 3.30, 2.60, 1.90, 13.5, 22.0, 23.0),
    (2.20, 2.60, 4.30, 3.70, 3.00, 15.5, 24.5, 25.8),
    (1.85, 2.15, 4.80, 3.85, 2.65, 18.0, 27.5, 29.5),
    (1.70, 1.95, 3.90, 2.85, 2.00, 17.0, 29.0, 29.3),
    (1.60, 1.95, 4.75, 3.70, 2.35, 20.0, 33.5, 33.5),
    (1.75, 2.00, 4.70, 3.50, 2.30, 30.0, 53.0, 54.0),
    (1.60, 1.80, 4.45, 3.40, 2.15, 25.5, 42.0, 43.5),
    (1.75, 2.00, 4.85, 3.70, 2.40, 29.0, 48.5, 50.0),
    (1.90, 2.25, 5.40, 4.50, 2.95, 25.0, 39.0, 40.5),
    (1.95, 2.15, 4.40, 3.35, 2.35, 24.5, 42.0, 42.0),
)
# Standard deviations between trees, as shares of each band. These give the bands their three groups.
_VARIATION = {
    "brightness": (0.04, 0.04, 0.04, 0.04, 0.04, 0.04, 0.04, 0.04),
    "wax": (0.08, 0.08, 0.02, 0.03, 0.05, 0, 0, 0),
    "chlorophyll": (0, 0.015, 0.06, 0.07, 0.055, 0.025, 0, 0),
    "leaf area": (0, 0, 0.01, 0, 0, 0.04, 0.05, 0.05),
}
_STAND_EFFECT = 0.4


def foliage(noise: Noise, species: np.ndarray, trees: Keys, stands: Keys) -> Field:
    """Each tree's reflectance in full sun, with bands along the first axis."""
    factor = np.ones((8, len(trees)), np.float32)
    for name, spread in _VARIATION.items():
        draw = (noise / name).bell(trees) + _STAND_EFFECT * (noise / name / "stand").bell(stands)
        factor += np.array(spread, np.float32)[:, None] * draw
    return np.array(_SUNLIT_FOLIAGE, np.float32).T[:, species] / 100 * factor
