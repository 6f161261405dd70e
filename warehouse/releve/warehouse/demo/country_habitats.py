"""The habitat types of the simulated country: their Annex I codes, where they grow and how they look.

The codes and their merging follow "A Machine Learning Framework for the Classification of Natura 2000 Habitat
Types at Large Spatial Scales Using MODIS Surface Reflectance Data". The rest is invented.
"""

from typing import NamedTuple

import numpy as np

from releve.warehouse.demo.noise import Field
from releve.warehouse.demo.spectra import Cover


class Habitat(NamedTuple):
    codes: tuple[str, ...]  # the first names the class
    name: str
    sites: int  # that pass every filter
    commonness: float
    height: float  # where it is most at home, in standard deviations of the country's ground
    wetness: float
    corine: int  # its value in the CORINE raster
    cover: Cover

    def suitability(self, height: Field, wetness: Field) -> Field:
        return -np.square(height - self.height) - np.square(wetness - self.wetness)


# fmt: off
HABITATS = [
    Habitat(("9130",), "Woodruff beech forest", 24, 6, 0.2, 0, 23,
            Cover(0.18, 0.97, 114, 290, 0.08, 0.05, 0.02, 0.92, -0.10)),
    Habitat(("4030",), "Dry heath", 18, 7, -0.6, -1, 27,
            Cover(0.38, 0.58, 135, 285, 0.55, 0.22, 0.02, 0.90, 0.05)),
    Habitat(("7110",), "Active raised bog", 12, 1, -0.4, 1.5, 36,
            Cover(0.38, 0.60, 138, 275, 0.22, 0.05, 0.17, 0.98, 0.32)),
    Habitat(("9110",), "Woodrush beech forest", 14, 5, 0.8, -0.2, 23,
            Cover(0.27, 0.95, 122, 288, 0.24, 0.05, 0.02, 0.88, -0.08)),
    Habitat(("6230",), "Mat-grass grassland", 9, 1, 1.2, -0.8, 26,
            Cover(0.25, 0.72, 130, 270, 0.15, 0.12, 0.02, 1.06, 0.28)),
    Habitat(("9160", "9180"), "Oak-hornbeam and ravine forest", 12, 2, -0.3, 0.4, 23,
            Cover(0.27, 0.92, 125, 296, 0.14, 0.10, 0.04, 0.84, 0.06)),
    Habitat(("6430",), "Tall herb fringe", 8, 0.6, -0.6, 0.9, 35,
            Cover(0.26, 0.91, 126, 268, 0.04, 0.10, 0.10, 1.04, 0.18)),
    Habitat(("9410",), "Montane spruce forest", 13, 7, 1.4, 0.3, 24,
            Cover(0.88, 0.96, 140, 295, 0.92, 0.05, 0.02, 0.88, -0.06)),
    Habitat(("7120", "7140"), "Degraded bog and transition mire", 12, 1.2, -0.7, 1.1, 36,
            Cover(0.28, 0.69, 141, 272, 0.25, 0.08, 0.10, 0.98, 0.20)),
    Habitat(("9170",), "Bedstraw oak-hornbeam forest", 8, 1.5, -0.1, -0.8, 23,
            Cover(0.20, 0.88, 118, 280, 0.13, 0.16, 0.01, 0.86, 0.10)),
    Habitat(("91F0", "91E0"), "Alluvial and riparian forest", 12, 1.5, -1, 0.7, 23,
            Cover(0.40, 0.90, 108, 292, 0.14, 0.12, 0.13, 0.93, 0.04)),
    Habitat(("9150",), "Limestone beech forest", 8, 1.2, 0.6, -1.1, 23,
            Cover(0.26, 0.89, 111, 280, 0.24, 0.24, 0.01, 0.90, -0.07)),
    Habitat(("9120",), "Atlantic holly beech forest", 8, 1.2, -0.6, 0, 23,
            Cover(0.42, 0.96, 119, 298, 0.18, 0.05, 0.03, 0.94, -0.12)),
    Habitat(("91T0",), "Lichen pine forest", 8, 2, -0.8, -1.3, 24,
            Cover(0.70, 0.78, 135, 295, 0.85, 0.35, 0.01, 0.98, 0.08)),
    Habitat(("91D0",), "Bog woodland", 8, 1, 0.2, 1.4, 25,
            Cover(0.52, 0.84, 128, 282, 0.55, 0.05, 0.10, 0.92, 0.08)),
    Habitat(("6210", "6410"), "Dry grassland and moor-grass meadow", 11, 1.5, 0.2, -1.3, 26,
            Cover(0.36, 0.72, 114, 248, 0.10, 0.32, 0.01, 1.06, 0.26)),
    Habitat(("2130",), "Grey dunes", 7, 2, -1.9, -0.4, 30,
            Cover(0.24, 0.42, 120, 265, 0.25, 0.75, 0.06, 1.14, 0.20)),
    Habitat(("6510", "6520"), "Hay meadow", 11, 5, -0.1, 0.2, 18,
            Cover(0.55, 0.86, 104, 290, 0.05, 0.24, 0.02, 1.07, 0.24)),
]
# fmt: on
CLASSES = [habitat.codes[0] for habitat in HABITATS]
