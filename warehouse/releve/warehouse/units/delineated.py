"""Units that are delineated from a canopy height model or the image, block by block and without seams."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.udfs.delineation import Crowns, Superpixels
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.reader import FeatureReader
from releve.warehouse.features.states import USABLE
from releve.warehouse.grid import Window
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.parallel import in_order
from releve.warehouse.region import Region, off_grid, trace
from releve.warehouse.units import unit_file

_MOST_MARGIN = 1024
_CELLS_FOR_SPREAD = 20_000


def delineator(experiment: Experiment) -> Crowns | Superpixels:
    settings, cell = experiment.settings.objects, nominal_cell_size_m(experiment.grid)
    method: Crowns | Superpixels
    if crowns := settings.crowns:
        is_height, size_m = crowns.height_layer is not None, 2 * crowns.radius_m
        floor = crowns.min_height_m if is_height else None
        method = Crowns(
            floor, max(crowns.radius_m / cell, 1), max(crowns.max_radius_m, crowns.radius_m, cell) / cell, is_height
        )
    else:
        assert settings.superpixels is not None
        size_m = settings.superpixels.size_m
        method = Superpixels(max(size_m / cell, 2), settings.superpixels.compactness)
    if size_m < 1.999 * cell or method.margin > _MOST_MARGIN:
        raise StudyError(
            f"{experiment.section} delineates objects about {size_m:g} m across on cells of {cell:.3g} m, which is too "
            f"{'few cells. Ask for larger' if size_m < 2 * cell else 'many cells. Ask for smaller'} objects, or "
            f"change the resolution under [sensors.{experiment.sensors[0].name}.grid]."
        )
    return method


def delineated_units(
    experiment: Experiment, imagery: Region, reader: FeatureReader
) -> Iterator[tuple[NDArray, dict[str, Any]]]:
    """The polygons of each block in the study's CRS, with their ids. `reader` gives what is delineated."""
    method = delineator(experiment)
    spread = _spread(imagery, reader) if isinstance(method, Superpixels) else None

    def delineate(block: Window) -> NDArray:
        window = block.padded(method.margin)
        found = reader.in_window(window, np.ones(window.shape, bool))
        values = np.where(found.state == USABLE, found.features.T, np.nan).reshape(-1, *window.shape)
        labels, rows, cols = method.segment(values[0] if spread is None else values / spread, window.row, window.col)
        down, across = block.slices_in(window)
        is_own = (rows >= down.start) & (rows < down.stop) & (cols >= across.start) & (cols < across.stop)
        _, polygons = trace(labels, np.append(False, is_own)[labels], window)
        return off_grid(polygons, experiment.grid, experiment.study.crs)

    count = 0
    for polygons in in_order(delineate, imagery.tiles(unit_file.BLOCK), reader.threads):
        if len(polygons):
            yield polygons, {"unit_id": count + 1 + np.arange(len(polygons))}
            count += len(polygons)


def _spread(imagery: Region, reader: FeatureReader) -> NDArray:
    """Of each feature over the whole image, so that all blocks weigh them alike."""
    found = reader.at(*imagery.lattice(_CELLS_FOR_SPREAD))
    spread = np.ma.masked_invalid(found.features[found.state == USABLE]).std(axis=0).filled(0)
    return np.where(spread > 0, spread, 1).astype(np.float32)[:, None, None]
