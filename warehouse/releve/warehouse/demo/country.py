"""A simulated country as MODIS, CORINE and the Natura 2000 database would show it, with its true change."""

import math
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio.vrt import WarpedVRT

from releve.warehouse.demo.country_habitats import CLASSES
from releve.warehouse.demo.country_land import CORINE_VALUES, DIEBACK, DIEBACK_CLASS, LAKE, SEA, land_at
from releve.warehouse.demo.country_sites import EEA_CRS, lay_out_sites, write_sites
from releve.warehouse.demo.files import ZSTD, Canvas, Rasters, Truth, cell_keys, require_size, write_shapes
from releve.warehouse.demo.noise import Field, Noise, ramp
from releve.warehouse.demo.shapes import outline
from releve.warehouse.demo.sky import Sky, View
from releve.warehouse.demo.spectra import blurred, reflectance
from releve.warehouse.grid import Grid, Window
from releve.warehouse.scaffold.init import annex1_legend

EARTH_RADIUS_M = 6371007.181
CRS = f"+proj=sinu +lon_0=0 +x_0=0 +y_0=0 +R={EARTH_RADIUS_M} +units=m +no_defs"
CELL_M = 2 * math.pi * EARTH_RADIUS_M / 86400
CENTRE = (1440 * CELL_M, 12720 * CELL_M)  # 10° E, 53° N: sizes up to 1,440 stay inside tile h18v03
SIZE, MIN_SIZE = 300, 200
BLOCK = 384

SPRING_DELAY_DAYS = {2010: 3, 2013: 5, 2014: -4, 2016: 0, 2019: -2}
YEARS = tuple(SPRING_DELAY_DAYS)
CLEAREST_DAYS = (105, 113, 153, 177, 185, 201, 233, 241, 249)
CLOUDY_DAYS = (129, 217, 257)
NEVER_CLEAR_YEAR = 2010
WAVELENGTHS_NM = (645, 858, 469, 555, 1240, 1640, 2130)  # bands 1 to 7
FILL, STATE_FILL = -28672, 65535
CORINE_M, CORINE_NODATA = 100, 48
TRUTH_CLASSES = [*CLASSES, DIEBACK_CLASS]  # by code, from 1


