"""The simulated slope as a digital camera sees it, and as old film did."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from releve.warehouse.demo.mountain_land import Slope
from releve.warehouse.demo.noise import Field, Keys, Noise, Places, ramp

LONGEST_SHADOW = 13  # in diagonal steps
_RISE_M = 2.0  # of a ray of sunlight in each
_COLOURS = {
    "meadow": (112, 142, 78),
    "dry turf": (150, 148, 102),
    "scree": (172, 168, 160),
    "shrub": (72, 106, 58),
    "tree": (54, 86, 52),
    "roof": (168, 120, 104),
}
_COLOUR = {name: np.array(rgb, np.float32)[:, None, None] for name, rgb in _COLOURS.items()}
_SKYLIGHT = np.array([0.34, 0.38, 0.5], np.float32)[:, None, None]


def sunlit(
    slope: Slope, places: Places, cells: Keys, heights: Field, tones: Field, is_built: NDArray, eastward: int
) -> Field:
    """Red, green and blue. The sun is in the south-east where `eastward` is 1, and the south-west where it is -1."""
    noise, elevation_m = slope.noise / "colour", slope.elevation_m(places)
    scree = slope.scree(places, elevation_m)
    dryness = ramp((noise / "dry").smooth(places, 30, 4, 0.7) + (elevation_m - 1950) / 400, -1.5, 1.5)
    colour = _COLOUR["meadow"] * (1 - dryness) + _COLOUR["dry turf"] * dryness
    colour += (_COLOUR["scree"] - colour) * scree
    colour *= 1 + (0.03 + 0.08 * scree) * (noise / "stones").smooth(places, 1.6)
    plants = np.where(heights > 5, _COLOUR["tree"], _COLOUR["shrub"]) * (0.8 + 0.5 * tones)
    colour = np.where(is_built, _COLOUR["roof"], np.where(heights > 0, plants, colour))

    southward, across = np.gradient(heights)
    crowns = np.where(heights > 0, 1 - 0.3 * np.tanh(0.3 * (southward + eastward * across)), 1)
    hillside = 1 - 0.2 * eastward * np.gradient(elevation_m, axis=1)
    is_shaded = np.zeros(heights.shape, bool)
    for step in range(1, LONGEST_SHADOW + 1):
        is_shaded |= np.roll(heights, (-step, -eastward * step), (0, 1)) - _RISE_M * step > heights
    light = np.where(is_shaded, _SKYLIGHT, crowns * hillside)
    return colour * light * (1 + 0.03 * (noise / "leaves").bell(cells))


def digital(colour: Field) -> dict[str, NDArray[np.uint8]]:
    soft = ndimage.gaussian_filter(colour, (0, 0.5, 0.5))
    return dict(zip(("red", "green", "blue"), soft.clip(1, 254).astype(np.uint8), strict=True))


def film(noise: Noise, colour: Field, places: Places, cells: Keys, ratio: int) -> NDArray[np.uint8]:
    """`places` and `cells` are those of the film's pixels, each `ratio` cells of `colour` wide."""
    # Panchromatic film behind a yellow filter.
    grey = ndimage.gaussian_filter(0.5 * colour[0] + 0.4 * colour[1] + 0.1 * colour[2], 0.9)
    exposure = grey.reshape(len(grey) // ratio, ratio, -1, ratio).mean(axis=(1, 3))
    exposure *= 1 + 0.08 * (noise / "light").smooth(places, 350, 2)
    density = 55 + 180 * ramp(np.sqrt(exposure), 4, 15)
    return (density + 6 * (noise / "grain").bell(cells)).clip(1, 254).astype(np.uint8)
