"""The cells from which cover is counted: a raster's values, less the terrain, with the buildings marked."""

import math
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.imagery.layers import Mosaic, single_band
from releve.warehouse.imagery.scene import Band
from releve.warehouse.inputs import InputFiles
from releve.warehouse.labels.raster import is_raster
from releve.warehouse.region import Region
from releve.warehouse.settings.labels import CoverSettings, LabelSettings, VectorSettings
from releve.warehouse.zones import read_polygons

SECTION = "[labels.cover]"
MOST_CELLS_A_SIDE = 2_000  # of one patch; a finer raster is thinned
LOWEST_M, HIGHEST_M = -50, 130  # the tallest trees are under 120 m
MOST_SPIKES = 0.001  # of all cells: birds, wires and cliff edges are in every laser scan
_MOST_EXAMPLES = 10_000


class CoverCells(ExitStack):
    """Reads windows of the raster's own grid, so that no value is averaged before it meets a threshold."""

    def __init__(self, source: LabelSettings, cover: CoverSettings, root: Path) -> None:
        super().__init__()
        self._path, self._cover, self._inputs = source.path, cover, InputFiles(root)
        if not (source.layer or "1").isdecimal():
            raise StudyError(f'layer = "{source.layer}" is no band of {source.path}. Give its number, such as "1".')
        self._tiles = single_band(source.path, self._inputs, int(source.layer or 1), source.crs, cover.nodata)
        self.grid = self._own_grid()
        self._values = self._open(self._tiles, "nearest")
        self._terrain: Mosaic | None = None
        self._built_cells: Mosaic | None = None
        self._footprints: shapely.STRtree | None = None
        if cover.terrain:
            terrain = single_band(cover.terrain, self._inputs, nodata=cover.nodata, default_crs=source.crs)
            self._require_overlap(cover.terrain, _outlines(terrain, self.grid.crs))
            self._terrain = self._open(terrain, "smooth")
        if cover.buildings:
            self._open_buildings(cover.buildings)
        self._n_values, self._n_impossible, self._lowest = 0, 0, math.inf
        self._examples = np.empty((3, 0), np.float32)

    def ground(self, crs: str) -> shapely.Geometry:
        return shapely.union_all(_outlines(self._tiles, crs))

    def read(self, window: Window) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The values, with NaN for none, and where there is a building."""
        stored, is_built = self._values.read(window), self._buildings(window)
        terrain = self._terrain.read(window) if self._terrain else np.zeros_like(stored)
        exact = (stored.astype(np.float64) - terrain) * self._cover.scale
        # In single precision, 1805.1 less 1800.1 is not quite 5.
        values = (exact.round(3) if self._terrain else exact).astype(np.float32)
        if self._cover.fill is not None:
            for part in filter(None, (place.overlap(window) for place in self._values.places)):
                inside = part.slices_in(window)
                values[inside][np.isnan(stored[inside])] = self._cover.fill
        if self._cover.expects_heights:
            is_impossible = ((values < LOWEST_M) | (values > HIGHEST_M)) & ~is_built
            self._n_values += int(np.isfinite(values).sum())
            self._n_impossible += int(is_impossible.sum())
            self._lowest = min(self._lowest, float(np.fmin.reduce(values, axis=None, initial=np.inf)))
            if self._examples.shape[1] < _MOST_EXAMPLES:
                self._examples = np.hstack([self._examples, [own[is_impossible] for own in (values, stored, terrain)]])
            values[is_impossible] = np.nan
        return values, is_built

    def check_heights(self) -> list[str]:
        """Notes on what was read. Raises StudyError where it cannot be canopy heights in metres."""
        if self._n_impossible > MOST_SPIKES * self._n_values:
            raise StudyError(self._why_impossible())
        if HIGHEST_M / 4 < self._lowest < math.inf:
            raise StudyError(self._nothing_is_low())
        if self._n_impossible:
            span = f"{LOWEST_M} to {HIGHEST_M} m"
            return [f"Heights outside {span} in {self._path} were taken for gaps: {self._n_impossible:,} cells."]
        return []

    def _why_impossible(self) -> str:
        heights, stored, terrain = self._examples
        for path, values in ((self._path, stored), (self._cover.terrain, terrain)):
            usual = np.sort(values)[len(values) // 2]
            if path and (values == usual).mean() > 0.5 and self._n_impossible < self._n_values:
                return (
                    f"{path} holds {usual:g} in many cells, which looks like a fill value that it does not declare. "
                    f"Set nodata = {usual:.9g} under {SECTION} in study.toml."
                )
        typical = float(np.median(heights))
        if self._cover.terrain:
            return (
                f"{self._path} less {self._cover.terrain} gives heights such as {typical:,.0f} m. With terrain under "
                f"{SECTION}, path must be a surface model in the same unit. If it holds heights above the ground "
                "already, remove terrain. If both are in centimetres, set scale = 0.01."
            )
        if self._lowest > HIGHEST_M / 4:
            return self._nothing_is_low()
        return (
            f"{self._path} holds heights such as {typical:,.0f} m, which no tree has. Under {SECTION} in study.toml, "
            "set scale = 0.01 if they are centimetres, 0.1 if decimetres or 0.3048 if feet. Set terrain if it is a "
            "surface model, or is_height = false if its values are no heights."
        )

    def _nothing_is_low(self) -> str:
        return (
            f"The lowest height in {self._path} is {self._lowest:,.0f} m, so it is not measured from the ground. If it "
            f'is a surface model, name its terrain model under {SECTION} in study.toml, such as terrain = "dtm.tif". '
            "If its values are no heights, set is_height = false."
        )

    def _own_grid(self) -> Grid:
        frame = self._tiles[0].frame
        a, b, left, d, e, top = frame.transform[:6]
        grid = Grid(frame.crs, left, top, math.hypot(a, d), math.hypot(b, e))
        cell_m = nominal_cell_size_m(grid)
        if cell_m > self._cover.size_m * 1.001:
            raise StudyError(
                f"The cells of {self._path} ({cell_m:.4g} m) are larger than a patch ({self._cover.size_m:g} m). "
                f"Raise size_m under {SECTION}, or give a finer raster."
            )
        thinning = math.ceil(self._cover.size_m / cell_m / MOST_CELLS_A_SIDE)
        return replace(grid, cell_width=grid.cell_width * thinning, cell_height=grid.cell_height * thinning)

    def _open(self, tiles: list[Band], resampling: str) -> Mosaic:
        return self.enter_context(closing(Mosaic(self._inputs.root, tiles, self.grid, resampling)))

    def _open_buildings(self, buildings: VectorSettings) -> None:
        if is_raster(buildings.path):
            tiles = single_band(buildings.path, self._inputs, 1, buildings.crs)
            self._built_cells, shapes = self._open(tiles, "nearest"), _outlines(tiles, self.grid.crs)
        else:
            files = (read_polygons(own, self._inputs.root, SECTION) for own in buildings.each_file(self._inputs.root))
            shapes = np.concatenate([polygons.to_crs(self.grid.crs).geometry.array for polygons in files])
            self._footprints = shapely.STRtree(shapes)
        self._require_overlap(buildings.path, shapes)

    def _buildings(self, window: Window) -> NDArray[np.bool_]:
        if self._built_cells:
            return np.nan_to_num(self._built_cells.read(window)) != 0
        if self._footprints and len(near := self._footprints.query(self.grid.box(window))):
            return Region(shapely.union_all(self._footprints.geometries[near]), self.grid).covers(window)
        return np.zeros(window.shape, bool)

    def _require_overlap(self, path: str, shapes: NDArray) -> None:
        if not shapely.box(*shapely.total_bounds(shapes)).intersects(self.ground(self.grid.crs)):
            raise StudyError(f"{path} lies wholly outside {self._path}. Check its coordinate system, or give another.")


def _outlines(tiles: list[Band], crs: str) -> NDArray:
    return np.array([tile.frame.outline(crs) for tile in tiles])
