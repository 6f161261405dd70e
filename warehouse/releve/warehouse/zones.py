"""Zones: polygons or bands of a layer, and the cells that each holds."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window, reproject_outline
from releve.warehouse.imagery.layers import LayerReader, LayerVariable
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.region import Region, by_tile
from releve.warehouse.settings.labels import VectorSettings
from releve.warehouse.settings.layers import LayerZoneSettings, PolygonZoneSettings

if TYPE_CHECKING:
    import geopandas as gpd

    from releve.warehouse.study import Study

WHOLE_AREA = "all"


def read_polygons(settings: VectorSettings, root: Path, section: str) -> "gpd.GeoDataFrame":
    from releve.warehouse.labels.shapes import read_shapes

    shapes = read_shapes(settings, root, section)
    polygons = shapes[shapely.area(shapes.geometry.array) > 0]
    if polygons.empty:
        kinds = ", ".join(sorted(set(shapes.geom_type.dropna()))) or "no shapes"
        raise StudyError(f"{section} needs polygons, but {settings.path} holds {kinds}. Give a file of polygons.")
    return polygons


def polygon_zones(study: "Study") -> dict[str, shapely.Geometry]:
    """By name, in the study's CRS. Polygons of one name in one file are one zone."""
    from releve.warehouse.tabular import find_column

    zones: dict[str, shapely.Geometry] = {}
    for key, settings in study.settings.zones.items():
        if not isinstance(settings, PolygonZoneSettings):
            continue
        polygons = read_polygons(settings, study.root, f"[zones.{key}]")
        names = np.full(len(polygons), key)
        if settings.name_column:
            names = polygons[find_column(polygons.columns, settings.name_column, settings.path)].replace("", key)
        for name, parts in polygons.geometry.groupby(names):
            if name == WHOLE_AREA or name in zones:
                raise StudyError(
                    f'{settings.path} has a zone named "{name}", which is taken by '
                    f"{'the whole study area' if name == WHOLE_AREA else 'another file of zones'}. "
                    f"Rename it, or choose another name_column under [zones.{key}]."
                )
            shape = reproject_outline(parts.union_all(), polygons.crs.to_wkt(), study.crs)
            zones[str(name)] = shapely.make_valid(shape, method="structure")
    return zones


class ZoneReader:
    def __init__(
        self, study: "Study", grid: Grid, polygons: Mapping[str, shapely.Geometry], without: Collection[str] = ()
    ) -> None:
        """`polygons` are in the grid's CRS. `without` names sections of layer zones to pass over."""
        self._grid = grid
        self._regions = [(name, Region(shape, grid)) for name, shape in polygons.items()]
        self._index = shapely.STRtree(list(polygons.values()))
        self._banded = {key: zone for key, zone in study.settings.layer_zones.items() if key not in without}
        self._layers = LayerReader(
            study, grid, {key: LayerVariable(zone.from_layer) for key, zone in self._banded.items()}
        )

    def close(self) -> None:
        self._layers.close()

    def in_window(self, window: Window) -> Iterator[tuple[str, tuple[slice, slice], NDArray[np.bool_] | None]]:
        """Each zone that reaches the window: the part that it reaches, and its cells there (None for all)."""
        whole = window.slices_in(window)
        yield WHOLE_AREA, whole, None
        for position in self._index.query(self._grid.box(window)):
            name, region = self._regions[position]
            if part := region.window.overlap(window):
                yield name, part.slices_in(window), region.covers(part)
        for key, values in self._layers.read(window).items():
            for name, cells in _bands(values, self._banded[key]):
                yield f"{key} {name}", whole, cells

    def holding(self, rows: NDArray, cols: NDArray) -> Iterator[tuple[str, NDArray[np.intp]]]:
        """Zones, with the positions of those of these scattered cells that they hold. A zone comes once per tile."""
        for window, members, places in by_tile(rows, cols, TILE):
            for zone, part, inside in self.in_window(window):
                in_zone = np.zeros(window.shape, bool)
                in_zone[part] = True if inside is None else inside
                yield zone, members[in_zone.ravel()[places]]


def _bands(values: NDArray, zone: LayerZoneSettings) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    if not zone.step and not zone.breaks:
        for value in np.unique(values[~np.isnan(values)]):
            yield f"{value:.10g}", values == value
        return
    if zone.step:
        steps = np.floor(values.astype(np.float64) / zone.step)
        bands = [(n * zone.step, (n + 1) * zone.step, steps == n) for n in np.unique(steps[~np.isnan(steps)]) + 0.0]
    else:
        limits = pairwise(zone.breaks or ())
        bands = [(low, high, (values >= low) & (values < high)) for low, high in limits]
    for low, high, cells in bands:
        yield f"{low:.10g} to {high:.10g}", cells
