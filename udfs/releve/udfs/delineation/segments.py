"""What every way of delineating returns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Segments(NamedTuple):
    """Labels are 0 for no object, else 1 to n. Label k is one 4-connected piece that holds seed k - 1."""

    labels: NDArray[np.int32]
    seed_rows: NDArray[np.intp]
    seed_cols: NDArray[np.intp]
