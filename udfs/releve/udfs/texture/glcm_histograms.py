"""The histogram of every square window of an image of codes, at a cost that does not depend on the window's size.

Only integers are carried from one window to the next, so a result does not depend on where the image starts.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(nogil=True, cache=True)
def sum_over_histogram(
    codes: NDArray[np.uint16],
    bins_of: NDArray[np.uint16],
    n_bins: int,
    term_of: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None:
    """Adds to `out` the sum of `term_of[count]` over each window's histogram. `out` has one cell per window.

    A code counts once in each of `bins_of[:, code]`. The bin numbered `n_bins` takes what is to be left out.
    """
    height, width = codes.shape
    side = height - len(out) + 1
    columns = np.zeros((n_bins + 1, width), np.uint32)
    for y in range(height):
        for bin_of in bins_of:
            for x in range(width):
                columns[bin_of[codes[y, x]], x] += 1
        top = y - side + 1
        if top < 0:
            continue
        sums = out[top]
        for index in range(n_bins):
            leaving, entering = columns[index], columns[index, side - 1 :]
            # Unsigned, which spares the test for a negative index.
            count = np.uint64(0)
            for x in range(side - 1):
                count += leaving[x]
            for x in range(len(sums)):
                count += entering[x]
                sums[x] += term_of[count]
                count -= leaving[x]
        for bin_of in bins_of:
            for x in range(width):
                columns[bin_of[codes[top, x]], x] -= 1