def write_country(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """Write the country's files. `size` counts MODIS pixels a side; `block` changes no value."""
    require_size(size, MIN_SIZE)
    noise = Noise(seed) / "country"
    canvas = Canvas.around(CRS, *CENTRE, CELL_M, size)
    reach = canvas.reach_m
    country = canvas.placed(outline(noise / "country", 0, 0, 0.98 * reach, dents=0.2, squareness=3))
    # The zone takes in the neighbours' ground too, all but the south-east corner.
    corner = outline(noise / "region", reach, -reach, 0.62 * reach, dents=0.15, squareness=1.3)
    region = canvas.grid.box(canvas.window) - canvas.placed(corner)
    sites = lay_out_sites(noise, canvas, region)
    site_shapes = [site.shape for site in sites]
    site_kinds = np.array([site.plan.kind for site in sites])
    truth = Truth(canvas, country, TRUTH_CLASSES)

    with tempfile.TemporaryDirectory() as scratch:
        for year in YEARS:
            with Rasters(folder, canvas, ZSTD) as files, Rasters(Path(scratch), canvas) as scratch_files:
                for window in canvas.blocks(block):
                    padded = window.padded(1)
                    numbers = canvas.numbered(site_shapes, padded)
                    kinds, traits = land_at(noise, canvas.places(padded), reach, year, numbers, site_kinds)
                    kinds = kinds[1:-1, 1:-1]
                    truth.add(files, year, window, np.where(kinds <= DIEBACK, kinds + 1, 0))
                    _write_composites(files, noise, canvas, window, year, blurred(traits, spill=0.1), kinds)
                    if year == YEARS[0]:
                        scratch_files.write("cover.tif", window, {"cover": CORINE_VALUES[kinds]}, CORINE_NODATA)
        _write_corine(Path(scratch) / "cover.tif", folder, canvas)

    truth.write_areas(folder)
    write_sites(folder / "natura2000", sites, CRS)
    for name, shape in {"country": country, "region": region}.items():
        edges = shapely.segmentize(shape, 2 * CELL_M)
        write_shapes(folder / f"{name}.gpkg", [edges], CRS, {"name": [f"Simulated {name}"]}, to_crs=EEA_CRS)


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    tables = {
        "habitats": f"{inputs}/natura2000/HABITATS.csv",
        "site_table": f"{inputs}/natura2000/NATURA2000SITES.csv",
    }
    return {
        "area": {"path": f"{inputs}/country.gpkg"},
        "sensors": {"modis": {"files": f"{inputs}/imagery"}},
        "labels": {
            "path": f"{inputs}/natura2000/sites.gpkg",
            "year": list(YEARS),
            "sites": tables | {"region": f"{inputs}/region.gpkg"},
        },
        "legend": annex1_legend(),
        "layers": {"corine": {"path": f"{inputs}/corine.tif", "kind": "classes"}},
        "experiments": {
            "main": {
                "sensors": "modis",
                "train_years": [2013, 2014, 2016],
                "map_years": [2010, 2019],
                "masks": {"built_farmed_or_water": "corine <= 17 or corine between 19 and 22 or corine >= 38"},
                **experiment,
            }
        },
    }


def _write_composites(
    files: Rasters, noise: Noise, canvas: Canvas, window: Window, year: int, traits: Field, kinds: NDArray
) -> None:
    places, cells = canvas.places(window), cell_keys(window)
    from_fog_m = places.distance_to(-0.3 * canvas.reach_m, -0.3 * canvas.reach_m)
    fog = ramp(from_fog_m + 450 * (noise / "fog").smooth(places, 1_200, 2), 2_800, 1_200)
    overcast = fog if year == NEVER_CLEAR_YEAR else 0
    surface = np.select([kinds == SEA, kinds == LAKE], [0, 5], 1)
    for day in CLEAREST_DAYS + CLOUDY_DAYS:
        weather = noise / year / day
        cover = weather.generator().uniform(*((0.25, 0.5) if day in CLOUDY_DAYS else (0.005, 0.08)))
        ground = reflectance(traits, day + 4 - SPRING_DELAY_DAYS[year], WAVELENGTHS_NM)
        sky = Sky(weather, cover, cloud_size_m=7_000, sensor_noise=0.035)
        view = sky.view(ground, WAVELENGTHS_NM, places, cells, overcast)
        stem = f"imagery/MOD09A1.A{year}{day:03}.h18v03.061_"
        for number, values in enumerate(np.clip(view.bands * 10_000, -100, 16_000).astype(np.int16), 1):
            files.write(f"{stem}sur_refl_b{number:02}.tif", window, {f"sur_refl_b{number:02}": values}, FILL)
        files.write(
            f"{stem}sur_refl_state_500m.tif",
            window,
            {"sur_refl_state_500m": _state(view, surface)},
            STATE_FILL,
        )


def _state(view: View, surface: NDArray) -> NDArray[np.uint16]:
    """Bits 0-1 cloudy (1) or mixed (2), 2 shadow, 3-5 the kind of surface, 6-7 low aerosol (1)."""
    return (view.is_cloud | view.is_cloud_edge << 1 | view.is_shadow << 2 | surface << 3 | 1 << 6).astype(np.uint16)


def _write_corine(source: Path, folder: Path, modis: Canvas) -> None:
    """Warped from the MODIS grid, so that it masks exactly the cells that have no true class."""
    grid = Grid(EEA_CRS, 0, 0, CORINE_M, CORINE_M)
    extent = grid.window_around(modis.grid.frame(modis.window).outline(EEA_CRS))
    x, y = grid.transform(extent) @ (extent.width // 2, extent.height // 2)
    canvas = Canvas.around(EEA_CRS, x, y, CORINE_M, max(extent.shape) + 2)
    with (
        Rasters(folder, canvas) as files,
        rasterio.open(source) as cover,
        WarpedVRT(cover, **asdict(canvas.grid.frame(canvas.window))) as warped,
    ):
        for window in canvas.blocks(BLOCK):
            values = warped.read(1, window=window.slices_in(canvas.window))
            files.write("corine.tif", window, {"land_cover": values}, CORINE_NODATA)
