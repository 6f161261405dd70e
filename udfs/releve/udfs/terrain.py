"""Slope and exposure from elevation."""

import numpy as np
from numpy.typing import NDArray

TERRAIN = ("slope", "northness", "eastness")


def terrain(heights: NDArray, steps: NDArray) -> dict[str, NDArray[np.float32]]:
    """Slope in degrees, and the cosine and sine of the direction that it faces (0 on level ground).

    `heights` has a margin of one cell. `steps` holds, for each inner cell, the metres [east, north] covered
    by a step of one [column, row], so that grids in degrees and sheared grids give true slopes.
    """
    centre = heights[1:-1, 1:-1].astype(np.float64)
    per_col = _rise(heights[1:-1, :-2], centre, heights[1:-1, 2:])
    per_row = _rise(heights[:-2, 1:-1], centre, heights[2:, 1:-1])
    (east_per_col, east_per_row), (north_per_col, north_per_row) = steps
    determinant = east_per_col * north_per_row - east_per_row * north_per_col
    eastwards = (per_col * north_per_row - per_row * north_per_col) / determinant
    northwards = (per_row * east_per_col - per_col * east_per_row) / determinant
    steepness = np.hypot(eastwards, northwards)
    length = np.where(steepness == 0, 1, steepness)
    values = np.degrees(np.arctan(steepness)), -northwards / length, -eastwards / length
    return {name: value.astype(np.float32) for name, value in zip(TERRAIN, values, strict=True)}


def _rise(before: NDArray, centre: NDArray, after: NDArray) -> NDArray:
    """The central difference, or the one-sided one at the edge of the data."""
    back, ahead = centre - before, after - centre
    return np.where(np.isnan(back), ahead, np.where(np.isnan(ahead), back, (back + ahead) / 2))
