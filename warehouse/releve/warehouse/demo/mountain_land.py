"""The ground of a simulated mountain slope, and its trees and shrubs in each year."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Noise, Places, keys_of, ramp

FOOT_M, TOP_M = 1200, 2600
LIMITS_M = {1980: 1850, 2010: 2000}
"""The elevation at which trees cover a fifth of the ground, on average along the slope."""
# Cover of trees by elevation above the limit.
_ABOVE_LIMIT_M, _TREE_COVER = (-350, -120, 0, 90, 200, 290), (0.62, 0.45, 0.2, 0.1, 0.04, 0)
_PASTURE_FROM = {1980: 0.75, 2010: 0.95}  # of a unit field: some pasture has since grown over
_FARMYARD_M = 45
_TREE_SPACING_M, _SHRUB_SPACING_M, _WIDEST_M = 5, 4, 4
_MEAN_CROWN_M2 = 33  # above the true 29, since trees on a lattice overlap less than by chance


class Slope(NamedTuple):
    """Rises northwards, from `reach_m` south of the centre to as far north of it."""

    noise: Noise
    reach_m: float

    def elevation_m(self, places: Places) -> Field:
        along = (places.y + self.reach_m) / (2 * self.reach_m)
        ridges = 45 * (self.noise / "ridges").smooth(places, 170, 3, 0.3) * np.sin(np.pi * along)
        return (FOOT_M + (TOP_M - FOOT_M) * along + ridges).astype(np.float32)

    def scree(self, places: Places, elevation_m: Field) -> Field:
        return ramp((self.noise / "scree").smooth(places, 45, 4, 0.6) + (elevation_m - 2380) / 220, -0.1, 0.3)

    def buildings(self) -> list[shapely.Polygon]:
        """A few barns near the foot, drawn around the centre."""
        draws, count = (self.noise / "farms").generator(), max(2, round(self.reach_m / 150))
        places = draws.uniform((-0.9, -0.9), (0.9, -0.55), (count, 2)) * self.reach_m
        return [shapely.box(x, y, x + 22, y + 12) for x, y in places.round().tolist()]

    def canopy(self, places: Places, year: int) -> tuple[Field, Field]:
        """Heights on cells of 1 m, and each plant's own tone from 0 to 1. A tree of 1980 still stands in 2010."""
        heights, tones = np.zeros((2, places.y.size, places.x.size), np.float32)
        for plants in (self._shrubs(places, year), self._trees(places, year)):
            _draw(plants, places, heights, tones)
        return heights, tones

    def haystacks(self, places: Places) -> Field:
        """Heights of the stacks that stood on the high meadows in 1980. No later image has any to learn from."""
        is_mown = ((self.noise / "hay").smooth(places, 170) > 0.1) & (self.elevation_m(places) > LIMITS_M[1980] + 200)
        is_stack = (places.x % 24 < 4) & (places.y % 12 < 4)
        return (is_mown & is_stack) * np.float32(7)

    def _trees(self, places: Places, year: int) -> NDArray:
        noise = self.noise / "trees"
        lattice, keys = _lattice(places, _TREE_SPACING_M)
        elevation_m = self.elevation_m(lattice)
        above = elevation_m - LIMITS_M[year] + 25 * (noise / "shelter").smooth(lattice, 40, 2)
        cover = np.interp(above, _ABOVE_LIMIT_M, _TREE_COVER)
        grazing = (noise / "pasture").smooth(lattice, 80, 2) - 3 * ramp(elevation_m, 1550, 1750)
        cover *= 1 - 0.88 * ramp(grazing, _PASTURE_FROM[year] - 0.2, _PASTURE_FROM[year])
        cover *= ramp(grazing, _PASTURE_FROM[year] + 0.7, _PASTURE_FROM[year] + 0.4)
        for building in self.buildings():
            cover *= lattice.distance_to(building.centroid.x, building.centroid.y) > _FARMYARD_M
        size = (noise / "size").uniform(keys)
        height_m = 10.5 + size * (4 + 12 * ramp(above, 0, -500))
        # Crowns overlap, so cover grows more slowly than their number.
        chance = -np.log1p(-cover) * _TREE_SPACING_M**2 / _MEAN_CROWN_M2
        return _plants(noise, lattice, keys, chance, 2.2 + 1.6 * size, height_m)

    def _shrubs(self, places: Places, year: int) -> NDArray:
        noise = self.noise / "shrubs"
        lattice, keys = _lattice(places, _SHRUB_SPACING_M)
        above = self.elevation_m(lattice) - LIMITS_M[year]
        thickets = ramp((noise / "thickets").smooth(lattice, 55, 2), 0.2, 0.7)
        chance = 0.9 * thickets * ramp(above, 130, 230) * ramp(above, 480, 380) + 0.008 * ramp(above, 400, 200)
        size = (noise / "size").uniform(keys)
        return _plants(noise, lattice, keys, chance, 1.4 + size, 3 + 1.9 * size)


def _lattice(places: Places, spacing_m: float) -> tuple[Places, NDArray]:
    """Every spot from which a plant could reach the places."""
    margin = spacing_m + _WIDEST_M
    cols, rows = (np.arange((own.min() - margin) // spacing_m, (own.max() + margin) // spacing_m + 1) for own in places)
    keys = keys_of(rows.astype(np.int64)[:, None], cols.astype(np.int64)[None])
    return Places(cols[None] * spacing_m, rows[:, None] * spacing_m), keys


def _plants(noise: Noise, lattice: Places, keys: NDArray, chance: NDArray, radius_m: Field, height_m: Field) -> NDArray:
    """Rows of x, y, radius, height and tone."""
    spacing_m = lattice.x[0, 1] - lattice.x[0, 0]
    x, y = (own + spacing_m * ((noise / axis).uniform(keys) - 0.5) for axis, own in zip("xy", lattice, strict=True))
    traits = np.stack([x, y, radius_m, height_m, (noise / "tone").uniform(keys)])
    return traits[:, (noise / "stands").uniform(keys) < chance]


def _draw(plants: NDArray, places: Places, heights: Field, tones: Field) -> None:
    """Each crown is a dome whose rim is half as high as its top."""
    x, y, radius_m, height_m, tone = plants[:, :, None, None]
    offsets = np.arange(-_WIDEST_M, _WIDEST_M + 1)
    col, row = x - places.x[0, 0], places.y[0, 0] - y
    cols, rows = np.rint(col).astype(np.intp) + offsets, np.rint(row).astype(np.intp) + offsets[:, None]
    outwards = ((cols - col) ** 2 + (rows - row) ** 2) / radius_m**2
    is_drawn = (outwards < 1) & (rows >= 0) & (rows < heights.shape[0]) & (cols >= 0) & (cols < heights.shape[1])
    cells = (rows * heights.shape[1] + cols)[is_drawn]
    domes = (height_m * (1 - 0.5 * outwards))[is_drawn].astype(np.float32)
    np.maximum.at(heights.ravel(), cells, domes)
    is_on_top = heights.ravel()[cells] == domes
    tones.ravel()[cells[is_on_top]] = np.broadcast_to(tone, is_drawn.shape)[is_drawn][is_on_top]
