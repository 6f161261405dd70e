"""An object map as cells, from which areas, change and the GeoTIFF come."""

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.cells import cells_inside
from releve.warehouse.grid import Window
from releve.warehouse.units.unit_file import UnitFile


def owners(units: UnitFile, window: Window) -> NDArray[np.intp]:
    """The position of each cell's unit, or -1. Where units overlap, the smallest has the cell."""
    polygons, positions = [np.zeros(0, object)], [np.zeros(0, np.intp)]
    for part in units.near(window):
        left, top, right, bottom = shapely.bounds(part.polygons).T
        is_near = (
            (right > window.col) & (left < window.col + window.width) & part.table["left_out"].is_null().to_numpy()
        )
        is_near &= (bottom > window.row) & (top < window.row + window.height)
        polygons.append(part.polygons[is_near])
        positions.append(part.first + np.flatnonzero(is_near))
    near = np.concatenate(polygons)
    order = np.argsort(-shapely.area(near), kind="stable")
    cells = cells_inside(near[order], within=window)
    owner = np.full(window.size, -1)
    np.maximum.at(owner, (cells.row - window.row) * window.width + cells.col - window.col, cells.shape)
    return np.append(np.concatenate(positions)[order], -1)[owner].reshape(window.shape)
