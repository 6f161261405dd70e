"""The ground of the simulated country: land use, habitats, and their change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.country_habitats import CLASSES, HABITATS
from releve.warehouse.demo.noise import Field, Noise, Places, ramp
from releve.warehouse.demo.shapes import stands_at
from releve.warehouse.demo.spectra import Cover, traits_of, variation

DIEBACK_CLASS = "dieback"
# Each cover that is no habitat, by its value in the CORINE raster.
OTHER_COVERS = {
    29: Cover(0.0, 0.02, 140, 270, 0.5, 0.5, 0, 0.9, 0),  # cleared spruce
    2: Cover(0.15, 0.35, 115, 285, 0.2, 0.85, 0.2, 0.95, 0),  # town
    12: Cover(0.25, 0.8, 112, 212, 0.05, 0.7, 0, 1.05, 0.15),  # arable
    20: Cover(0.15, 0.8, 148, 258, 0.05, 0.75, 0, 1.03, 0.15),  # mixed farmland
    41: Cover(0.1, 0.2, 140, 270, 0.2, 0.5, 1.02, 1, 0),  # lake or river
    44: Cover(0.1, 0.1, 140, 270, 0.2, 0.5, 1.2, 1, 0),  # sea
}
COVERS = [habitat.cover for habitat in HABITATS] + list(OTHER_COVERS.values())
DIEBACK, TOWN, ARABLE, MIXED_FARMLAND, LAKE, SEA = range(len(HABITATS), len(COVERS))
CORINE_VALUES = np.array([habitat.corine for habitat in HABITATS] + list(OTHER_COVERS), np.uint8)
SPRUCE, HEATH, MAT_GRASS = (CLASSES.index(code) for code in ("9410", "4030", "6230"))

SEA_LEVEL = -1.9
STAND_SPACING_M = 2600


class Terrain(NamedTuple):
    """Both in standard deviations, roughly."""

    height: Field
    wetness: Field


class Land(NamedTuple):
    kinds: NDArray  # positions in COVERS
    traits: Field


def terrain_at(noise: Noise, places: Places, reach_m: float) -> Terrain:
    """The land falls from hills in the south to a sea in the north, `reach_m` from the centre."""
    north = (places.y / reach_m).astype(np.float32)
    relief = (noise / "relief").smooth(places, 14_000, 5, 0.55)
    height = relief * (0.3 + 0.45 * ramp(north, 0.8, -0.3)) - 0.8 * north - 1.7 * ramp(north, 0.6, 1.1)
    return Terrain(height, (noise / "wetness").smooth(places, 9_000, 3))


def land_at(noise: Noise, places: Places, reach_m: float, year: int, sites: NDArray, site_kinds: NDArray) -> Land:
    """`sites` numbers the protected site on each cell from 1. A site keeps its kind in every year."""
    terrain = terrain_at(noise, places, reach_m)
    stands = stands_at(noise / "stands", places, STAND_SPACING_M, raggedness=1.2)
    is_protected = sites > 0
    units = np.where(is_protected, sites.astype(np.uint32), stands.keys[stands.of_place])

    ground = terrain_at(noise, stands.centres, reach_m)
    claims = [
        habitat.suitability(*ground)
        + np.log(habitat.commonness)
        + (noise / habitat.name).bell(stands.keys)
        + 0.7 * (noise / habitat.name).smooth(stands.centres, 7_000)
        for habitat in HABITATS
    ]
    kinds = _with_land_use(noise, places, terrain, np.argmax(claims, axis=0)[stands.of_place])
    kinds[is_protected] = site_kinds[sites[is_protected] - 1]

    # Bark beetles take little before 2016 and much by 2019. Grass invades heath at a steady pace.
    outbreak = (noise / "beetles").smooth(places, 4_500, 3, 0.7)
    kinds[(kinds == SPRUCE) & ~is_protected & (outbreak > 2.5 - 1.6 * ((year - 2010) / 9) ** 3) & (year > 2010)] = (
        DIEBACK
    )
    is_invaded = (kinds == HEATH) & ~is_protected
    grass = ramp((noise / "grass").smooth(places, 6_000, 2) + 0.2 * (year - 2010), 1.2, 2.4)[is_invaded]

    traits = traits_of(COVERS, kinds)
    traits[:, is_invaded] += grass * (traits_of(COVERS, np.array([MAT_GRASS])) - traits[:, is_invaded])
    kinds[is_invaded] = np.where(grass > 0.5, MAT_GRASS, HEATH)
    between = np.select([kinds < DIEBACK, kinds == DIEBACK], [0.5, 1.5], 0).astype(np.float32)
    within = np.select([kinds >= LAKE, kinds >= TOWN], [0.2, 1.2], 0.5).astype(np.float32)
    traits += variation(noise / "traits", places, units, between, within, grain_m=700)
    return Land(kinds, traits)


def _with_land_use(noise: Noise, places: Places, terrain: Terrain, habitats: NDArray) -> NDArray:
    height, wetness = terrain
    is_river = abs((noise / "rivers").smooth(places, 38_000, 4, 0.42)) < 0.012 * ramp(height, 1.2, 0)
    is_lake = (noise / "lakes").smooth(places, 2_500, 2) + 0.4 * (wetness - height) > 2.9
    is_town = (noise / "towns").smooth(places, 3_500, 3, 0.9) - 0.3 * height > 1.95
    is_farmed = (noise / "farms").smooth(places, 6_000, 4, 0.75) - 0.8 * abs(height + 0.5) > -0.05
    farmland = np.where((noise / "crops").smooth(places, 1_500, 3, 0.9) > 0.6, MIXED_FARMLAND, ARABLE)
    uses = [height < SEA_LEVEL, is_river | is_lake, is_town, is_farmed]
    return np.select(uses, [SEA, LAKE, TOWN, farmland], habitats)
