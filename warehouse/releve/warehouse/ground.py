"""True sizes on the ground, in any coordinate system."""

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window, parse_crs, transformer

LON_LAT = "OGC:CRS84"
# A projection's scale changes so slowly that it can be interpolated over this distance.
_ANCHOR_SPACING_M = 10_000


def check_crs(crs: str, section: str) -> pyproj.CRS:
    """A coordinate system that the user wrote in this part of the study file."""
    try:
        return parse_crs(crs)
    except pyproj.exceptions.CRSError:
        raise StudyError(
            f'crs = "{crs}" in {section} is not a known coordinate system. Use a code such as "EPSG:32633".'
        ) from None


def is_in_metres(crs: str) -> bool:
    """Whether buffers and blocks drawn in this CRS have about their size on the ground."""
    parsed = parse_crs(crs)
    is_mercator = "Pseudo" in parsed.name or parsed.to_epsg() == 3395
    return parsed.is_projected and parsed.axis_info[0].unit_conversion_factor == 1 and not is_mercator


def local_utm(point: shapely.Point, crs: str) -> str:
    longitude, latitude = transformer(crs, LON_LAT).transform(point.x, point.y)
    return f"EPSG:{(32600 if latitude >= 0 else 32700) + int((longitude + 180) // 6) % 60 + 1}"


def nominal_cell_size_m(grid: Grid) -> float:
    crs = parse_crs(grid.crs)
    metres_per_unit = crs.axis_info[0].unit_conversion_factor * (_geod(grid.crs).a if crs.is_geographic else 1)
    return float(np.sqrt(grid.cell_width * grid.cell_height) * metres_per_unit)


def polygon_area_m2(shape: shapely.Geometry, crs: str) -> float:
    if shape.area == 0:
        return 0.0
    dense = shapely.segmentize(shape, shape.length / 1024)
    in_degrees = shapely.transform(dense, _to_own_degrees(crs).transform, interleaved=False)
    parts = [part for part in shapely.get_parts(shapely.orient_polygons(in_degrees)) if part.area > 0]
    return sum(_geod(crs).geometry_area_perimeter(part)[0] for part in parts)


def cell_areas_m2(grid: Grid, window: Window) -> NDArray[np.float64]:
    down, steps, across = _steps_at_anchors(grid, window)
    return down @ np.abs(np.linalg.det(steps)) @ across.T


def cell_steps_m(grid: Grid, window: Window) -> NDArray[np.float64]:
    """For each cell, the metres [east, north] covered by a step of one [column, row]: (2, 2, height, width)."""
    down, steps, across = _steps_at_anchors(grid, window)
    return down @ steps.transpose(2, 3, 0, 1) @ across.T


def _steps_at_anchors(grid: Grid, window: Window) -> tuple[NDArray, NDArray, NDArray]:
    """Steps at anchor cells that are fixed on the grid, between the matrices that interpolate them."""
    cell_size = nominal_cell_size_m(grid)
    spacing = max(1, int(_ANCHOR_SPACING_M / cell_size))
    anchor_rows, down = _anchors(window.row, window.height, spacing)
    anchor_cols, across = _anchors(window.col, window.width, spacing)
    rows, cols = np.meshgrid(anchor_rows, anchor_cols, indexing="ij")
    # Over less than some metres, the projection's rounding would show.
    reach = max(0.5, 10 / cell_size)
    to_degrees, geod = _to_own_degrees(grid.crs), _geod(grid.crs)
    steps = np.empty((*rows.shape, 2, 2))
    for axis, (row_reach, col_reach) in enumerate([(0, reach), (reach, 0)]):
        start = to_degrees.transform(*grid.centres(rows - row_reach, cols - col_reach))
        end = to_degrees.transform(*grid.centres(rows + row_reach, cols + col_reach))
        forth, back, metres = geod.inv(*start, *end)
        heading = np.exp(1j * np.radians(forth)) - np.exp(1j * np.radians(back))
        step = heading / np.abs(heading) * metres / (2 * reach)
        steps[..., 0, axis], steps[..., 1, axis] = step.imag, step.real
    return down, np.nan_to_num(steps), across


def _anchors(first: int, count: int, spacing: int) -> tuple[NDArray, NDArray]:
    anchors = np.arange(first // spacing, (first + count - 1) // spacing + 2) * spacing
    distance = np.abs(np.arange(first, first + count)[:, None] - anchors) / spacing
    return anchors, np.maximum(1 - distance, 0)


def _geod(crs: str) -> pyproj.Geod:
    return parse_crs(crs).get_geod() or pyproj.Geod(ellps="WGS84")


def _to_own_degrees(crs: str) -> pyproj.Transformer:
    """Onto the CRS's own ellipsoid, so that an equal-area grid has its nominal cell area."""
    geod = _geod(crs)
    return transformer(crs, f"+proj=longlat +a={geod.a!r} +b={geod.b!r} +type=crs")
