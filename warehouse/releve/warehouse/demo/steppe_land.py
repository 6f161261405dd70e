"""The ground of a simulated sandy steppe: its patches, and the bushes and trees that stand on them."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, Places, keys_of, ramp
from releve.warehouse.demo.shapes import stands_at

FALLOW_LAND, YOUNG_I, YOUNG_II = "fallow land", "young steppe I", "young steppe II"
LEGEND: dict[str, dict] = {
    "steppe": {"colour": "#c9c96a", "codes": [YOUNG_I, YOUNG_II]},
    "shrubs": {"colour": "#b5533c", "codes": []},
    "forest-steppe": {"colour": "#2f6b3a", "codes": []},
    "fallow": {"colour": "#e8dcc0", "codes": [FALLOW_LAND]},
}
STEPPE, SHRUBS, FOREST, FALLOW = range(1, 5)
PATCH_M = 6
# Every four by four patches are dealt this deck, so that the smallest scene has each class whatever the seed.
DECK = np.repeat([STEPPE, SHRUBS, FOREST, FALLOW], [7, 3, 3, 3]).astype(np.uint8)


class Plants(NamedTuple):
    """Round plants seen from above."""

    dome: Field  # 1 on a plant's top, 0 at its rim and between plants
    keys: Keys  # of the plant at each place


class Land(NamedTuple):
    codes: NDArray[np.uint8]
    patch_keys: Keys
    patch_codes: NDArray[np.uint8]  # differs from `codes` where bushes and trees hang over the next patch
    bushes: Plants
    trees: Plants


def land_at(noise: Noise, places: Places) -> Land:
    patch_codes, patch_keys = _patches_at(noise, places)
    bushes = plants_at(noise / "bushes", places, 0.8, 0.72, 0.92, (noise, SHRUBS))
    trees = plants_at(noise / "trees", places, 1.4, 1.45, 1, (noise, FOREST))
    codes = np.where(trees.dome > 0, FOREST, np.where(bushes.dome > 0, SHRUBS, patch_codes))
    return Land(codes.astype(np.uint8), patch_keys, patch_codes, bushes, trees)


def plants_at(
    noise: Noise,
    places: Places,
    spacing_m: float,
    radius_m: float,
    share: float,
    only_in: tuple[Noise, int] | None = None,
) -> Plants:
    """Plants on `share` of a jittered lattice's points. `only_in` is the land's noise and a class's code."""
    x, y = places.x.ravel() / spacing_m, places.y.ravel() / spacing_m
    col, row = np.floor(x).astype(np.int64), np.floor(y).astype(np.int64)
    cols, rows = np.arange(col.min() - 1, col.max() + 2), np.arange(row.min() - 1, row.max() + 2)[:, None]
    keys = keys_of(rows, cols)
    is_grown = (noise / "grown").uniform(keys) < share
    if only_in:
        land_noise, code = only_in
        is_grown &= _patches_at(land_noise, Places((cols[None] + 0.5) * spacing_m, (rows + 0.5) * spacing_m))[0] == code
    radius = radius_m / spacing_m * (0.55 + 0.45 * (noise / "size").uniform(keys))
    steepness = np.where(is_grown, radius**-2, np.inf)
    stem_x, stem_y = ((noise / axis).uniform(keys) for axis in "xy")

    inner_x, inner_y = (x - col).astype(np.float32), (y - row).astype(np.float32)[:, None]
    least = np.full((y.size, x.size), 2, np.float32)
    nearest = np.zeros(least.shape, np.uint32)
    for up, right in itertools.product((-1, 0, 1), repeat=2):
        east, north, steep, key = (
            values[:, col - cols[0] + right].take(row - rows[0] + up, axis=0)
            for values in (stem_x, stem_y, steepness, keys)
        )
        reach = ((east + (right - inner_x)) ** 2 + (north + (up - inner_y)) ** 2 + 1e-6) * steep
        np.copyto(nearest, key, where=reach < least)
        np.minimum(reach, least, out=least)
    lobes = 0.25 * ramp((noise / "lobes").smooth(places, radius_m / 4, 2), -1.5, 1.5)
    return Plants(np.sqrt(np.maximum(1 - least * (1 + 3 * lobes), 0)), nearest)


def _patches_at(noise: Noise, places: Places) -> tuple[NDArray[np.uint8], Keys]:
    stands = stands_at(noise / "patches", places, PATCH_M, 0.55)
    (deal_x, seat_x), (deal_y, seat_y) = (np.divmod(axis // PATCH_M + 2, 4) for axis in stands.centres)
    deals = keys_of(deal_y.astype(np.int64), deal_x.astype(np.int64))
    shuffled = (noise / "deal").uniform(keys_of(deals[..., None], np.arange(len(DECK)))).argsort(kind="stable")
    cards = np.take_along_axis(shuffled, (4 * seat_y + seat_x).astype(np.int64)[..., None], axis=-1)[..., 0]
    return DECK[cards][stands.of_place], stands.keys[stands.of_place]
