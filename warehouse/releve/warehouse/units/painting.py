"""An object map as cells, from which areas, change and the GeoTIFF come."""

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.cells import cells_inside
from releve.warehouse.grid import Window
from releve.warehouse.units.unit_file import UnitFile


def paint(units: UnitFile, outcomes: NDArray[np.uint16], window: Window, background: int) -> NDArray[np.uint16]:
    """`outcomes` has one for each unit. Where units overlap, the smallest has the cell."""
    polygons, own_outcomes = [np.zeros(0, object)], [outcomes[:0]]
    for part in units.near(window):
        left, top, right, bottom = shapely.bounds(part.polygons).T
        is_near = (
            (right > window.col) & (left < window.col + window.width) & part.table["left_out"].is_null().to_numpy()
        )
        is_near &= (bottom > window.row) & (top < window.row + window.height)
        polygons.append(part.polygons[is_near])
        own_outcomes.append(outcomes[part.first + np.flatnonzero(is_near)])
    near = np.concatenate(polygons)
    order = np.argsort(-shapely.area(near), kind="stable")
    cells = cells_inside(near[order], within=window)
    owner = np.full(window.size, -1)
    np.maximum.at(owner, (cells.row - window.row) * window.width + cells.col - window.col, cells.shape)
    return np.append(np.concatenate(own_outcomes)[order], np.uint16(background))[owner].reshape(window.shape)
