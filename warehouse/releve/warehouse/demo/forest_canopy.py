"""The simulated forest from above, in 1 m cells: its height, its materials and the light on them."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, cell_keys
from releve.warehouse.demo.forest_species import SPECIES, foliage, mottling
from releve.warehouse.demo.forest_trees import MAX_RADIUS_M, RAYS, Trees, meadow, road_distance_m
from releve.warehouse.demo.noise import Field, Noise, ramp
from releve.warehouse.demo.spectra import MATERIALS, WAVELENGTHS_NM
from releve.warehouse.grid import Window

SUN_ELEVATION, SUN_AZIMUTH = 62.5, 155.0  # degrees
SHADOW_M = 20
CROWN_M = math.ceil(MAX_RADIUS_M)
MARGIN_M = SHADOW_M + CROWN_M  # trees this far outside a window still show in it

_SUN_SOUTH, _SUN_EAST = -math.cos(math.radians(SUN_AZIMUTH)), math.sin(math.radians(SUN_AZIMUTH))
_SUN_RISE = math.tan(math.radians(SUN_ELEVATION))
_SKIRT = 1.15  # low branches reach under the neighbours, beyond the outline seen from above
_BANDS_NM = (425, 480, 545, 605, 660, 725, 832, 950)
# What shade keeps of each band: blue from the sky, and infrared through the leaves.
_SHADE = np.array([0.42, 0.36, 0.28, 0.25, 0.23, 0.27, 0.29, 0.28], np.float32)[:, None, None]


class Canopy(NamedTuple):
    height_m: Field
    reflectance: Field  # as lit, with bands along the first axis


def canopy_in(noise: Noise, canvas: Canvas, window: Window, trees: Trees) -> Canopy:
    """`trees` holds all those within `MARGIN_M` of the window."""
    wide = window.padded(SHADOW_M)
    owner, height, facing = _surface(wide, trees)
    height += np.where(owner >= 0, 0.3 * (noise / "twigs").bell(cell_keys(wide)), 0)
    inner = window.slices_in(wide)
    owner, keys = owner[inner], cell_keys(window)

    reflectance = foliage(noise, trees.species, trees.key, trees.stand).take(owner, axis=1) * mottling(noise, keys)
    is_ground = owner < 0
    reflectance[:, is_ground] = _ground(noise, canvas, window, is_ground)
    sun = facing[inner] * _unshaded(height, inner)
    texture = 1 + np.where(is_ground, 0.03, 0.1).astype(np.float32) * (noise / "clumps").bell(keys)
    reflectance *= (_SHADE + (1 - _SHADE) * sun) * texture
    return Canopy(height[inner], reflectance)


def _surface(window: Window, trees: Trees) -> tuple[NDArray, Field, Field]:
    """For each cell the highest tree (-1 for none), its height there, and its light relative to level ground."""
    south, east = np.mgrid[-CROWN_M : CROWN_M + 1, -CROWN_M : CROWN_M + 1].reshape(2, -1)
    distance = np.hypot(south, east).astype(np.float32)
    ray, turn = np.divmod(np.arctan2(south, east) / RAYS[1], 1)
    before, after = (trees.reach_m[:, (ray.astype(int) + step) % len(RAYS)] for step in (0, 1))
    outwards = distance / (before + (after - before) * turn.astype(np.float32))
    tree, spot = np.nonzero(outwards < _SKIRT)
    outwards = outwards[tree, spot]

    is_cone = np.array([own.parent == "conifer" for own in SPECIES.values()])[trees.species][tree]
    drop = np.where(is_cone, 0.2 * outwards, 0.15 * outwards * outwards) + 3 * np.maximum(outwards - 1, 0)
    height = trees.height_m[tree] * (1 - drop)
    # Foliage scatters light, so a crown is shaded like a much gentler slope than its own.
    slope = np.where(is_cone, 1.1 * np.minimum(2 * outwards, 1), 1.1 * outwards)
    sunwards = ((south * _SUN_SOUTH + east * _SUN_EAST) / np.maximum(distance, 1)).astype(np.float32)
    light = np.maximum(1 + slope * sunwards[spot] / _SUN_RISE, 0) / np.sqrt(1 + 0.4 * slope * slope)

    outer = window.padded(2 * CROWN_M)
    stem = (trees.row - outer.row) * outer.width + trees.col - outer.col
    # With height in the upper bits, one maximum finds both the top and whose it is.
    top = np.full(outer.shape, -1)
    packed = (height * 1000).astype(np.int64) << 32 | np.arange(len(tree))
    np.maximum.at(top.ravel(), stem[tree] + (south * outer.width + east)[spot], packed)
    top = top[window.slices_in(outer)]
    seen = np.where(top < 0, 0, top & 0xFFFFFFFF)
    return np.where(top < 0, -1, tree[seen]), np.where(top < 0, 0, height[seen]), np.where(top < 0, 1, light[seen])


def _unshaded(height: Field, inner: tuple[slice, slice]) -> Field:
    """1 where the sun gets through, falling to 0 well below the shadow of the trees towards it."""
    rows, cols = inner
    shadow = np.zeros_like(height[inner])
    for step in range(1, SHADOW_M + 1):
        south, east = round(step * _SUN_SOUTH), round(step * _SUN_EAST)
        there = height[rows.start + south : rows.stop + south, cols.start + east : cols.stop + east]
        np.maximum(shadow, there - math.hypot(south, east) * _SUN_RISE, out=shadow)
    return ramp(shadow - height[inner], 2.5, 0)


def _ground(noise: Noise, canvas: Canvas, window: Window, chosen: NDArray) -> Field:
    """The forest floor, the meadow and the gravel road, at the chosen cells."""
    places = canvas.places(window)
    x, y = (np.broadcast_to(axis, window.shape)[chosen] for axis in places)
    patches = (noise / "herbs").smooth(places, 18, 3, 0.7)[chosen]
    is_meadow = shapely.contains_xy(meadow(noise, canvas).buffer(5), x, y)
    green = np.clip(np.where(is_meadow, 0.88 + 0.045 * patches, 0.76 + 0.08 * patches), 0, 1)
    road = ramp(road_distance_m(noise, x, y), 3.2, 1.8)
    leaf, litter, soil = (
        np.interp(_BANDS_NM, WAVELENGTHS_NM, MATERIALS[name])[:, None] for name in ("leaf", "litter", "soil")
    )
    return (1 - road) * np.where(is_meadow, 0.85, 0.55) * (green * leaf + (1 - green) * litter) + road * (soil + 0.04)
