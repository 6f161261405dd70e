"""A simulated valley, seen by two sensors in three years, with survey plots and its true change."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, Rasters, Truth, cell_keys, require_size, write_shapes
from releve.warehouse.demo.noise import Field, Noise
from releve.warehouse.demo.shapes import outline
from releve.warehouse.demo.sky import Sky
from releve.warehouse.demo.spectra import Cover, blurred, coarsened, reflectance
from releve.warehouse.demo.valley_land import LEGEND, TRUE_CLASSES, YEARS, land_at, terrain_at
from releve.warehouse.demo.valley_survey import Survey
from releve.warehouse.grid import Window

CRS = "EPSG:32633"
# 180 km from the zone's meridian, where areas on the UTM grid are true ground areas.
CENTRE = (320_000, 5_440_000)
SIZE, MIN_SIZE = 400, 96
FINE_M, COARSE_M = 10, 30
RATIO = COARSE_M // FINE_M
BLOCK = 384  # whole tiles of both sensors, and whole survey plots
BANDS_NM = {"blue": 490, "green": 560, "red": 665, "nir": 842, "swir1": 1610}
DATE_RANGES = ((100, 120), (128, 149), (156, 178), (186, 209), (218, 246), (254, 285))  # days of the year
SPRING_DELAY_DAYS = dict(zip(YEARS, (0, 7, -4), strict=True))
FINE_NODATA, COARSE_NODATA = -9999, 65535
CUT_BY_SWATH = (2021, 2)  # the year, and which of its dates
_SEASONS = {"spring": ["04-01", "05-31"], "summer": ["06-01", "07-31"], "autumn": ["08-01", "10-31"]}


def write_valley(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """`size` counts 10 m pixels a side. `block`, a multiple of 12, changes no value."""
    require_size(size, MIN_SIZE)
    noise = Noise(seed) / "valley"
    fine = Canvas.around(CRS, *CENTRE, FINE_M, size)
    coarse = fine.with_cells(COARSE_M)
    boundary = fine.placed(outline(noise / "boundary", 0, 0, 0.98 * fine.reach_m, dents=0.16, squareness=4))
    truth = Truth(fine, boundary, TRUE_CLASSES)
    survey = Survey(noise / "survey", fine, boundary, plots_per_class=min(max(size // 10, 6), 400))

    for year in YEARS:
        with Rasters(folder, fine) as fine_files, Rasters(folder, coarse) as coarse_files:
            for coarse_window in coarse.blocks(block // RATIO):
                window = Window(*(cells * RATIO for cells in coarse_window))
                codes, traits, elevation_m = _ground(noise, fine, window, year)
                truth.add(fine_files, year, window, codes[YEARS.index(year)])
                _write_fine(fine_files, noise / "fine", fine, window, year, traits)
                _write_coarse(coarse_files, noise / "coarse", coarse, coarse_window, year, coarsened(traits, RATIO))
                if year == YEARS[0]:
                    survey.consider(window, np.where(codes > len(LEGEND), 0, codes))
                    coarse_files.write("elevation.tif", coarse_window, {"elevation": coarsened(elevation_m, RATIO)})

    truth.write_areas(folder)
    survey.write(folder / "labels.gpkg", YEARS, list(LEGEND))
    write_shapes(folder / "boundary.gpkg", [boundary], CRS, {"name": ["Simulated valley"]})
    _write_zones(folder / "zones.gpkg", noise, fine, boundary)


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    features = {"indices": ["NDVI", "NDMI"], "windows": _SEASONS, "layers": ["elevation", "elevation_slope"]}
    texture = experiment["features"]["texture"] | {"of": ["nir", "red"]}
    experiment |= {"features": features | {"texture": texture}, "sampling": {"max_per_group": 6}}
    return {
        "area": {"path": f"{inputs}/boundary.gpkg"},
        "sensors": {
            name: {"files": f"{inputs}/imagery/{name}", "quality": {"band": "cloud"}} for name in ("fine", "coarse")
        },
        "labels": {
            "path": f"{inputs}/labels.gpkg",
            "class_column": "class",
            "year_column": "year",
            "group_column": "plot",
        },
        "legend": {name: {"colour": colour} for name, colour in LEGEND.items()},
        "layers": {"elevation": {"path": f"{inputs}/elevation.tif", "kind": "elevation"}},
        "zones": {"districts": {"path": f"{inputs}/zones.gpkg", "name_column": "name"}},
        "experiments": {
            "main": {"sensors": "fine", **experiment},
            "coarse": {"sensors": "coarse", "features": features, "learners": {"lightgbm": {}}},
        },
    }


def _ground(noise: Noise, canvas: Canvas, window: Window, year: int) -> tuple[NDArray, Field, Field]:
    """Class codes of all years, this year's traits under the sun, and elevation."""
    places = canvas.places(window.padded(1))
    terrain = terrain_at(noise, places)
    codes, traits = land_at(noise, places, terrain, year)
    southward, eastward = np.array(np.gradient(terrain.elevation_m, FINE_M))
    height_m = terrain.elevation_m[1:-1, 1:-1]

    traits = blurred(traits, spill=0.14)
    trait = dict(zip(Cover._fields, traits, strict=True))
    trait["brightness"] *= 1 - (0.4 * southward + 0.25 * eastward)[1:-1, 1:-1]
    trait["leaf_out"] += SPRING_DELAY_DAYS[year] + 0.03 * (height_m - 500)
    return codes[:, 1:-1, 1:-1], traits, height_m


