"""Shapes in one standard form, whichever program drew them."""

import numpy as np
import shapely
from numpy.typing import ArrayLike


def repair(geometries: ArrayLike) -> np.ndarray:
    """Valid 2-D shapes that keep their dimension, and None where nothing of that dimension is left."""
    shapes = shapely.force_2d(np.asarray(geometries, dtype=object))
    coordinates, owners = shapely.get_coordinates(shapes, return_index=True)
    shapes[owners[~np.isfinite(coordinates).all(axis=1)]] = None
    for position in np.flatnonzero(shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION):
        parts = _made_valid(shapely.get_parts(shapes[position]))
        dimensions = shapely.get_dimensions(parts)
        shapes[position] = shapely.union_all(parts[dimensions == dimensions.max(initial=0)])
    shapes = _made_valid(shapes)
    shapes[shapely.is_empty(shapes)] = None
    # Formats differ in ring direction, and in whether a lone polygon is a multipolygon.
    is_single = shapely.get_num_geometries(shapes) == 1
    shapes[is_single] = shapely.get_geometry(shapes[is_single], 0)
    return shapely.normalize(shapes)


def _made_valid(shapes: np.ndarray) -> np.ndarray:
    is_invalid = ~shapely.is_valid(shapes)
    shapes[is_invalid] = shapely.make_valid(shapes[is_invalid], method="structure", keep_collapsed=False)
    return shapes
