"""Simulated files, named and encoded as their providers publish them, and ways to see what is found in them."""

import numpy as np
import rasterio
from affine import Affine

from releve.warehouse.imagery.describe import describe_imagery
from releve.warehouse.imagery.discovery import find_scenes
from releve.warehouse.imagery.reading import BandReader, flag_cells
from releve.warehouse.inputs import InputFiles
from releve.warehouse.sensor import Sensor
from releve.warehouse.settings.sensor import SensorSettings
from studies import CRS, TRANSFORM, save_raster

SIDE = 12
REFLECTANCE = {"blue": 0.03, "green": 0.06, "red": 0.04, "nir": 0.42, "swir1": 0.2}
SENTINEL2 = {"blue": "B02", "green": "B03", "red": "B04", "nir": "B08", "swir1": "B11"}


def flat(value, dtype="uint16", side=SIDE):
    return np.full((side, side), value, dtype)


def noise(count, dtype="int16", high=5000):
    return np.random.default_rng(count).uniform(high / 50, high, (count, SIDE, SIDE)).astype(dtype)


def first_row(codes, rest, dtype="uint16", side=SIDE):
    values = flat(rest, dtype, side)
    values[0, : len(codes)] = codes
    return values


def save(path, values=None, names=None, cell=10, east=0, tags=None, **profile):
    transform = TRANSFORM @ Affine.translation(east, 0) @ Affine.scale(cell / 10)
    save_raster(path, noise(2) if values is None else values, names, transform, **profile)
    if tags:
        with rasterio.open(path, "r+") as file:
            file.update_tags(**tags)


def save_as(driver, path, values, cell=10, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    transform = TRANSFORM @ Affine.scale(cell / 10)
    with rasterio.open(path, "w", driver, width, height, count, CRS, transform, values.dtype, **options) as file:
        file.write(values)


def sentinel2_safe(folder, day, baseline, added, stated=None):
    """`added` is in the numbers, and `stated` in the metadata file."""
    safe = folder / f"S2A_MSIL2A_{day}T100031_N{baseline}_R122_T33TWL_20231201T120000.SAFE"

    def put(code, cell, values):
        path = safe / "GRANULE" / f"L2A_T33TWL_A026000_{day}T100512" / "IMG_DATA" / f"R{cell}m"
        name = f"T33TWL_{day}T100031_{code}_{cell}m.jp2"
        save_as("JP2OpenJPEG", path / name, values, cell, quality=100, reversible=True)

    for name, code in SENTINEL2.items():
        for cell in {"nir": [10], "swir1": [20, 60]}.get(name, [10, 20]):
            put(code, cell, flat(round(REFLECTANCE[name] * 10_000) + added, side=SIDE * 10 // cell)[None])
    put("SCL", 20, first_row([9, 3], 4, "uint8", SIDE // 2)[None])
    put("TCI", 10, noise(3, "uint8", 255))
    put("AOT", 10, noise(1, "uint16"))
    if stated is not None:
        (safe / "MTD_MSIL2A.xml").write_text(f'<a><BOA_ADD_OFFSET band_id="0">{stated}</BOA_ADD_OFFSET></a>')
    return safe


def sentinel2_cogs(folder, day, added, reflectance=REFLECTANCE):
    scene = folder / f"S2B_33TWL_{day}_0_L2A"
    for name, value in reflectance.items():
        save(scene / f"{SENTINEL2[name]}.tif", flat(round(value * 10_000) + added), nodata=0)
    save(scene / "SCL.tif", first_row([9, 3], 4, "uint8", SIDE // 2), cell=20)
    return scene


def discover(root, files=".", **keys):
    return find_scenes("test", SensorSettings(files=files, **keys), InputFiles(root))


def described(root, *patterns, year=None, sensor=None):
    """What init writes for these files, and the scenes that this leads to, by sensor."""
    inputs = InputFiles(root)
    sensors, _ = describe_imagery([str(pattern) for pattern in patterns or ["."]], inputs, year, sensor)
    return {name: (settings, find_scenes(name, settings, inputs).scenes) for name, settings in sensors.items()}


def names(scene):
    return [band.name for band in scene.bands]


def days(scenes):
    return [str(scene.time.date()) if scene.time else scene.year for scene in scenes]


def read(root, scene):
    """Each band's physical values, and under "flag" each cell's reason for not being clear."""
    sensor = Sensor("test", SensorSettings(), [scene], [])
    reader = BandReader(root, sensor.grid)
    planes = reader.read(scene.bands, sensor.window_of(scene))
    reader.close()
    reasons = np.array(["", *(rule.reason for rule in scene.quality), *["nodata"] * (255 - len(scene.quality))])
    values = {band.name: plane.physical(band) for band, plane in zip(scene.bands, planes, strict=True)}
    return values | {"flag": reasons[flag_cells(scene, planes)]}
