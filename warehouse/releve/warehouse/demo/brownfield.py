"""A simulated brownfield under two hyperspectral cameras and a satellite series, with sample units and its truth."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.brownfield_land import (
    KINDS,
    LOT_M,
    TARGETS,
    Ground,
    Patch,
    lay_out,
    sites_of,
    target_reflectance,
)
from releve.warehouse.demo.brownfield_plants import PLANTS, RARE
from releve.warehouse.demo.files import ZSTD, Canvas, Rasters, cell_keys, require_size, write_shapes, write_table
from releve.warehouse.demo.noise import Field, Keys, Noise
from releve.warehouse.demo.spectra import blurred, coarsened, optical_depth
from releve.warehouse.grid import Window

CRS = "EPSG:32630"
CENTRE = (700_000, 4_810_000)
SIZE, MIN_SIZE = 240, 160
BLOCK = 240
FLIGHT = date(2017, 7, 5)
SERIES = [date(2017, month, day) for month, day in enumerate((18, 17, 16, 8, 10, 17, 5, 14, 20, 13, 12, 7), 1)]
LEGEND = {name: {"colour": plant.colour} for name, plant in PLANTS.items() if name != RARE}
VNIR_NM, SWIR_NM = np.linspace(402, 998, 64).round(1), np.linspace(972, 2476, 48).round(1)
SERIES_NM = {"blue": 492.4, "green": 559.8, "red": 664.6, "nir": 832.8}
_SWIR_M, _SERIES_M = 2.5, 10
_UNITS_A_CLASS = {True: 8, False: 6}  # large and small ones, at the default size
# Where water vapour absorbs: centre and width in nanometres, and optical depth.
_VAPOUR = ((940, 20, 0.7), (1130, 25, 0.8), (1390, 38, 7), (1875, 50, 8), (2560, 80, 5))


def write_brownfield(folder: Path, size: int = SIZE, seed: int = 0, block: int = BLOCK) -> None:
    """`size` counts 1 m cells a side, and is rounded down to twenties. `block`, in tens, changes no value."""
    require_size(size, MIN_SIZE)
    noise = Noise(seed) / "brownfield"
    canvas = Canvas.around(CRS, *CENTRE, 1, size - size % LOT_M)
    patches, sites = lay_out(noise, canvas), sites_of(canvas)
    counts = np.zeros((len(sites), len(KINDS)), int)
    with (
        Rasters(folder, canvas, ZSTD) as fine,
        Rasters(folder, canvas.with_cells(_SWIR_M), ZSTD) as medium,
        Rasters(folder, canvas.with_cells(_SERIES_M)) as coarse,
    ):
        for window in canvas.blocks(block):
            seen = window.padded(_SERIES_M)
            ground, inner = Ground(noise, canvas, patches, seen), (..., *window.slices_in(seen))
            day = FLIGHT.timetuple().tm_yday
            vnir = ground.reflectance(day, VNIR_NM)[inner]
            swir = coarsened(ground.reflectance(day, SWIR_NM)[inner].repeat(2, 1).repeat(2, 2), 5)
            for files, name, bands, centres, own in (
                (fine, "vnir", vnir, VNIR_NM, window),
                (medium, "swir", swir, SWIR_NM, _in_cells_of(window, _SWIR_M)),
            ):
                numbers = _radiance(noise / name, bands, centres, cell_keys(own))
                files.write(f"imagery/hyperspectral/{name}_{FLIGHT}.tif", own, numbers)
            own = _in_cells_of(window, _SERIES_M)
            for when, numbers in _series(noise / "series", ground, cell_keys(own)):
                coarse.write(f"imagery/series/series_{when}.tif", own, numbers, scales=[0.0001] * len(numbers))
            kinds = ground.kinds[inner]
            fine.write("truth/classes.tif", window, {"class": kinds.astype(np.uint8) + 1}, nodata=0)
            np.add.at(counts, (canvas.numbered(list(sites.values()), window) - 1, kinds), 1)
    areas = [
        {"zone": site, "code": code, "class": kind, "area_m2": count}
        for site, own_counts in zip(sites, counts, strict=True)
        for code, (kind, count) in enumerate(zip(KINDS, own_counts, strict=True), 1)
    ]
    write_table(folder / "truth/areas.csv", areas)
    write_shapes(folder / "sites.gpkg", list(sites.values()), CRS, {"name": list(sites)})
    _write_targets(folder, patches)
    _write_units(folder / "sample_units.gpkg", noise, canvas, patches)


def input_settings(inputs: str) -> dict[str, Any]:
    """The sections of study.toml that name these files. The last four sensors are those of the paper's Table 5."""
    line = {"targets": f"{inputs}/targets.gpkg", "reflectance": f"{inputs}/target_reflectance.csv"}
    prepare = {"drop_water_bands": True, "empirical_line": line, "smooth": {"window": 5, "order": 2}}
    derived, vnir = {"from_sensor": "hyperspectral"}, {"range_nm": [400, 1000]}
    return {
        "sensors": {
            "hyperspectral": {"files": f"{inputs}/imagery/hyperspectral", "prepare": prepare},
            "sentinel2": {"files": f"{inputs}/imagery/series", "wavelengths": list(SERIES_NM.values())},
            "vnir_10m": derived | vnir | {"cell_size_m": 10},
            "vnir_swir_10m": derived | {"cell_size_m": 10},
            "vnir_1m": derived | vnir,
            "four_bands_1m": derived | {"response": "sentinel2", "bands": list(SERIES_NM)},
        },
        "labels": {"path": f"{inputs}/sample_units.gpkg", "class_column": "class"},
        "legend": LEGEND,
        "zones": {"sites": {"path": f"{inputs}/sites.gpkg", "name_column": "name"}},
    }


