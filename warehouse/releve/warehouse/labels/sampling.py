"""Which ground stands for a label: a disc round a point, a circle in a plot, or points along a transect."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from releve.warehouse.labels.groups import same_ground
from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.tabular import refuse_too_many_rows

PARTS_OF_A_LINE = 5
_SHAPES_OF_KEY = {
    "radius_m": ("points", 0),
    "spacing_m": ("lines", 1),
    "inscribed_circle": ("polygons", 2),
    "parts": ("points", 0),
}


def sample_shapes(
    objects: gpd.GeoDataFrame, sources: Sequence[LabelSettings], imagery: shapely.Geometry, last_id: int
) -> gpd.GeoDataFrame:
    """The objects as their sections sample them, with each point's `part`, if any. New ids follow `last_id`."""
    objects = _space_points(objects.assign(part=None), sources, last_id)
    shapes = np.array(objects.geometry.array)
    dimensions = shapely.get_dimensions(shapes)
    n_parts = _setting(objects, sources, "parts")
    is_parted = (n_parts > 0) & (dimensions == 0) & objects["part"].isna() & objects["group"].isna()
    if is_parted.any():
        objects.loc[is_parted, "part"] = _parts_by_class(objects[is_parted], n_parts[is_parted], imagery)

    radii = np.where(dimensions == 0, _setting(objects, sources, "radius_m"), 0)
    is_inscribed = (_setting(objects, sources, "inscribed_circle") > 0) & (dimensions == 2)
    spokes = shapely.maximum_inscribed_circle(shapes[is_inscribed])
    shapes[is_inscribed], radii[is_inscribed] = shapely.get_point(spokes, 0), shapely.length(spokes)
    shapes[radii > 0] = shapely.buffer(shapes[radii > 0], radii[radii > 0], quad_segs=16)
    return objects.set_geometry(shapes, crs=objects.crs)


def idle_keys(objects: gpd.GeoDataFrame, sources: Sequence[LabelSettings]) -> list[str]:
    """A note for each sampling key whose file has no shape that it applies to."""
    notes = []
    for index, source in enumerate(sources):
        if keys := [key for key in _SHAPES_OF_KEY if getattr(source, key)]:
            found = set(shapely.get_dimensions(objects.geometry.array[objects["source_index"] == index]).tolist())
            found |= {0} if source.spacing_m and 1 in found else set()
            notes += [
                f"{key} has no effect on {source.path}, which has no {_SHAPES_OF_KEY[key][0]}."
                for key in keys
                if _SHAPES_OF_KEY[key][1] not in found
            ]
    return notes


def _setting(objects: pd.DataFrame, sources: Sequence[LabelSettings], key: str) -> NDArray[np.float64]:
    return np.array([getattr(source, key) or 0 for source in sources], float)[objects["source_index"]]


def _space_points(objects: gpd.GeoDataFrame, sources: Sequence[LabelSettings], last_id: int) -> gpd.GeoDataFrame:
    spacing = _setting(objects, sources, "spacing_m")
    is_spaced = (spacing > 0) & (shapely.get_dimensions(objects.geometry.array) == 1)
    if not is_spaced.any():
        return objects
    lines, spacing = objects[is_spaced], spacing[is_spaced]
    shapes = np.asarray(lines.geometry.array)
    # A line of 100 m that reprojection left a hair shorter still ends with a point.
    counts = np.floor(shapely.length(shapes) / spacing + 1e-3) + 1
    refuse_too_many_rows(int(counts.sum()), f"{lines['source'].iloc[0]}, with a point at every spacing_m,")
    line = np.repeat(np.arange(len(lines)), counts.astype(int))
    place = np.arange(len(line)) - np.searchsorted(line, line)
    # Centred, since a shape does not keep the direction in which it was drawn.
    margins = np.maximum(shapely.length(shapes) - (counts - 1) * spacing, 0) / 2
    points = shapely.line_interpolate_point(shapes[line], margins[line] + place * spacing[line])

    # A transect that is drawn again for each year is cut at the same places.
    first = same_ground(shapes)[line]
    n_parts = _setting(lines, sources, "parts")[first]
    n_parts[n_parts == 0] = PARTS_OF_A_LINE
    along = shapely.line_locate_point(shapes[first], points, normalized=True)
    parts = np.minimum(np.floor(along * n_parts + 1e-6) + 1, n_parts).astype(int)
    ids = lines["object_id"].to_numpy()
    spaced = lines.iloc[line].assign(
        object_id=np.where(place == 0, ids[line], last_id + np.cumsum(place > 0)),
        part=[f"line {line_id} part {part}" for line_id, part in zip(ids[first], parts, strict=True)],
    )
    spaced = spaced.set_geometry(points, crs=objects.crs)
    return pd.concat([objects[~is_spaced], spaced]).sort_values("object_id", ignore_index=True)


def _parts_by_class(points: gpd.GeoDataFrame, n_parts: NDArray, imagery: shapely.Geometry) -> NDArray:
    """A spot that is labelled again, even as another class, stays in the part of its first label."""
    xy = shapely.get_coordinates(shapely.centroid(points.geometry.array))
    _, first, spot = np.unique(xy, axis=0, return_index=True, return_inverse=True)
    spots = points.iloc[first].assign(n_parts=n_parts[first].astype(int))
    # Points that give no training samples must not use up a part.
    spots["is_on_imagery"] = shapely.intersects(imagery, spots.geometry.array)
    names = np.empty(len(spots), object)
    for (name, n, *_), members in spots.groupby(["class", "n_parts", "is_test_only", "is_on_imagery"]).indices.items():
        for number, part in enumerate(_bisect(xy[first], members, min(n, len(members))), 1):
            names[part] = f"{name} part {number}"
    return names[spot]


def _bisect(xy: NDArray, members: NDArray, n_parts: int) -> list[NDArray]:
    """Parts of about equal size, by cutting across the longer side again and again."""
    if n_parts == 1:
        return [members]
    axis = np.ptp(xy[members], axis=0).argmax()
    members = members[np.argsort(xy[members, axis], kind="stable")]
    n_first = n_parts // 2
    cut = len(members) * n_first // n_parts
    return _bisect(xy, members[:cut], n_first) + _bisect(xy, members[cut:], n_parts - n_first)
