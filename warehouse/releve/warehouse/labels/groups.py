"""Groups: labels that are too alike to stand on different sides of a split."""

import math
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.labels.blocks import Places, block_names, even_size, first_linked, squares_of
from releve.warehouse.labels.correlogram import FEWEST_LABELS, centres_of, correlogram, range_m, rounded

if TYPE_CHECKING:
    from releve.warehouse.study import Study

_MIN_CELLS_A_SIDE = 3
_MIN_SHAPES_A_SIDE = 3
_MIN_PATCHES_A_SIDE = 4


def group_labels(objects: gpd.GeoDataFrame, study: "Study") -> tuple[gpd.GeoDataFrame, float]:
    """With `group_id` and `is_in_block`, and the size of the blocks. Whole groups are test-only.

    A label's group is the user's, else its part of a transect, else its polygon or line, else a block. Small shapes
    go into blocks too where neighbouring labels are alike, or where they lie side by side.
    """
    groups, is_shape = _own_groups(objects)
    is_loose = pd.isna(groups)
    labels = pd.DataFrame(shapely.bounds(objects.geometry.array), columns=["left", "bottom", "right", "top"])
    labels["is_test_only"] = objects["is_test_only"].to_numpy()
    group_codes = pd.factorize(groups)[0]
    together = labels.groupby(np.where(is_loose, -1 - np.arange(len(labels)), group_codes))
    low, high = together[["left", "bottom"]].transform("min"), together[["right", "top"]].transform("max")
    middles, widths = (low.to_numpy() + high.to_numpy()) / 2, (high.to_numpy() - low.to_numpy()).max(axis=1)
    is_test_only = together["is_test_only"].transform("any").to_numpy()
    trains, classes = objects["is_on_imagery"].to_numpy() & ~is_test_only, pd.factorize(objects["class"], sort=True)[0]

    shapes = np.asarray(objects.geometry.array)
    # A plot that is drawn again for each year counts once.
    centres = np.where(is_shape[:, None], middles, centres_of(shapes))
    lags = correlogram(centres[trains], classes[trains], group_codes[trains])
    cell_size = max(nominal_cell_size_m(sensor.grid) for sensor in study.sensors.values())
    shape_width = _mosaic_width(shapes[is_shape & trains], cell_size)
    reach = max(range_m(lags), shape_width)
    is_free = is_loose | (is_shape & (reach > 0))
    places = Places(middles[is_free], classes[is_free], trains[is_free], reach)

    if size := study.settings.validation.block_size_m:
        names = block_names(squares_of(places.xy, size))
    else:
        patch_size = max(study.settings.patch_sizes_m, default=0)
        least = max(rounded(_MIN_CELLS_A_SIDE * cell_size), _MIN_PATCHES_A_SIDE * patch_size)
        size = places.default_size(least) if lags else even_size(places.xy[places.trains], 8)
        size = max(size, least, rounded(_MIN_SHAPES_A_SIDE * shape_width))
        size = patch_size * math.ceil(size / patch_size) if patch_size else size
        names = places.blocks(size, least)
    blocks = np.empty(len(objects), object)
    blocks[is_free] = names
    # Test labels that were drawn independently lie among the others, and must not take their blocks with them.
    blocks[is_free & is_test_only] = "test " + blocks[is_free & is_test_only]
    is_in_block = is_loose | _small_shapes_that_share(blocks, groups, is_free & (widths <= size / 2) & trains)
    groups[is_in_block] = blocks[is_in_block]
    return objects.assign(group_id=groups, is_in_block=is_in_block, is_test_only=is_test_only), size


def _own_groups(objects: gpd.GeoDataFrame) -> tuple[NDArray, NDArray]:
    """Each label's group before any blocks, or None, and whether that group is a polygon or line."""
    shapes, is_test_only = np.asarray(objects.geometry.array), objects["is_test_only"].to_numpy()
    groups = objects["group"].to_numpy(object, copy=True)
    parts, has_part = objects["part"].to_numpy(object), objects["part"].notna().to_numpy()
    is_free, is_point = objects["group"].isna().to_numpy(), (shapely.get_dimensions(shapes) == 0) | has_part

    is_shape = is_free & ~is_point
    drawn = np.flatnonzero(is_shape)
    first_ids = objects["object_id"].to_numpy()[drawn][same_ground(shapes[drawn])]
    groups[drawn] = [f"shape {object_id}" for object_id in first_ids]
    parted = np.flatnonzero(is_free & has_part)
    groups[parted] = ["test " * bool(is_test_only[point]) + parts[point] for point in parted]

    points = np.flatnonzero(is_free & is_point)
    point, holder = shapely.STRtree(shapes[drawn]).query(shapes[points], predicate="within")
    is_alike = is_test_only[points[point]] == is_test_only[drawn[holder]]
    groups[points[point[is_alike]]], is_shape[points[point[is_alike]]] = groups[drawn[holder[is_alike]]], True
    return groups, is_shape


def _mosaic_width(shapes: NDArray, cell_size_m: float) -> float:
    """The shapes' usual width if most have several neighbours within a cell, and otherwise 0.

    Dealt one by one, nearly all of them would lie in the buffer of a test shape.
    """
    if len(shapes) < FEWEST_LABELS:
        return 0
    asked = shapes[:: len(shapes) // 1_000 + 1]
    own, other = shapely.STRtree(shapes).query(asked, predicate="dwithin", distance=1.5 * cell_size_m)
    is_neighbour = ~shapely.intersects(shapely.point_on_surface(asked)[own], shapes[other])
    is_mosaic = np.median(np.bincount(own[is_neighbour], minlength=len(asked))) >= 3
    return float(np.sqrt(np.median(shapely.area(asked)))) if is_mosaic else 0


def _small_shapes_that_share(blocks: NDArray, groups: NDArray, is_small: NDArray) -> NDArray:
    """A shape that is alone in its block stays a group of its own, under its own name."""
    shares = np.zeros(len(blocks), bool)
    if not pd.isna(groups[is_small]).all():
        shares[is_small] = pd.Series(groups[is_small]).fillna("").groupby(blocks[is_small]).transform("nunique") > 1
    return shares


def same_ground(shapes: NDArray) -> NDArray[np.intp]:
    """For each shape, the first one that it is linked to by overlaps of half the smaller or more.

    A plot that is drawn again for each year is one group. Neighbours that merely touch are not.
    """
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
    return first_linked(first[is_linked], second[is_linked], len(shapes))
