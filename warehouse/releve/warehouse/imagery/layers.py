"""Layers, and the terrain that derives from elevation, on an experiment's grid."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.terrain import TERRAIN, terrain
from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window
from releve.warehouse.ground import cell_steps_m
from releve.warehouse.imagery.files import find_rasters
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.headers import raster_digests, read_rasters
from releve.warehouse.imagery.reading import BandReader
from releve.warehouse.imagery.scene import Band
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.layers import LayerSettings

if TYPE_CHECKING:
    from releve.warehouse.study import Study


class LayerVariable(NamedTuple):
    layer: str
    terrain: str | None = None


def layer_variables(layers: Mapping[str, LayerSettings]) -> dict[str, LayerVariable]:
    """Every name under which features, masks and zones can use a layer."""
    variables = {}
    for name, layer in layers.items():
        variables[name] = LayerVariable(name)
        if layer.kind == "elevation":
            variables.update({f"{name}_{kind}": LayerVariable(name, kind) for kind in TERRAIN})
    return variables


def single_band(
    path: str,
    inputs: InputFiles,
    band: int = 1,
    crs: str | None = None,
    nodata: float | None = None,
    default_crs: str | None = None,
    threads: int = 1,
) -> list[Band]:
    """One band of a file, or of each tile of a mosaic. An evident fill value is nodata even if undeclared."""
    chosen = {}
    for file in find_rasters([path], inputs):
        layers = [(raster, layer) for raster in read_rasters(file, inputs, default_crs, crs) for layer in raster.layers]
        if not 1 <= band <= len(layers):
            raise StudyError(f"{file} has no band {band}. Set band to a number from 1 to {len(layers)}.")
        raster, layer = layers[band - 1]
        chosen[raster] = layer, {layer.nodata, nodata, glimpse(raster, layer, inputs).stray_fill}
    digests = raster_digests(list(chosen), inputs, threads)
    return [
        Band(
            "value",
            raster.path,
            layer.index,
            raster.frame,
            layer.dtype,
            digests[raster],
            layer.subdataset,
            nodata=tuple(sorted(fill for fill in fills if fill is not None)),
            has_mask=raster.mask == "mask" or (raster.mask == "alpha" and len(raster.layers) == 2),
            scale=layer.scale,
            offset=layer.offset,
        )
        for raster, (layer, fills) in chosen.items()
    ]


class Mosaic:
    """The tiles of one raster, read onto a grid. Where they overlap, the first with a value gives it."""

    def __init__(self, root: Path, tiles: Sequence[Band], grid: Grid, resampling: str) -> None:
        self.places = [grid.window_around(band.frame.outline(grid.crs)) for band in tiles]
        self._tiles, self._reader = tiles, BandReader(root, grid, resampling, as_floats=True)

    def close(self) -> None:
        self._reader.close()

    def read(self, window: Window) -> NDArray[np.float32]:
        mosaic = np.full(window.shape, np.nan, np.float32)
        for band, place in zip(self._tiles, self.places, strict=True):
            if part := place.overlap(window):
                into = mosaic[part.slices_in(window)]
                np.copyto(into, self._reader.read([band], part)[0].physical(band), where=np.isnan(into))
        return mosaic


class LayerReader:
    def __init__(self, study: "Study", grid: Grid, variables: Mapping[str, LayerVariable]) -> None:
        self._grid, self._variables = grid, variables
        # Copying a coarse cell's height to finer cells would make terraces, with cliffs between them.
        self._mosaics = {
            layer: Mosaic(
                study.root,
                study.layer_files[layer],
                grid,
                "smooth" if study.settings.layers[layer].kind == "elevation" else "auto",
            )
            for layer, _ in variables.values()
        }

    def close(self) -> None:
        for mosaic in self._mosaics.values():
            mosaic.close()

    def read(self, window: Window) -> dict[str, NDArray[np.float32]]:
        """NaN where a layer has no value."""
        found: dict[LayerVariable, NDArray[np.float32]] = {}
        with_terrain = {layer for layer, kind in self._variables.values() if kind}
        for layer in self._mosaics.keys() - with_terrain:
            found[LayerVariable(layer)] = self._mosaics[layer].read(window)
        for layer in with_terrain:
            heights = self._mosaics[layer].read(window.padded(1))
            found[LayerVariable(layer)] = heights[1:-1, 1:-1]
            for kind, values in terrain(heights, cell_steps_m(self._grid, window)).items():
                found[LayerVariable(layer, kind)] = values
        return {name: found[variable] for name, variable in self._variables.items()}
