"""Fieldwork on the simulated steppe: plots with their relevés, single points and a transect."""

from pathlib import Path

import numpy as np
import rasterio.features
import shapely
import shapely.geometry
import shapely.ops
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, write_shapes, write_table
from releve.warehouse.demo.noise import Noise
from releve.warehouse.demo.steppe_image import is_missed
from releve.warehouse.demo.steppe_land import FALLOW, FALLOW_LAND, FOREST, SHRUBS, STEPPE, YOUNG_I, YOUNG_II, land_at

SURVEY: dict = {
    "scale": "braun_blanquet",
    "invasive": ["Asclepias syriaca"],
    "target": {
        "name": "European ground squirrel",
        "food": ["Achillea", "Medicago", "Potentilla", "Thymus", "Trifolium"],
        "avoids": ["Asclepias syriaca", "Crataegus monogyna", "Rosa canina", "Rubus"],
        "min_food_cover": 5,
        "max_avoided_cover": 20,
    },
    "phases": [
        {"name": FALLOW_LAND},
        {"name": YOUNG_I, "indicators": ["Festuca rupicola"], "min_cover": 25},
        {"name": YOUNG_II, "indicators": ["Stipa pennata"], "min_cover": 10},
    ],
}
N_PLOTS = {YOUNG_I: 11, YOUNG_II: 6, FALLOW_LAND: 7}
N_SHRUB_POINTS, N_FALLOW_POINTS = 40, 30
TRANSECT_M, LONGEST_LEG_M = 40, 14
VISITS = ("2021-04-20", "2021-05-25", "2021-07-06", "2021-09-14")
# The codes that a species may get in each phase of N_PLOTS, from least to most; a dot is absence. No indicator gets
# code 2, whose midpoint differs most between authors.
COVERS = {
    "Festuca rupicola": ("3445", "33", "..r+1"),
    "Stipa pennata": ("....r+", "334", "."),
    "Achillea millefolium": ("+122", "+12", "..r+"),
    "Medicago sativa": (".+12", ".+1", "..+1"),
    "Potentilla arenaria": (".r+1", "+12", "."),
    "Thymus pannonicus": (".+12", "+12", "."),
    "Trifolium campestre": (".r+1", ".r+", "..r+"),
    "Asclepias syriaca": ("...r+1", "....r", "334"),
    "Crataegus monogyna": ("....r+", "...r+", "...r"),
    "Rosa canina": (".....r", "....r+", "."),
    "Rubus caesius": (".....+", ".", "..+1"),
}
WALKED_M, STEP_M = 60, 0.1  # the side of the square that is surveyed, and how finely it is searched


def write_fieldwork(folder: Path, noise: Noise, image: Canvas) -> None:
    crs = image.grid.crs
    site = Canvas.around(crs, *image.centre, STEP_M, int(min(2 * image.reach_m, WALKED_M) / STEP_M))
    places, draws = site.places(site.window), (noise / "fieldwork").generator()
    land = land_at(noise, places)
    codes = np.where(is_missed(image, places), 0, land.codes)
    steppe, fallow = (_ground(site, codes == code).buffer(-0.8) for code in (STEPPE, FALLOW))
    bushes = _ground(site, (codes == SHRUBS) & (land.bushes.dome > 0.4)).buffer(-STEP_M)

    # Feather grass spreads from the south-west, as at the paper's site.
    on_steppe = _spread(draws, steppe, N_PLOTS[YOUNG_I] + N_PLOTS[YOUNG_II])
    on_steppe = on_steppe[np.argsort(-shapely.get_coordinates(on_steppe).sum(axis=1))]
    on_fallow, fallow_points = np.split(
        _spread(draws, fallow, N_PLOTS[FALLOW_LAND] + N_FALLOW_POINTS), [N_PLOTS[FALLOW_LAND]]
    )
    phases = np.repeat(list(N_PLOTS), list(N_PLOTS.values())).tolist()
    plots = {f"P{number:02}": phase for number, phase in enumerate(phases, 1)}
    write_shapes(folder / "plots.gpkg", [*on_steppe, *on_fallow], crs, {"plot": list(plots)})
    write_table(folder / "truth/phases.csv", [{"plot": plot, "phase": phase} for plot, phase in plots.items()])
    write_table(folder / "releves.csv", [row for plot in plots.items() for row in _releves(draws, *plot)])

    points = [*_spread(draws, bushes, N_SHRUB_POINTS), *fallow_points]
    classes = ["shrubs"] * N_SHRUB_POINTS + ["fallow"] * N_FALLOW_POINTS
    write_shapes(folder / "points.gpkg", points, crs, {"class": classes})
    legs = _transect(_ground(site, codes == FOREST))
    write_shapes(folder / "transect.gpkg", legs, crs, {"class": ["forest-steppe"] * len(legs)})


def _ground(site: Canvas, is_inside: NDArray) -> shapely.Geometry:
    pieces = rasterio.features.shapes(is_inside.astype(np.uint8), is_inside, transform=site.grid.transform(site.window))
    return shapely.MultiPolygon([shapely.geometry.shape(piece) for piece, _ in pieces]).simplify(STEP_M / 2)


def _spread(draws: np.random.Generator, ground: shapely.Geometry, count: int) -> NDArray:
    """Points on the ground, each the farthest from the earlier ones among a few drawn at random."""
    xy = draws.uniform(ground.bounds[:2], ground.bounds[2:], (50_000, 2))
    xy = xy[shapely.contains_xy(ground, *xy.T)]
    chosen = [xy[0]]
    while len(chosen) < count:
        offered = draws.choice(xy, 12)
        chosen.append(offered[np.linalg.norm(offered[:, None] - chosen, axis=2).min(axis=1).argmax()])
    return np.asarray(shapely.points(chosen))


def _transect(forest: shapely.Geometry) -> list[shapely.Geometry]:
    """A walk round the inside of each of the largest woods, until the whole is long enough."""
    legs, left_m = [], float(TRANSECT_M)
    for wood in sorted(shapely.get_parts(forest.buffer(-0.9)), key=shapely.area, reverse=True):
        path = shapely.LineString(wood.exterior).simplify(0.3)
        while left_m > 1 and path.length > 4:
            length_m = min(left_m, LONGEST_LEG_M, path.length - 1)
            legs.append(shapely.ops.substring(path, 0, length_m))
            path, left_m = shapely.ops.substring(path, length_m + 1, path.length), left_m - length_m
    return legs


def _releves(draws: np.random.Generator, plot: str, phase: str) -> list[dict[str, str]]:
    """Each species keeps to its usual cover in the plot, give or take a step between visits."""
    ranges = {species: codes[list(N_PLOTS).index(phase)] for species, codes in COVERS.items()}
    usual = {species: draws.integers(len(codes)) for species, codes in ranges.items()}
    return [
        {"plot": plot, "date": date, "species": species, "cover": cover}
        for date in VISITS
        for species, codes in ranges.items()
        if (cover := codes[np.clip(usual[species] + draws.integers(-1, 2), 0, len(codes) - 1)]) != "."
    ]