def study_settings(inputs: str, experiment: dict[str, Any]) -> dict[str, Any]:
    """The variants are the paper's Table 8: the same learner on reflectance alone, by sensor."""
    plain = experiment["variants"]["reflectance"]
    series = plain | {"sensors": "sentinel2", "features": plain["features"] | {"dates": "all"}}
    del experiment["features"]["dates"]
    experiment["summary"]["diversity"] = {"leave_out": ["Crops"]}
    experiment["variants"] |= {
        name: plain | {"sensors": name} for name in ("vnir_1m", "four_bands_1m", "vnir_swir_10m", "vnir_10m")
    }
    experiment["variants"] |= {"series": series}
    return input_settings(inputs) | {"experiments": {"main": {"sensors": "hyperspectral", **experiment}}}


def _in_cells_of(window: Window, cell_m: float) -> Window:
    return Window(*(round(metres / cell_m) for metres in window))


def _radiance(noise: Noise, reflectance: Field, centres_nm: NDArray, cells: Keys) -> dict[str, NDArray]:
    """Raw numbers. Their noise is the same in all bands, so it drowns those that little sunlight reaches."""
    sunlight = np.interp(centres_nm, (400, 480, 700, 1000, 1600, 2500), (14_000, 22_000, 17_000, 9_000, 5_000, 2_500))
    depth = optical_depth(_VAPOUR, centres_nm)
    haze = 0.07 * (centres_nm / 400) ** -3.5
    numbers = {}
    for centre, band, light, scattered in zip(centres_nm, reflectance, sunlight * np.exp(-depth), haze, strict=True):
        signal = 200 + float(light) * (float(scattered) + band) + 14 * (noise / centre).bell(cells)
        numbers[f"{centre} nm"] = signal.round().astype(np.uint16)
    return numbers


def _series(noise: Noise, ground: Ground, cells: Keys) -> Iterator[tuple[date, dict[str, NDArray]]]:
    """Surface reflectance x 10000. `ground` has a margin of one coarse cell, for the blur."""
    for when in SERIES:
        lit = ground.reflectance(when.timetuple().tm_yday, np.array(list(SERIES_NM.values())))
        bands = zip(SERIES_NM, blurred(coarsened(lit, _SERIES_M), spill=0.1), strict=True)
        yield (
            when,
            {name: (10_000 * band + 35 * (noise / when / name).bell(cells)).astype(np.int16) for name, band in bands},
        )


def _write_targets(folder: Path, patches: list[Patch]) -> None:
    middles = {patch.kind: patch.shape.buffer(-2.5) for patch in patches if patch.kind in TARGETS}
    write_shapes(folder / "targets.gpkg", list(middles.values()), CRS, {"target": list(middles)})
    rows = [
        {"wavelength_nm": at, **{name: round(float(target_reflectance(name, at)), 4) for name in TARGETS}}
        for at in range(400, 2501, 50)
    ]
    write_table(folder / "target_reflectance.csv", rows)


def _write_units(path: Path, noise: Noise, canvas: Canvas, patches: list[Patch]) -> None:
    """Each is the visible part of a patch, less its edge."""
    order = (noise / "units").generator().permutation(len(patches)).tolist()
    tree, effort = shapely.STRtree([patch.shape for patch in patches]), np.clip(canvas.size / SIZE, 1, 3)
    units, classes = [], []
    for name in LEGEND:
        for is_large, count in _UNITS_A_CLASS.items():
            own = [at for at in order if (patches[at].kind, patches[at].is_large) == (name, is_large)]
            for at in own[: round(count * effort)]:
                above = [patches[other].shape for other in tree.query(patches[at].shape) if other > at]
                units.append((patches[at].shape - shapely.union_all([shapely.Polygon(), *above])).buffer(-0.8))
                classes.append(name)
    write_shapes(path, shapely.simplify(units, 0.1), CRS, {"class": classes})
