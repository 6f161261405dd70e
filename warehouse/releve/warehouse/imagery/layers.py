"""Layers, and the terrain that derives from elevation, on an experiment's grid."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.terrain import TERRAIN, terrain
from releve.warehouse.grid import Grid, Window
from releve.warehouse.ground import cell_steps_m
from releve.warehouse.imagery.reading import BandReader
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


class LayerReader:
    def __init__(self, study: "Study", grid: Grid, variables: Mapping[str, LayerVariable]) -> None:
        self._grid, self._variables = grid, variables
        self._files = {
            layer: [(band, grid.window_around(band.frame.outline(grid.crs))) for band in study.layer_files[layer]]
            for layer, _ in variables.values()
        }
        # Copying a coarse cell's height to finer cells would make terraces, with cliffs between them.
        self._readers = {
            layer: BandReader(
                study.root,
                grid,
                "smooth" if study.settings.layers[layer].kind == "elevation" else "auto",
                as_floats=True,
            )
            for layer in self._files
        }

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()

    def read(self, window: Window) -> dict[str, NDArray[np.float32]]:
        """NaN where a layer has no value."""
        found: dict[LayerVariable, NDArray[np.float32]] = {}
        with_terrain = {layer for layer, kind in self._variables.values() if kind}
        for layer in self._files.keys() - with_terrain:
            found[LayerVariable(layer)] = self._mosaic(layer, window)
        for layer in with_terrain:
            heights = self._mosaic(layer, window.padded(1))
            found[LayerVariable(layer)] = heights[1:-1, 1:-1]
            for kind, values in terrain(heights, cell_steps_m(self._grid, window)).items():
                found[LayerVariable(layer, kind)] = values
        return {name: found[variable] for name, variable in self._variables.items()}

    def _mosaic(self, layer: str, window: Window) -> NDArray[np.float32]:
        mosaic = np.full(window.shape, np.nan, np.float32)
        for band, place in self._files[layer]:
            if place.overlap(window):
                values = self._readers[layer].read([band], window)[0].physical(band)
                np.copyto(mosaic, values, where=np.isnan(mosaic))
        return mosaic
