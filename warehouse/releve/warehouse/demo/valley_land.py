"""The ground of the simulated valley: its terrain, what grows where, and how that changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, Places, keys_of, ramp
from releve.warehouse.demo.shapes import stands_at
from releve.warehouse.demo.spectra import Cover, traits_of, variation

YEARS = (2019, 2021, 2023)
LEGEND = {
    "water": "#3b7fc4",
    "wetland": "#6cc3b5",
    "meadow": "#b5d96a",
    "cropland": "#f0d264",
    "heath": "#b07aa8",
    "shrub": "#7f9a3c",
    "forest": "#1f5c38",
    "clear-cut": "#c8703c",
}
TRUE_CLASSES = [*LEGEND, "quarry"]
"""The survey misses the last, so that no model knows it."""
# Some classes have several looks, as real ones do.
KINDS = [
    ("water", Cover(0.1, 0.2, 140, 270, 0.2, 0.5, 1.0, 1.0, 0)),
    ("wetland", Cover(0.25, 0.8, 132, 272, 0.2, 0.1, 0.16, 0.95, 0.15)),
    ("meadow", Cover(0.5, 0.86, 108, 285, 0.08, 0.2, 0.02, 1.03, 0.25)),
    ("cropland", Cover(0.2, 0.9, 100, 200, 0.05, 0.65, 0, 1.05, 0.1)),
    ("cropland", Cover(0.05, 0.88, 158, 265, 0.05, 0.85, 0, 1.0, 0.1)),
    ("cropland", Cover(0.3, 0.86, 115, 262, 0.05, 0.5, 0, 1.05, 0.2)),
    ("heath", Cover(0.36, 0.58, 135, 280, 0.5, 0.15, 0.02, 0.88, 0.1)),
    ("shrub", Cover(0.34, 0.8, 124, 282, 0.33, 0.12, 0.02, 0.9, 0.05)),
    ("forest", Cover(0.28, 0.96, 118, 292, 0.25, 0.05, 0.02, 0.84, -0.1)),
    ("forest", Cover(0.86, 0.96, 130, 295, 0.88, 0.05, 0.02, 0.88, -0.05)),
    ("clear-cut", Cover(0.18, 0.45, 135, 272, 0.25, 0.3, 0.02, 0.95, 0.15)),
    ("quarry", Cover(0.02, 0.04, 135, 272, 0.1, 1.0, 0, 1.45, 0)),
]
WATER, WETLAND, MEADOW, WINTER_CROP, SUMMER_CROP, FODDER, HEATH, SHRUB, BROADLEAF, CONIFER, CLEAR_CUT, QUARRY = range(
    len(KINDS)
)
COVERS = [cover for _, cover in KINDS]
CODES = np.array([TRUE_CLASSES.index(name) + 1 for name, _ in KINDS], np.uint8)

VALLEY_SPACING_M = 3600
STAND_SPACING_M = 170
# A lake, a hill and a clear-cut lie near the centre, so that the smallest valley has every class.
LAKE_XY, HILL_XY, FELLED_XY, QUARRY_XY = (-230, -170), (270, 230), (-20, 320), (320, -230)


class Terrain(NamedTuple):
    upland: Field  # 0 on the valley floor, about 1 on the tops
    shore_m: Field  # roughly the distance to open water, negative in it
    elevation_m: Field


class Land(NamedTuple):
    codes: NDArray[np.uint8]  # a layer for each of YEARS
    traits: Field


def terrain_at(noise: Noise, places: Places) -> Terrain:
    x, y = places.moved(-LAKE_XY[0], -LAKE_XY[1])
    along, across = (0.8 * x - 0.6 * y).astype(np.float32), (0.6 * x + 0.8 * y).astype(np.float32)
    from_lake = places.distance_to(*LAKE_XY)
    afar = ramp(from_lake, 300, 2500)
    across += 330 * afar * (noise / "course").smooth(places, 1700)
    across = (across + VALLEY_SPACING_M / 2) % VALLEY_SPACING_M - VALLEY_SPACING_M / 2
    meander = 60 * np.sin(along / 95 + 1.3 * (noise / "meander").smooth(places, 350))
    ripple = (noise / "shore").smooth(places, 110, 3)

    basins = afar * ramp((noise / "lakes").smooth(places, 600), 0.7, 2)
    lake_m = np.sqrt(along**2 / 4 + across**2) - 105 + 18 * ripple
    shore_m = np.minimum(abs(across + meander) - 15 - basins * (190 + 30 * ripple), lake_m)

    floor_m = 380 + 130 * afar * (noise / "floor").smooth(places, 800)
    gullies = np.sqrt((noise / "gullies").smooth(places, 520, 3, 0.4) ** 2 + 0.03)
    upland = ramp(abs(across) - floor_m, -250, 1400) * (0.62 + 0.3 * gullies)
    hill = ramp(places.distance_to(*HILL_XY) + 20 * ripple, 500, 90)
    upland += hill * (0.95 - upland)
    elevation_m = 420 + 210 * upland + ramp(shore_m, 0, 300) * (5 + ripple * (0.4 + 1.5 * upland))
    return Terrain(upland, shore_m, elevation_m)


def land_at(noise: Noise, places: Places, terrain: Terrain, year: int) -> Land:
    stands = stands_at(noise / "stands", places, STAND_SPACING_M, 0.6 * ramp(terrain.upland, 0.05, 0.4))
    of_place = stands.of_place
    stand_upland = terrain_at(noise, stands.centres).upland
    is_farm = (stand_upland < 0.05 + 0.1 * (noise / "farms").uniform(stands.keys))[of_place]
    parcels = _parcels(noise, places, stands.keys[of_place])
    patches = (noise / "patches").smooth(places, 130, 3, 0.6)
    is_water = terrain.shore_m < 0
    is_wetland = (terrain.shore_m < 65 + 40 * patches) & (terrain.upland < 0.1)
    is_top = terrain.upland + 0.05 * patches > 0.72

    east, north = places.moved(-FELLED_XY[0], -FELLED_XY[1])
    is_felled = np.maximum(abs(east + 0.3 * north), abs(north - 0.3 * east)) < 85 + 6 * patches
    # The central hill is too small to leave its share of shrubs to chance.
    summit = ramp(places.distance_to(*HILL_XY), 330, 200)
    exposure = patches + summit * ((places.x - HILL_XY[0]) / 90 - 0.75 * patches - 0.2).astype(np.float32)

    is_quarry = places.distance_to(*QUARRY_XY) < 75 + 12 * patches

    layers = []
    for each in YEARS:
        farmed = _farm_kinds(noise, parcels, each)
        wooded = _forest_kinds(noise, stands.centres, stands.keys, stand_upland, each)[of_place]
        tops = np.where(_shrub_cover(exposure, each) > 0.5, SHRUB, HEATH)
        layers.append(
            np.select(
                [is_water, is_quarry, is_wetland, is_top, is_felled, is_farm],
                [WATER, QUARRY, WETLAND, tops, CLEAR_CUT, farmed],
                wooded,
            )
        )
    kinds = layers[YEARS.index(year)]

    traits = traits_of(COVERS, kinds)
    is_heathland = is_top & (kinds != WATER) & (kinds != QUARRY)
    heath, shrub = traits_of(COVERS, np.array([[HEATH], [SHRUB]])).swapaxes(0, 1)
    traits[:, is_heathland] = heath + (shrub - heath) * _shrub_cover(exposure, year)[is_heathland]
    is_wild = is_wetland | is_top
    units = np.where(is_farm & ~is_wild, parcels, stands.keys[of_place])
    # Nobody manages wetland and heath stand by stand, so they vary gradually, and open water hardly at all.
    between = np.select([is_water, is_wild], [0.0, 0.25], 1.0).astype(np.float32)
    within = np.select([is_water, is_wild, is_farm], [0.15, 1.1, 0.45], 0.7).astype(np.float32)
    traits += variation(noise / "traits", places, units, between, within, grain_m=45)
    return Land(CODES[np.stack(layers)], traits)


def _parcels(noise: Noise, places: Places, stands: Keys) -> Keys:
    """Each stand cut into parallel strips."""
    angle = np.pi * (noise / "bearing").uniform(stands)
    width_m = 55 + 70 * (noise / "width").uniform(stands)
    strips = np.floor((places.x * np.cos(angle) + places.y * np.sin(angle)) / width_m)
    return keys_of(stands, strips.astype(np.int64))


def _farm_kinds(noise: Noise, parcels: Keys, year: int) -> NDArray:
    is_ploughed = (noise / "plough").uniform(parcels) < 0.38 + 0.045 * (year - YEARS[0])
    rotation = (noise / "crop" / year).uniform(parcels)
    crops = np.select([rotation < 0.45, rotation < 0.82], [WINTER_CROP, SUMMER_CROP], FODDER)
    return np.where(is_ploughed, crops, MEADOW)


def _forest_kinds(noise: Noise, centres: Places, stands: Keys, upland: Field, year: int) -> NDArray:
    planting = (noise / "planting").smooth(centres, 400) + (noise / "species").bell(stands)
    trees = np.where(planting + 3 * upland > 1, CONIFER, BROADLEAF)
    is_felled = (noise / "felling").uniform(stands) < 0.05 + 0.035 * (year - YEARS[0])
    return np.select([is_felled, (noise / "thicket").uniform(stands) < 0.05], [CLEAR_CUT, SHRUB], trees)


def _shrub_cover(exposure: Field, year: int) -> Field:
    """Shrubs spread outwards from the sheltered parts of the heath."""
    return ramp(0.17 * (year - YEARS[0]) - exposure, 0.35, 1.05)
