"""Shapes on simulated ground: a mosaic of stands, and irregular outlines."""

import itertools
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Field, Keys, Noise, Places, keys_of


class Stands(NamedTuple):
    """The stands under some places. Decide things per stand, then index with `of_place`."""

    centres: Places
    keys: Keys
    of_place: tuple[NDArray, NDArray]


def stands_at(noise: Noise, places: Places, spacing_m: float, raggedness: float | Field) -> Stands:
    """Voronoi cells of a jittered lattice. Edges are straight at raggedness 0 and winding at 1."""
    bend = 0.2 * raggedness
    x = places.x / spacing_m + bend * (noise / "bend x").smooth(places, spacing_m / 2, 3, 0.6)
    y = places.y / spacing_m + bend * (noise / "bend y").smooth(places, spacing_m / 2, 3, 0.6)
    col, row = np.floor(x).astype(np.int64), np.floor(y).astype(np.int64)
    cols, rows = np.arange(col.min() - 1, col.max() + 2), np.arange(row.min() - 1, row.max() + 2)[:, None]
    keys = keys_of(rows, cols)
    seed_x, seed_y = (0.1 + 0.8 * (noise / axis).uniform(keys).ravel() for axis in "xy")

    inner_x, inner_y = (x - col).astype(np.float32), (y - row).astype(np.float32)
    own = (row - rows[0]) * cols.size + col - cols[0]
    nearest, least = own, np.full(own.shape, np.inf, np.float32)
    for up, right in itertools.product((-1, 0, 1), repeat=2):
        other = own + (up * cols.size + right)
        distance = (seed_x[other] + right - inner_x) ** 2 + (seed_y[other] + up - inner_y) ** 2
        nearest, least = np.where(distance < least, other, nearest), np.minimum(distance, least)
    centres = Places((cols[None] + 0.5) * spacing_m, (rows + 0.5) * spacing_m)
    return Stands(centres, keys, np.divmod(nearest, cols.size))


def outline(noise: Noise, x: float, y: float, reach_m: float, dents: float, squareness: float = 2) -> shapely.Polygon:
    """An irregular polygon that reaches at most `reach_m` along either axis, less up to `dents` of that."""
    draws = noise.generator()
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    waves = np.arange(2, 24)[:, None]
    phases = draws.uniform(0, 2 * np.pi, waves.shape)
    wobble = (draws.normal(size=waves.shape) / waves**1.3 * np.sin(waves * angles + phases)).sum(axis=0)
    east, north = np.cos(angles), np.sin(angles)
    radius = reach_m * (1 - dents * (wobble - wobble.min()) / np.ptp(wobble))
    radius /= (abs(east) ** squareness + abs(north) ** squareness) ** (1 / squareness)
    return shapely.Polygon(np.column_stack([x + radius * east, y + radius * north]))
