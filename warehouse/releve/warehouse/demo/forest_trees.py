"""Where the simulated forest's trees stand, and the shape of their crowns. Cells are 1 m."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from releve.warehouse.demo.files import Canvas
from releve.warehouse.demo.forest_species import SPECIES
from releve.warehouse.demo.noise import Field, Keys, Noise, Places, keys_of
from releve.warehouse.demo.shapes import outline, stands_at
from releve.warehouse.grid import Window

SITE_M = 4  # each square of this side offers one place for a stem
STAND_M = 75
ADMIXTURE = 0.22
MAX_RADIUS_M = 6.6
CROWDING = 0.58  # stems keep this share of their two radii apart
ROUNDS = 3
# How far one site's influence on another tree's crown can travel.
INFLUENCE_M = round(2 * MAX_RADIUS_M * (CROWDING * (2 * ROUNDS - 1) + 1)) + SITE_M
RAYS = np.linspace(0, 2 * np.pi, 12, endpoint=False)  # from east to south, as columns and rows run


class Trees(NamedTuple):
    row: NDArray  # of the stem's cell
    col: NDArray
    key: Keys
    stand: Keys
    species: NDArray  # position in SPECIES
    height_m: Field
    reach_m: Field  # along each of the rays

    def where(self, chosen: NDArray | slice) -> "Trees":
        return Trees._make(values[chosen] for values in self)

    def within(self, window: Window) -> "Trees":
        row, col = self.row - window.row, self.col - window.col
        return self.where((row >= 0) & (row < window.height) & (col >= 0) & (col < window.width))

    def stems(self, canvas: Canvas) -> NDArray:
        return np.stack(canvas.grid.centres(self.row, self.col), axis=-1)

    def crowns(self, canvas: Canvas) -> NDArray:
        """Polygons that never overlap, cut at the canvas's edge."""
        rays = np.column_stack([np.cos(RAYS), -np.sin(RAYS)])
        crowns = shapely.polygons(self.stems(canvas)[:, None] + self.reach_m[..., None] * rays)
        at_edge = ~self.is_whole(canvas)
        crowns[at_edge] = shapely.intersection(crowns[at_edge], canvas.grid.box(canvas.window))
        return crowns

    def is_whole(self, canvas: Canvas) -> NDArray:
        first, last = np.minimum(self.row, self.col), np.maximum(self.row, self.col)
        return (first > MAX_RADIUS_M) & (last < canvas.size - 1 - MAX_RADIUS_M)


def road_distance_m(noise: Noise, x: NDArray, y: NDArray) -> NDArray:
    phase = (noise / "road").generator().uniform(0, 2 * np.pi)
    return abs(y - (0.3 * x - 60 + 45 * np.sin(x / 130 + phase) + 9 * np.sin(x / 47)))


def meadow(noise: Noise, canvas: Canvas) -> shapely.Polygon:
    reach = canvas.reach_m
    return outline(noise / "meadow", -0.45 * reach, 0.4 * reach, min(0.3 * reach, 250), dents=0.5, squareness=3)


def trees_in(noise: Noise, canvas: Canvas, window: Window) -> Trees:
    """The trees whose stems lie in a window, in an order that every window agrees on."""
    sites = _sites(noise, canvas, window.padded(INFLUENCE_M))
    trees = sites.where(_survivors(sites, (noise / "vigour").uniform(sites.key)))
    return trees._replace(reach_m=_reaches(noise, trees)).within(window)


def _sites(noise: Noise, canvas: Canvas, window: Window) -> Trees:
    """Every tree that could grow, with its free radius as its reach."""
    rows = np.arange(window.row // SITE_M, (window.row + window.height) // SITE_M + 1)[:, None]
    cols = np.arange(window.col // SITE_M, (window.col + window.width) // SITE_M + 1)[None]
    places = Places((cols * SITE_M).astype(float), (rows * -SITE_M).astype(float))
    # Unlike those of keys_of, these keys never coincide, so they also serve as the trees' numbers.
    keys = (rows * 2**16 + cols).astype(np.uint32)
    row, col = (
        first * SITE_M + ((noise / axis).uniform(keys) * SITE_M).astype(int)
        for axis, first in (("row", rows), ("col", cols))
    )
    stands = stands_at(noise / "stands", places, STAND_M, raggedness=0.45)
    stand = stands.keys[stands.of_place]

    _, _, _, shares, radii, heights = (np.array(values) for values in zip(*SPECIES.values(), strict=True))
    is_admixed = (noise / "admixed").uniform(keys) < 2 * ADMIXTURE * (noise / "mixture").uniform(stand)
    draw = np.where(is_admixed, (noise / "species").uniform(keys), (noise / "leading species").uniform(stand))
    species = np.searchsorted(np.cumsum(shares)[:-1], draw)
    age, luck = (noise / "age").bell(stand), (noise / "luck").bell(keys)
    radius = np.minimum(radii[species] * (1 + 0.06 * age + 0.09 * luck), MAX_RADIUS_M)
    height = heights[species] * (1 + 0.1 * age + 0.045 * luck)

    x, y = col + 0.5 - canvas.reach_m, canvas.reach_m - row - 0.5
    is_open = (noise / "gaps").smooth(places, 22, 2) > 2.1
    is_open |= (road_distance_m(noise, x, y) < 7.5) | shapely.contains_xy(meadow(noise, canvas), x, y)
    return Trees(row, col, keys, stand, species, height.astype(np.float32), radius.astype(np.float32)).where(~is_open)


def _pairs(trees: Trees, closeness: float) -> tuple[NDArray, NDArray]:
    """The pairs, both ways round, that are nearer than this share of their two radii."""
    stems = KDTree(np.column_stack([trees.row, trees.col]), balanced_tree=False)
    one, other = stems.query_pairs(2 * MAX_RADIUS_M * closeness, output_type="ndarray").T
    squared = (trees.row[one] - trees.row[other]) ** 2 + (trees.col[one] - trees.col[other]) ** 2
    is_near = squared < (closeness * (trees.reach_m[one] + trees.reach_m[other])) ** 2
    one, other = one[is_near], other[is_near]
    return np.concatenate([one, other]), np.concatenate([other, one])


def _survivors(sites: Trees, vigour: Field) -> NDArray:
    """In each round, a site that is more vigorous than all its remaining rivals takes their room."""
    one, other = _pairs(sites, CROWDING)
    is_weaker = vigour[one] <= vigour[other]
    has_grown, is_free = np.zeros(len(vigour), bool), np.ones(len(vigour), bool)
    for _ in range(ROUNDS):
        wins = is_free.copy()
        wins[one[is_weaker & is_free[other]]] = False
        has_grown |= wins
        is_free[one[wins[other]]] = False
    return has_grown


def _reaches(noise: Noise, trees: Trees) -> Field:
    """Each crown is lobed, and stops at a line that divides the way to each neighbour by their radii."""
    one, other = _pairs(trees, 1)
    south, east = trees.row[other] - trees.row[one], trees.col[other] - trees.col[one]
    line = (south**2 + east**2) * trees.reach_m[one] / (trees.reach_m[one] + trees.reach_m[other]) * 0.99
    reaches = []
    for ray, angle in enumerate(RAYS):
        reach = trees.reach_m * (1 - 0.24 * (noise / "lobes").uniform(keys_of(trees.key, ray)))
        towards = np.maximum(east * np.cos(angle) + south * np.sin(angle), 1e-6)
        np.minimum.at(reach, one, (line / towards).astype(np.float32))
        reaches.append(reach)
    return np.column_stack(reaches)
