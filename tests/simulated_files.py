"""Reading back what a simulated scenario wrote."""

import hashlib

import geopandas
import numpy as np
import pandas as pd
import rasterio
import shapely


def band(path, index=1):
    with rasterio.open(path) as raster:
        return raster.read(index)


def contents(folder):
    """A digest of each file's values, which leaves out time stamps and the order of tiles."""
    digests = {}
    for path in folder.rglob("*.*"):
        if path.suffix == ".tif":
            values = band(path, None).tobytes()
        elif path.suffix == ".gpkg":
            values = geopandas.read_file(path).to_json().encode()
        else:
            values = path.read_bytes()
        digests[path.relative_to(folder).as_posix()] = hashlib.sha256(values).hexdigest()
    return digests


def cell_centres(path):
    with rasterio.open(path) as raster:
        rows, cols = np.indices(raster.shape) + 0.5
        return (*(raster.transform @ (cols, rows)), raster.crs)


def listed_areas(folder):
    table = pd.read_csv(folder / "truth/areas.csv", dtype={"class": str})
    return table.set_index(["year", "class"])["area_m2"]


def counted_areas(folder, boundary_file, classes, cell_m):
    areas = {}
    for path in (folder / "truth").glob("classes_*.tif"):
        x, y, crs = cell_centres(path)
        boundary = geopandas.read_file(folder / boundary_file).to_crs(crs).geometry[0]
        codes = band(path)[shapely.contains_xy(boundary, x, y)]
        for code, name in enumerate(classes, 1):
            areas[int(path.stem[-4:]), name] = np.sum(codes == code) * cell_m**2
    return areas
