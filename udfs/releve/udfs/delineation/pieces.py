"""Connected pieces of an image of labels. scipy's `label` would join different labels that touch."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

SIDES = ((-1, 0), (0, -1), (0, 1), (1, 0))


@njit(nogil=True, cache=True)
def connected_pieces(labels: NDArray) -> tuple[NDArray, NDArray]:
    """Numbers the 4-connected pieces of each label but 0 from 1, and gives the flat index of each one's first cell."""
    height, width = labels.shape
    pieces = np.zeros((height, width), np.int32)
    waiting = np.empty((height * width, 2), np.int32)
    first_cells = np.empty(height * width, np.intp)
    count = 0
    for first_row in range(height):
        for first_col in range(width):
            label = labels[first_row, first_col]
            if label == 0 or pieces[first_row, first_col]:
                continue
            first_cells[count] = first_row * width + first_col
            count += 1
            pieces[first_row, first_col] = count
            waiting[0, 0], waiting[0, 1] = first_row, first_col
            depth = 1
            while depth:
                depth -= 1
                row, col = waiting[depth, 0], waiting[depth, 1]
                for down, right in SIDES:
                    r, c = row + down, col + right
                    if 0 <= r < height and 0 <= c < width and labels[r, c] == label and not pieces[r, c]:
                        pieces[r, c] = count
                        waiting[depth, 0], waiting[depth, 1] = r, c
                        depth += 1
    return pieces, first_cells[:count].copy()
