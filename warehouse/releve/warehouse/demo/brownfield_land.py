"""What lies where on the simulated brownfield, and how the sun lights it."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.brownfield_plants import PLANTS, SURFACES, plant_reflectance, plant_traits
from releve.warehouse.demo.files import Canvas, cell_keys
from releve.warehouse.demo.noise import Field, Noise, ramp
from releve.warehouse.demo.shapes import outline, stands_at
from releve.warehouse.demo.spectra import WAVELENGTHS_NM
from releve.warehouse.grid import Window

TARGETS = {"black": (0.04, 0.05), "grey": (0.24, 0.21), "white": (0.60, 0.52)}  # reflectance at 400 and 2500 nm
KINDS = [*PLANTS, *SURFACES, *TARGETS]
LOT_M = 20
_GROVE_SHARE = 0.78  # of the lots. The others hold four small crowns.
_SUN_RISE = 2.2  # metres up for each metre towards the sun, which stands in the south
_SHADOW_M = 12
_HEIGHTS_M = np.array([*(plant.height_m for plant in PLANTS.values()), 0, 7, 0, 0, 0, 0, 0], np.float32)


class Patch(NamedTuple):
    kind: str
    shape: shapely.Polygon
    is_large: bool = False


def sites_of(canvas: Canvas) -> dict[str, shapely.Polygon]:
    """They meet at the road."""
    left, bottom, right, top = canvas.grid.box(canvas.window).bounds
    road = top - _lot_centre_m(_lots_across(canvas) // 2)
    return {"reference": shapely.box(left, road, right, top), "impacted": shapely.box(left, bottom, right, road)}


def lay_out(noise: Noise, canvas: Canvas) -> list[Patch]:
    """Later patches cover earlier ones. A grove is centred on a 10 m cell, so that it holds a pure one."""
    draws, across = noise.generator(), _lots_across(canvas)
    left, top, middle = canvas.grid.left, canvas.grid.top, across // 2
    lots = {
        (row, col): (left + _lot_centre_m(col) + row % 2 * LOT_M / 2, top - _lot_centre_m(row))
        for row in range(across)
        for col in range(across)
    }
    road = top - _lot_centre_m(middle)
    built = [Patch("road", shapely.box(left, road - 4, left + canvas.size, road + 4))]
    for (row, col), (x, y) in list(lots.items()):
        kind = {(1, 1): "building", (1, 2): "bare soil", (2, 7): "bare soil", (-2, 3): "pond"}.get(
            (row - middle, col % 8)
        )
        if kind == "building":
            built.append(Patch(kind, shapely.box(x - 9, y - 6, x + 9, y + 9)))
        elif kind:
            built.append(Patch(kind, outline(noise / x / y, x, y, 11.5, 0.2, 2.5)))
        if kind or row == middle:
            del lots[row, col]
    # The yard keeps the shadows of the trees to its south off the targets.
    built.append(Patch("bare soil", shapely.box(left + 55, road - 14, left + 105, road + 9)))
    built += [
        Patch(name, shapely.box(x - 5, road - 5, x + 5, road + 5))
        for name, x in zip(TARGETS, left + np.array([65, 80, 95]), strict=True)
    ]
    plants = []
    for site in (0, 1):
        own = draws.permutation([place for (row, _), place in lots.items() if (row > middle) == site])
        groves, rest = np.split(own, [round(_GROVE_SHARE * len(own))])
        crowns = (rest[:, None] + [(-5, -5), (-5, 5), (5, -5), (5, 5)]).reshape(-1, 2)
        crowns += draws.uniform(-0.8, 0.8, crowns.shape)
        for places, reach_m, is_large in ((crowns, (4.2, 5.4), False), (groves, (10.5, 11.8), True)):
            for kind, (x, y) in zip(draws.permutation(_apportioned(len(places), site)), places, strict=True):
                plants.append(Patch(str(kind), outline(noise / x / y, x, y, draws.uniform(*reach_m), 0.22), is_large))
    return [*plants, *built]


def _lots_across(canvas: Canvas) -> int:
    return canvas.size // LOT_M - 1


def _lot_centre_m(position: int) -> float:
    return 15 + LOT_M * position


def _apportioned(count: int, site: int) -> NDArray:
    """Each plant as often as its share asks, which chance would not ensure on a small site."""
    shares = np.cumsum([plant.shares[site] for plant in PLANTS.values()])
    return np.array(list(PLANTS))[np.searchsorted(shares / shares[-1], (np.arange(count) + 0.5) / count)]


class Ground:
    """A window of 1 m cells."""

    def __init__(self, noise: Noise, canvas: Canvas, patches: list[Patch], window: Window) -> None:
        wide = window._replace(height=window.height + _SHADOW_M)
        numbers = canvas.numbered([patch.shape for patch in patches], wide)
        stands = stands_at(noise / "undergrowth", canvas.places(wide), 14, 1)
        between = stands.keys[stands.of_place]
        is_shrub = (noise / "shrubs").uniform(between) < 0.45
        undergrowth = np.where(is_shrub, KINDS.index("Shrub mixtures"), KINDS.index("Grass mixtures"))
        kinds = np.where(numbers, np.array([0, *(KINDS.index(patch.kind) for patch in patches)])[numbers], undergrowth)
        keys, cells = np.where(numbers, numbers.astype(np.uint32), between), cell_keys(window)
        inner = window.slices_in(wide)
        self.kinds = kinds[inner]
        self._is_plant = self.kinds < len(PLANTS)
        self._traits = plant_traits(noise / "traits", np.where(self._is_plant, self.kinds, 0), keys[inner], cells)
        height = _HEIGHTS_M[kinds] * (1 + 0.05 * (noise / "height").bell(keys))
        southwards = [height[step : step + window.height] - step * _SUN_RISE for step in range(1, _SHADOW_M + 1)]
        self._sun = ramp(np.max(southwards, axis=0) - height[inner], 6, 1)
        clumps = (noise / "clumps").smooth(canvas.places(window), 1.6, 2, 0.8)
        roughness = np.where(
            self._is_plant, 0.04 + 0.003 * height[inner], 0.04 * (self.kinds < len(KINDS) - len(TARGETS))
        )
        self._texture = (1 + roughness * clumps).astype(np.float32)

    def reflectance(self, day: int, wavelengths_nm: NDArray) -> Field:
        """As lit. Shade keeps more of the blue, which comes from the sky."""
        surfaces = [np.interp(wavelengths_nm, WAVELENGTHS_NM, spectrum) for spectrum in SURFACES.values()]
        surfaces += [target_reflectance(name, wavelengths_nm) for name in TARGETS]
        bands = plant_reflectance(self._traits, day, wavelengths_nm)
        bands[:, ~self._is_plant] = np.transpose(surfaces)[:, self.kinds[~self._is_plant] - len(PLANTS)]
        shade = np.interp(wavelengths_nm, (400, 680, 800, 2500), (0.42, 0.22, 0.27, 0.12)).astype(np.float32)[
            :, None, None
        ]
        return bands * self._texture * (shade + (1 - shade) * self._sun)


def target_reflectance(name: str, wavelengths_nm: NDArray | float) -> NDArray:
    return np.asarray(np.interp(wavelengths_nm, (400, 2500), TARGETS[name]))
