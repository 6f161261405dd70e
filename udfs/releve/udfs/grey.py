"""Grey from colours, and grey levels from any values."""

import numpy as np
from numpy.typing import NDArray

LUMA = {"R": 0.299, "G": 0.587, "B": 0.114}


def luma(colours: NDArray) -> NDArray[np.float32]:
    """Grey from red, green and blue, which lie along the third axis from the end."""
    return (colours * np.array(list(LUMA.values()), np.float32)[:, None, None]).sum(axis=-3)


def grey_levels(values: NDArray, black: float, white: float) -> NDArray[np.uint8]:
    """From 0 to 255. NaN becomes 0."""
    levels = (values - np.float32(black)) * np.float32(255 / (white - black))
    return np.rint(np.fmin(np.fmax(levels, 0), 255)).astype(np.uint8)
