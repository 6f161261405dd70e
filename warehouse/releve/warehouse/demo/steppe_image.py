"""What an RGB drone sees of the simulated steppe on each of its flights."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from releve.warehouse.demo.files import Canvas, cell_keys
from releve.warehouse.demo.noise import Field, Keys, Noise, Places, ramp
from releve.warehouse.demo.steppe_land import FALLOW, Land, plants_at
from releve.warehouse.grid import Window


class Flight(NamedTuple):
    exposure: float
    shadow: tuple[int, int]  # pixels north and east at which a bush's shadow falls
    grass: float  # this and the next three: greenness, from 0 to 1
    bushes: float
    trees: float
    weeds: float


FLIGHTS = {
    "2021-04-15": Flight(0.97, (7, -3), 0.55, 0.55, 0.30, 0.15),
    "2021-05-12": Flight(1.04, (5, 2), 0.80, 0.80, 0.75, 0.45),
    "2021-06-10": Flight(0.93, (4, -2), 0.65, 0.80, 0.85, 0.85),
    "2021-07-14": Flight(1.08, (4, 3), 0.40, 0.60, 0.75, 0.90),
    "2021-08-18": Flight(1.00, (6, -4), 0.25, 0.45, 0.60, 0.65),
    "2021-09-21": Flight(0.90, (8, 2), 0.45, 0.30, 0.50, 0.30),
}
SHORT_FLIGHT = "2021-07-14"
MARGIN = 16  # pixels, the longest shadow of a tree and the reach of a patch's soft edge
NODATA = 0
SAND, LITTER, STRAW, LEAF, SHADE = (
    np.array(colour, np.float32)[:, None, None]
    for colour in ((168, 156, 128), (140, 130, 100), (158, 143, 102), (84, 116, 60), (0.52, 0.55, 0.62))
)


def is_missed(canvas: Canvas, places: Places) -> NDArray[np.bool_]:
    """The north-east corner, which the short flight did not reach."""
    return places.x + 0.8 * places.y > 1.45 * canvas.reach_m


def photographs(noise: Noise, canvas: Canvas, window: Window, land: Land) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """Each date with its red, green and blue. `land` covers the window and `MARGIN` around it."""
    seen = window.padded(MARGIN)
    inner, places, keys = window.slices_in(seen), canvas.places(window), cell_keys(window)

    def varied(name: object, scale_m: float, octaves: int = 1) -> Field:
        return (noise / name).smooth(places, scale_m, octaves, 0.7)

    def cast(dome: Field, north: int, east: int) -> Field:
        return dome[Window(window.row + north, window.col - east, *window.shape).slices_in(seen)]

    def feathered(values: NDArray) -> Field:
        return gaussian_filter(values.astype(np.float32), MARGIN / 2, radius=MARGIN)[inner]

    def by_patch(source: Noise) -> Field:
        return feathered(source.bell(land.patch_keys))

    fallow = feathered(land.patch_codes == FALLOW)
    bush, tree = land.bushes.dome[inner], land.trees.dome[inner]
    is_tree, woody = tree > 0, ramp(np.maximum(bush, tree), 0, 0.3)
    weeds = plants_at(noise / "weeds", places, 0.45, 0.2, 0.4).dome * ramp(fallow, 0.2, 0.6)
    plant_keys = np.where(is_tree, land.trees.keys[inner], land.bushes.keys[inner])

    tussocks = varied("tussocks", 0.07, 2)
    sward = ramp(tussocks + 0.45 * varied("gaps", 0.7, 2), 4 * fallow - 1.7, 4 * fallow + 0.3)
    soil = _mixed(SAND, LITTER, ramp(varied("litter", 1.2, 3) + by_patch(noise / "soil"), -2, 1.5))
    grain = 1 + (0.075 - 0.06 * fallow) * varied("blades", 0.05)
    foliage = np.where(is_tree, 0.15 * varied("boughs", 0.18, 2), 0.2 * varied("twigs", 0.05, 2))
    vigour = 0.1 * by_patch(noise / "vigour") + 0.08 * varied("moisture", 1.5, 3)
    tone = 1 + 0.04 * by_patch(noise / "tone") + 0.03 * varied("tone", 2.5, 2)
    plant_vigour = 0.1 * (noise / "plant").bell(plant_keys)

    for date, flight in FLIGHTS.items():
        own, (north, east) = noise / date, flight.shadow
        growth = vigour + 0.07 * by_patch(own / "growth") + 0.06 * varied(f"{date} growth", 1.2, 2)
        image: Field = _mixed(soil, _plant_colour(flight.grass + growth - 0.1), sward) * grain
        image = _mixed(
            image,
            _plant_colour(flight.weeds + growth) * (0.85 + 0.25 * weeds),
            ramp(weeds, 0.8 - 0.8 * flight.weeds, 1.1 - 0.8 * flight.weeds),
        )
        bush_before, tree_before = cast(land.bushes.dome, north, east), cast(land.trees.dome, 2 * north, 2 * east)
        image *= _mixed(1, SHADE, ramp(np.maximum(bush_before, tree_before), 0, 0.5))
        towards_sun = np.where(is_tree, tree - tree_before, bush - bush_before)
        greenness = np.where(is_tree, flight.trees, flight.bushes).astype(np.float32) + growth + plant_vigour
        lighting = 0.72 + 0.2 * np.maximum(bush, tree) + 0.2 * towards_sun + foliage
        image = _mixed(image, _plant_colour(greenness) * lighting, woody)
        image *= tone * (1 + 0.04 * varied(f"{date} light", 6))
        pixels = _recorded(own, image * flight.exposure, keys)
        if date == SHORT_FLIGHT:
            pixels[:, is_missed(canvas, places)] = NODATA
        yield date, pixels


def _mixed(under: Field | int, over: Field, share: Field) -> Field:
    return under + (over - under) * share


def _plant_colour(greenness: Field) -> Field:
    return _mixed(STRAW, LEAF, np.clip(greenness, 0, 1.1))


def _recorded(noise: Noise, image: Field, keys: Keys) -> NDArray[np.uint8]:
    """With the flight's white balance and the sensor's noise, and never as dark as nodata."""
    for band, values in enumerate(image):
        values *= (noise / band).generator().normal(1, 0.015)
        values += 2.5 * (noise / band).bell(keys)
    return np.clip(image, NODATA + 1, 255).astype(np.uint8)