def _scenes(
    noise: Noise, canvas: Canvas, window: Window, year: int, traits: Field
) -> Iterator[tuple[datetime.date, dict[str, NDArray]]]:
    """Each date of a sensor's year, with reflectance x 10,000 and the cloud mask."""
    draws = (noise / year).generator()
    places, cells, wavelengths = canvas.places(window), cell_keys(window), list(BANDS_NM.values())
    # Each season has one nearly clear date, so that little ground goes unseen.
    covers = np.concatenate([draws.permutation([0.002, draws.uniform(0.03, 0.2)]) for _ in range(3)])
    for (first, last), cover in zip(DATE_RANGES, covers.tolist(), strict=True):
        day = int(draws.integers(first, last))
        sky = Sky(noise / year / day, cover, cloud_size_m=330, sensor_noise=0.03)
        view = sky.view(reflectance(traits, day, wavelengths), wavelengths, places, cells)
        bands = dict(zip(BANDS_NM, np.maximum(view.bands * 10_000, 1), strict=True))
        date = datetime.date(year, 1, 1) + datetime.timedelta(day - 1)
        yield date, bands | {"cloud": view.is_flagged}


def _write_fine(files: Rasters, noise: Noise, canvas: Canvas, window: Window, year: int, traits: Field) -> None:
    x, y = canvas.places(window)
    for index, (date, bands) in enumerate(_scenes(noise, canvas, window, year, traits)):
        stored = {name: values.astype(np.int16) for name, values in bands.items()}
        if (year, index) == CUT_BY_SWATH:
            for values in stored.values():
                values[x - 0.22 * y > 0.5 * canvas.reach_m] = FINE_NODATA
        files.write(f"imagery/fine/fine_{date}.tif", window, stored, FINE_NODATA, [0.0001] * len(BANDS_NM) + [1])


def _write_coarse(files: Rasters, noise: Noise, canvas: Canvas, window: Window, year: int, traits: Field) -> None:
    for date, bands in _scenes(noise, canvas, window, year, traits):
        for name, values in bands.items():
            path = f"imagery/coarse/coarse_{date:%Y%m%d}_{name}.tif"
            scale = 0.0001 if name in BANDS_NM else 1
            files.write(path, window, {name: values.astype(np.uint16)}, COARSE_NODATA, [scale])


def _write_zones(path: Path, noise: Noise, canvas: Canvas, boundary: shapely.Polygon) -> None:
    """Two districts that share the valley, and a reserve that overlaps both."""
    reach = canvas.reach_m
    west = canvas.placed(shapely.Polygon(reach * np.array([(-1, -1), (-0.2, -1), (0.05, 0), (0.1, 1), (-1, 1)])))
    reserve = canvas.placed(outline(noise / "reserve", 0, 0.1 * reach, 0.5 * reach, dents=0.35))
    zones = {"west": boundary & west, "east": boundary - west, "reserve": reserve}
    write_shapes(path, list(zones.values()), CRS, {"name": list(zones)})
