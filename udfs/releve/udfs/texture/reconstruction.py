"""Openings by reconstruction, as compiled kernels.

The kernels take an image as one flat run of cells, `width` to a row, inside a frame of cells that are not valid.
A neighbour is then a fixed distance away with no edge to test for, and loops over cells become vector instructions.
"""

from collections.abc import Iterable
from math import isqrt

import numpy as np
from numba import njit
from numpy.typing import NDArray

from releve.udfs.texture.cells import inner

Cells = NDArray[np.uint8]

# Few enough cells that the rows which a ball covers stay in the processor's cache.
EROSION_RUN = 4096


def openings(grey: Cells, is_valid: NDArray[np.bool_], radii: Iterable[int], reach: int | None) -> dict[int, Cells]:
    """By radius: the image eroded by a ball, then regrown under itself by `reach` 4-connected steps, or to the end.

    Cells that are not valid neither erode their neighbours nor let the regrowth through.
    """
    descending = sorted(radii, reverse=True)
    frame = descending[0] + 1
    all_bits = np.pad(is_valid, frame) * np.uint8(255)
    shape, width = all_bits.shape, all_bits.shape[1]
    ceiling = (np.pad(grey, frame) & all_bits).ravel()
    erodible = ceiling | ~all_bits.ravel()
    opened = np.zeros_like(ceiling)
    by_radius = {}
    for radius in descending:
        half_heights = np.array([isqrt(radius * radius + radius - dx * dx) for dx in range(radius + 1)])
        marker = np.zeros_like(ceiling)
        _erode(erodible, width, frame * width, half_heights, marker)
        marker &= all_bits.ravel()
        if reach is None:
            # A larger ball's opening lies under this one, so what it has regrown need not be regrown again.
            opened = np.maximum(marker, opened)
            _sweep(opened, ceiling, width)
            _flood(opened, ceiling, width)
        else:
            opened, spare = marker, np.zeros_like(marker)
            for _ in range(reach):
                _grow(opened, ceiling, width, spare)
                opened, spare = spare, opened
        by_radius[radius] = inner(opened.reshape(shape), frame)
    return by_radius


@njit(nogil=True, cache=True)
def _lower(target: Cells, first: Cells, second: Cells) -> None:
    for i in range(len(target)):
        target[i] = min(target[i], first[i], second[i])


@njit(nogil=True, cache=True)
def _erode(image: Cells, width: int, first: int, half_heights: NDArray[np.int64], eroded: Cells) -> None:
    """The ball is taken column by column from its rim inwards, so each column's minimum extends the one before."""
    radius = len(half_heights) - 1
    column_buffer = np.empty(EROSION_RUN + 2 * radius, np.uint8)
    for start in range(first, len(image) - first, EROSION_RUN):
        run = eroded[start : min(start + EROSION_RUN, len(image) - first)]
        column = column_buffer[: len(run) + 2 * radius]
        run[:] = 255
        column[:] = 255
        dy = 0
        for dx in range(radius, -1, -1):
            while dy <= half_heights[dx]:
                _lower(column, image[start - radius - dy * width :], image[start - radius + dy * width :])
                dy += 1
            _lower(run, column[radius - dx :], column[radius + dx :])


@njit(nogil=True, cache=True)
def _grow(marker: Cells, ceiling: Cells, width: int, grown: Cells) -> None:
    """One geodesic dilation."""
    left, centre, right, below = marker[width - 1 :], marker[width:], marker[width + 1 :], marker[2 * width :]
    limit, target = ceiling[width:], grown[width:]
    for i in range(len(below)):
        target[i] = min(limit[i], max(marker[i], left[i], centre[i], right[i], below[i]))


@njit(nogil=True, cache=True)
def _sweep(marker: Cells, ceiling: Cells, width: int) -> None:
    """Carries values down and right, then up and left, which leaves only winding paths to `_flood`."""
    carried = np.uint8(0)
    for i in range(width, len(marker)):
        carried = min(ceiling[i], max(marker[i], marker[i - width], carried))
        marker[i] = carried
    for i in range(len(marker) - width - 1, -1, -1):
        carried = min(ceiling[i], max(marker[i], marker[i + width], carried))
        marker[i] = carried


@njit(nogil=True, cache=True)
def _flood(marker: Cells, ceiling: Cells, width: int) -> None:
    """Finishes a swept reconstruction. The brightest cells spread first, so no cell is raised twice."""
    # One linked stack for each grey level. A cell enters at most once as a seed and once when it is raised.
    top = np.full(256, -1)
    cells, beneath = np.empty(2 * len(marker), np.int64), np.empty(2 * len(marker), np.int64)
    entries = 0
    for i in range(len(marker) - width):
        # The last sweep went up and left, so only the cells to the right and below can still be raised.
        value = marker[i]
        if (marker[i + 1] < min(value, ceiling[i + 1])) | (marker[i + width] < min(value, ceiling[i + width])):
            cells[entries], beneath[entries], top[value] = i, top[value], entries
            entries += 1
    for level in range(255, 0, -1):
        while top[level] >= 0:
            cell, top[level] = cells[top[level]], beneath[top[level]]
            for neighbour in (cell - width, cell + width, cell - 1, cell + 1):
                raised = min(level, ceiling[neighbour])
                if marker[neighbour] < raised:
                    marker[neighbour] = raised
                    cells[entries], beneath[entries], top[raised] = neighbour, top[raised], entries
                    entries += 1
