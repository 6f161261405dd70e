"""Where a table keeps its coordinates, and which coordinate system a file is in."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.ground import check_crs
from releve.warehouse.settings.labels import VectorSettings
from releve.warehouse.tabular import find_column, is_missing, match_column, parse_numbers, refuse_first

LONGITUDES = ("longitude", "lon", "long", "lng", "decimal_longitude", "longitude_dd", "lon_dd", "long_dd")
LATITUDES = ("latitude", "lat", "decimal_latitude", "latitude_dd", "lat_dd")
EASTINGS = ("x", "easting", "east", "point_x", "x_coord", "coord_x", "utm_x", "x_utm", "utm_e", "utm_easting")
NORTHINGS = ("y", "northing", "north", "point_y", "y_coord", "coord_y", "utm_y", "y_utm", "utm_n", "utm_northing")
WKT = re.compile(r"(MULTI)?(POINT|LINESTRING|POLYGON|GEOMETRYCOLLECTION)\s*Z?M?\s*\(", re.IGNORECASE)


def coordinate_columns(table: pd.DataFrame, settings: VectorSettings, section: str) -> dict[str, str]:
    """The settings `x_column` and `y_column`, or `wkt_column`: as given, else as the table shows them."""
    given = settings.model_dump(include={"x_column", "y_column", "wkt_column"}, exclude_none=True)
    if given:
        return {key: find_column(table.columns, name, settings.path) for key, name in given.items()}
    as_wkt = [name for name in table.columns if any(map(WKT.match, table[name].head(100)))]
    if len(as_wkt) > 1:
        raise StudyError(f"{settings.path} has shapes in {listing(as_wkt)}. Set wkt_column under {section}.")
    if as_wkt:
        return {"wkt_column": as_wkt[0]}
    pairs = [(LONGITUDES, LATITUDES), (EASTINGS, NORTHINGS)]
    crs = _given_crs(settings, section)
    for x_names, y_names in reversed(pairs) if crs and crs.is_projected else pairs:
        x, y = match_column(table.columns, *x_names), match_column(table.columns, *y_names)
        if x and y:
            return {"x_column": x, "y_column": y}
    raise StudyError(
        f"{settings.path} has no coordinate columns with a usual name. Its columns are "
        f"{listing(table.columns, 40)}. Call them longitude and latitude, or set x_column and y_column "
        f"under {section} in study.toml."
    )


def locate(table: pd.DataFrame, settings: VectorSettings, section: str) -> gpd.GeoDataFrame:
    """The table with its shapes. Columns named longitude and latitude are taken to be in WGS 84."""
    columns = coordinate_columns(table, settings, section)
    crs = None
    if wkt := columns.get("wkt_column"):
        texts = table.pop(wkt)
        geometry = shapely.from_wkt(texts.mask(is_missing(texts)).to_numpy(object, na_value=None), "fix")
        problem = "is not a shape in well-known text, such as POINT (15.2 46.1). Correct it or empty the cell."
        refuse_first(texts, ~is_missing(texts) & shapely.is_missing(geometry), settings.path, problem)
    else:
        x, y = columns["x_column"], columns["y_column"]
        if match_column([x], *LATITUDES) and match_column([y], *LONGITUDES):
            raise StudyError(f"x_column is the longitude and y_column the latitude. Swap them under {section}.")
        given = _given_crs(settings, section)
        is_lon_lat = match_column([x], *LONGITUDES) and match_column([y], *LATITUDES)
        crs = "EPSG:4326" if is_lon_lat else None
        in_degrees = given.is_geographic if given else is_lon_lat
        xs, ys = (parse_numbers(table[name], settings.path, not in_degrees) for name in (x, y))
        if is_lon_lat and not in_degrees and xs.abs().max() <= 180 and ys.abs().max() <= 90:
            raise StudyError(
                f'{settings.path} has degrees in "{x}" and "{y}", but crs = "{settings.crs}" is projected. '
                f"Remove crs under {section}: it describes this file, not the imagery."
            )
        geometry = shapely.points(xs, ys)
    shapes = gpd.GeoDataFrame(table.rename(columns={"geometry": "geometry_1"}), geometry=geometry, crs=crs)
    shapes.attrs["coordinate_columns"] = columns
    return shapes


def with_checked_crs(shapes: gpd.GeoDataFrame, settings: VectorSettings, section: str) -> gpd.GeoDataFrame:
    """The shapes in the CRS that the settings give, else the file's, provided that their numbers fit it."""
    crs = _given_crs(settings, section) or shapes.crs
    bounds = shapes.geometry.dropna().bounds
    x, y = bounds[["minx", "maxx"]].abs().max(axis=1), bounds[["miny", "maxy"]].abs().max(axis=1)
    is_not_degrees = (x > 360) | (y > 90.001)
    span = f"x {bounds['minx'].min():,.0f} to {bounds['maxx'].max():,.0f}"
    remedy = f'Set crs under {section} in study.toml, such as crs = "EPSG:{{}}".'
    # A GeoPackage without a coordinate system names a placeholder.
    if crs is None or crs.name.lower().startswith("undefined") or crs.is_engineering:
        stem, _, suffix = settings.path.rpartition(".")
        cause = f" ({stem}.prj is missing)" if suffix.lower() == "shp" else ""
        look, code = ("projected", 32633) if is_not_degrees.any() else ("like degrees", 4326)
        raise StudyError(
            f"{settings.path} has no coordinate system{cause}.\n"
            f"Its coordinates ({span}) look {look}. {remedy.format(code)}"
        )
    if crs.is_geographic and is_not_degrees.any():
        if (np.maximum(x, y) > 360).mean() > 0.5:
            raise StudyError(
                f"{settings.path} should hold longitude and latitude, by its coordinate system, format or "
                f"column names.\nIts coordinates ({span}) look projected. {remedy.format(32633)}"
            )
        pairs = bounds["maxx"].astype(str) + ", " + bounds["maxy"].astype(str)
        problem = "is not a longitude and latitude. Check for swapped columns or a lost decimal mark."
        refuse_first(pairs, is_not_degrees, settings.path, problem)
    return shapes.set_crs(crs, allow_override=True)


def _given_crs(settings: VectorSettings, section: str) -> pyproj.CRS | None:
    return None if settings.crs is None else check_crs(settings.crs, section)
