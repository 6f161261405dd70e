"""Groups: labels that are too alike to stand on different sides of a split."""

import math
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.ground import nominal_cell_size_m

if TYPE_CHECKING:
    from releve.warehouse.study import Study

_BLOCKS_A_SIDE = 8
_MIN_CELLS_A_SIDE = 3


def group_labels(objects: gpd.GeoDataFrame, study: "Study") -> tuple[gpd.GeoDataFrame, float]:
    """With `group_id` and `is_in_block`, and the size of the blocks."""
    coarsest = max(nominal_cell_size_m(sensor.grid) for sensor in study.sensors.values())
    block_size = study.settings.validation.block_size_m or default_block_size(objects, coarsest)
    return assign_groups(objects, block_size), block_size


def default_block_size(objects: gpd.GeoDataFrame, cell_size_m: float) -> float:
    """About 64 blocks over the points, rounded so that moving one point seldom changes it."""
    points = objects[(shapely.get_dimensions(objects.geometry.array) == 0) & objects["is_on_imagery"]]
    left, bottom, right, top = points.total_bounds if len(points) else (0, 0, 0, 0)
    width, height = right - left, top - bottom
    side = max(math.sqrt(width * height), max(width, height) / _BLOCKS_A_SIDE) / _BLOCKS_A_SIDE
    return float(f"{max(side, _MIN_CELLS_A_SIDE * cell_size_m):.2g}")


def assign_groups(objects: gpd.GeoDataFrame, block_size_m: float) -> gpd.GeoDataFrame:
    """Add `group_id`: the user's group, else the polygon or line, else a part or block. Whole groups are test-only."""
    shapes, is_test_only = np.asarray(objects.geometry.array), objects["is_test_only"].to_numpy()
    groups = objects["group"].to_numpy(object, copy=True)
    parts, has_part = objects["part"].to_numpy(object), objects["part"].notna().to_numpy()
    is_free, is_point = objects["group"].isna().to_numpy(), (shapely.get_dimensions(shapes) == 0) | has_part

    drawn = np.flatnonzero(is_free & ~is_point)
    first_ids = objects["object_id"].to_numpy()[drawn][same_ground(shapes[drawn])]
    groups[drawn] = [f"shape {object_id}" for object_id in first_ids]

    points = np.flatnonzero(is_free & is_point)
    blocks = np.floor(shapely.get_coordinates(shapely.centroid(shapes[points])) / block_size_m).astype(int)
    # Test points that were drawn independently lie among the others, and must not take their blocks with them.
    groups[points] = [
        "test " * bool(is_test_only[point]) + (parts[point] if has_part[point] else f"block {east} {north}")
        for (east, north), point in zip(blocks.tolist(), points.tolist(), strict=True)
    ]
    point, holder = shapely.STRtree(shapes[drawn]).query(shapes[points], predicate="within")
    is_alike = is_test_only[points[point]] == is_test_only[drawn[holder]]
    groups[points[point[is_alike]]] = groups[drawn[holder[is_alike]]]

    is_in_block = np.zeros(len(objects), bool)
    is_in_block[np.setdiff1d(points, points[point[is_alike]])] = True
    grouped = objects.assign(group_id=groups, is_in_block=is_in_block & ~has_part)
    return grouped.assign(is_test_only=grouped.groupby("group_id")["is_test_only"].transform("any"))


def same_ground(shapes: NDArray) -> NDArray[np.intp]:
    """For each shape, the first one that it is linked to by overlaps of half the smaller or more.

    A plot that is drawn again for each year is one group. Neighbours that merely touch are not.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = shapely.STRtree(shapes).query(shapes, predicate="intersects")
    first, second = first[first < second], second[first < second]
    shared = shapely.intersection(shapes[first], shapes[second])
    areas, lengths = shapely.area(shapes), shapely.length(shapes)
    line_lengths = np.where(areas > 0, np.inf, lengths)
    is_linked = np.where(
        (areas[first] > 0) & (areas[second] > 0),
        2 * shapely.area(shared) >= np.minimum(areas[first], areas[second]),
        2 * shapely.length(shared) >= np.minimum(line_lengths[first], line_lengths[second]),
    )
    links = coo_array((np.ones(is_linked.sum()), (first[is_linked], second[is_linked])), shape=(len(shapes),) * 2)
    _, component = connected_components(links, directed=False)
    return np.unique(component, return_index=True)[1][component]
