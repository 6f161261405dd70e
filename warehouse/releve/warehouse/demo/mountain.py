"""A simulated mountain slope: a recent colour image with its laser scan, and an old film of a lower forest limit."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, Rasters, cell_keys, require_size, write_shapes, write_table
from releve.warehouse.demo.mountain_image import digital, film, sunlit
from releve.warehouse.demo.mountain_land import LIMITS_M, Slope
from releve.warehouse.demo.noise import Field, Noise
from releve.warehouse.grid import Window
from releve.warehouse.scaffold.suiting import suited_to_installation

CRS = "EPSG:32632"
# 180 km from the zone's meridian, where areas on the UTM grid are true ground areas.
LEFT, TOP = 320_000, 5_150_000
SIZE, MIN_SIZE = 1200, 400
OLD, RECENT = LIMITS_M
PATCH_M, FILM_M = 50, 2
BLOCK = 600  # whole patches
MARGIN = 20  # for shadows and blur, in whole pixels of the film
BUILDING_M = 8
LEGEND = {
    "dense forest": {"colour": "#1b7837", "parent": "vegetation"},
    "group of trees": {"colour": "#a6d96a", "parent": "vegetation"},
    "other": {"colour": "#e7d9b8"},
}


def input_settings(inputs: str) -> dict[str, Any]:
    """All of the study file but its experiment, for files in the folder `inputs`."""
    # Matching the histograms would give the old film as much dark ground as today, and hide half of the shift.
    prepare = {"grey": True, "radiometry": "stretch"}
    return {
        "sensors": {name: {"files": f"{inputs}/imagery/{name}", "prepare": prepare} for name in ("digital", "film")},
        "labels": {
            "path": f"{inputs}/surface.tif",
            "year": RECENT,
            "cover": {"terrain": f"{inputs}/terrain.tif", "buildings": f"{inputs}/buildings.gpkg"},
        },
        "legend": LEGEND,
        "layers": {"elevation": {"path": f"{inputs}/terrain.tif", "kind": "elevation"}},
        "zones": {"elevation": {"from_layer": "elevation", "step": 200}},
    }


def write_mountain(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """`size` counts 1 m pixels a side, and is cut to whole patches. `block`, a multiple of 50, changes no value."""
    require_size(size, MIN_SIZE)
    size -= size % PATCH_M
    canvas = Canvas.around(CRS, LEFT + size / 2, TOP - size / 2, 1, size)
    coarse = canvas.with_cells(FILM_M)
    slope = Slope(Noise(seed) / "mountain", canvas.reach_m)
    buildings = list(map(canvas.placed, slope.buildings()))
    patches = []
    with Rasters(folder, canvas) as files, Rasters(folder, coarse) as coarse_files:
        for window in canvas.blocks(block):
            padded = window.padded(MARGIN)
            inner, places = window.slices_in(padded), canvas.places(padded)
            is_built = canvas.numbered(buildings, padded) > 0
            terrain = slope.elevation_m(places)[inner].round(2)
            for year, eastward in ((OLD, -1), (RECENT, 1)):
                canopy, tones = slope.canopy(places, year)
                canopy = canopy.round(2)
                patches += _true_patches(canvas, window, year, canopy[inner], terrain)
                heights = np.where(is_built, BUILDING_M, canopy)
                heights = np.maximum(heights, slope.haystacks(places)) if year == OLD else heights
                colour = sunlit(slope, places, cell_keys(padded), heights, tones, is_built, eastward)
                if year == OLD:
                    _write_film(coarse_files, slope.noise / "film", coarse, window, colour)
                    continue
                bands = {name: values[inner] for name, values in digital(colour).items()}
                files.write(f"imagery/digital/digital_{RECENT}-08-09.tif", window, bands)
                files.write("surface.tif", window, {"surface": terrain + heights[inner]})
                files.write("terrain.tif", window, {"terrain": terrain})
    write_shapes(folder / "buildings.gpkg", buildings, CRS, {"use": ["barn"] * len(buildings)})
    write_table(folder / "truth/patches.csv", sorted(patches, key=lambda row: (row["year"], -row["y"], row["x"])))
    write_table(folder / "truth/limits.csv", [{"year": year, "limit_m": limit} for year, limit in LIMITS_M.items()])


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    main = {"sensors": ["digital", "film"], **suited_to_installation(experiment, [])}
    return input_settings(inputs) | {"experiments": {"main": main}}


def _write_film(files: Rasters, noise: Noise, canvas: Canvas, fine: Window, colour: Field) -> None:
    window = Window(*(cells // FILM_M for cells in fine))
    padded = window.padded(MARGIN // FILM_M)
    grey = film(noise, colour, canvas.places(padded), cell_keys(padded), FILM_M)
    files.write(f"imagery/film/film_{OLD}-08-21.tif", window, {"grey": grey[window.slices_in(padded)]})


def _true_patches(canvas: Canvas, window: Window, year: int, canopy: Field, terrain: Field) -> list[dict[str, Any]]:
    """The class goes by tall cover alone, so that patches which the rules leave undefined have one too."""

    def means(values: NDArray) -> NDArray:
        return values.reshape(len(values) // PATCH_M, PATCH_M, -1, PATCH_M).mean(axis=(1, 3), dtype=float).round(2)

    tall, mid, elevation_m = map(means, (100 * (canopy > 5), 100 * ((canopy >= 3) & (canopy <= 5)), terrain))
    classes = np.select([tall > 20, tall >= 2], list(LEGEND)[:2], "other")
    return [
        {
            "year": year,
            "x": canvas.grid.left + window.col + (col + 0.5) * PATCH_M,
            "y": canvas.grid.top - window.row - (row + 0.5) * PATCH_M,
            "class": classes[row, col],
            "tall": tall[row, col],
            "mid": mid[row, col],
            "elevation_m": elevation_m[row, col],
        }
        for row, col in np.ndindex(tall.shape)
    ]
