"""A watershed by steepest ascent. Flooding from markers would let a far marker move a boundary, and so leave seams."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

NEIGHBOURS = 8


@njit(nogil=True, cache=True)
def uphill_cells(surface: NDArray, downs: NDArray, rights: NDArray, distances: NDArray) -> NDArray:
    """For each cell, the flat index of the cell it climbs to: itself for a top, -1 where the surface is -inf.

    That is its steepest higher neighbour or, from a lesser peak, the nearest higher cell among the offsets, which
    come nearest first. Of two level cells the earlier counts as higher.
    """
    height, width = surface.shape
    uphill = np.full(height * width, -1, np.int32)
    for row in range(height):
        for col in range(width):
            value = surface[row, col]
            if value == -np.inf:
                continue
            cell = row * width + col
            target, steepest = cell, -1.0
            for offset in range(len(downs)):
                if offset >= NEIGHBOURS and target != cell:
                    break
                r, c = row + downs[offset], col + rights[offset]
                if 0 <= r < height and 0 <= c < width:
                    slope = (surface[r, c] - value) / distances[offset]
                    if slope > steepest and (slope > 0 or (slope == 0 and r * width + c < cell)):
                        target, steepest = r * width + c, slope
            uphill[cell] = target
    return uphill


@njit(nogil=True, cache=True)
def basins(surface: NDArray, uphill: NDArray, tops: NDArray, max_radius: float, share: float) -> NDArray:
    """Labels from 1 each top and the cells above `share` of it whose whole climb stays within `max_radius` of it."""
    height, width = surface.shape
    first_below = np.full(height * width, -1, np.int32)
    next_beside = np.empty(height * width, np.int32)
    for cell in range(height * width):
        above = uphill[cell]
        if above >= 0 and above != cell:
            next_beside[cell] = first_below[above]
            first_below[above] = cell

    labels = np.zeros((height, width), np.int32)
    waiting = np.empty(height * width, np.int32)
    for index in range(len(tops)):
        top_row, top_col = divmod(tops[index], width)
        lowest = share * surface[top_row, top_col]
        labels[top_row, top_col] = index + 1
        waiting[0] = tops[index]
        depth = 1
        while depth:
            depth -= 1
            below = first_below[waiting[depth]]
            while below >= 0:
                row, col = divmod(below, width)
                if surface[row, col] > lowest and (row - top_row) ** 2 + (col - top_col) ** 2 <= max_radius**2:
                    labels[row, col] = index + 1
                    waiting[depth] = below
                    depth += 1
                below = next_beside[below]
    return labels
