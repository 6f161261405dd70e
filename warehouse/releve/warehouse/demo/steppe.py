"""A simulated sandy steppe under six flights of an RGB drone, with its fieldwork and its true classes."""

from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from releve.warehouse.demo.files import Canvas, Rasters, require_size, write_shapes, write_table
from releve.warehouse.demo.noise import Noise
from releve.warehouse.demo.steppe_image import FLIGHTS, MARGIN, NODATA, photographs
from releve.warehouse.demo.steppe_land import LEGEND, land_at
from releve.warehouse.demo.steppe_survey import SURVEY, write_fieldwork
from releve.warehouse.scaffold.windows import window_of_day

DATES = tuple(FLIGHTS)
CRS = "EPSG:32634"
CENTRE = (402_000, 5_110_000)
SIZE, MIN_SIZE = 1000, 600
PIXEL_M = 0.04
BLOCK = 512


def write_steppe(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """`size` counts 4 cm pixels a side. `block` changes no value."""
    require_size(size, MIN_SIZE)
    noise = Noise(seed) / "steppe"
    canvas = Canvas.around(CRS, *CENTRE, PIXEL_M, size)
    counts = np.zeros(len(LEGEND) + 1, np.int64)
    with Rasters(folder, canvas) as rasters:
        for window in canvas.blocks(block):
            seen = window.padded(MARGIN)
            land = land_at(noise, canvas.places(seen))
            codes = land.codes[window.slices_in(seen)]
            rasters.write("truth/classes.tif", window, {"class": codes}, nodata=0)
            counts += np.bincount(codes.ravel(), minlength=len(counts))
            for day, (red, green, blue) in photographs(noise / "image", canvas, window, land):
                rasters.write(f"imagery/ortho_{day}.tif", window, {"red": red, "green": green, "blue": blue}, NODATA)
    areas_m2 = (counts[1:] * PIXEL_M**2).round(4)
    rows = [{"class": name, "area_m2": area_m2} for name, area_m2 in zip(LEGEND, areas_m2, strict=True)]
    write_table(folder / "truth/areas.csv", rows)
    write_fieldwork(folder, noise, canvas)
    _write_zones(folder / "zones.gpkg", canvas)


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    days = map(date.fromisoformat, DATES)
    experiment["features"]["windows"] = dict(map(window_of_day, days))
    return {
        "sensors": {"drone": {"files": f"{inputs}/imagery"}},
        "labels": [
            {
                "path": f"{inputs}/plots.gpkg",
                "radius_m": 0.5,
                "survey": {"records": f"{inputs}/releves.csv", **SURVEY},
            },
            {"path": f"{inputs}/points.gpkg", "class_column": "class", "parts": 5},
            {"path": f"{inputs}/transect.gpkg", "class_column": "class", "spacing_m": 0.3},
        ],
        "legend": LEGEND,
        "zones": {"observation": {"path": f"{inputs}/zones.gpkg", "name_column": "name"}},
        "experiments": {"main": {"sensors": "drone", **experiment}},
    }


def _write_zones(path: Path, canvas: Canvas) -> None:
    """Three zones that meet near the centre and share the image."""
    fork, north, west, east = (0.1, -0.15), (-0.2, 2), (-2, -0.6), (2, -0.4)
    corners = [(fork, west, (-2, 2), north), (fork, north, (2, 2), east), (fork, east, (2, -2), (-2, -2), west)]
    whole = canvas.grid.box(canvas.window)
    zones = [whole & canvas.placed(shapely.Polygon(canvas.reach_m * np.array(own))) for own in corners]
    write_shapes(path, zones, CRS, {"name": ["Zone I", "Zone II", "Zone III"]})
