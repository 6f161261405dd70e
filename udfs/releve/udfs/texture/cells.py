"""Array steps that the descriptors share."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray


def inner(array: NDArray, margin: int, down: int = 0, right: int = 0) -> NDArray:
    """The array less `margin` on each side, or the neighbours of those cells at an offset within the margin."""
    rows, columns = array.shape
    return array[margin + down : rows - margin + down, margin + right : columns - margin + right]


def as_features(values: Mapping[str, NDArray], is_valid: NDArray[np.bool_]) -> dict[str, NDArray[np.float32]]:
    """Each array as float32, with NaN where a cell is not valid."""
    blank = np.where(is_valid, np.float32(0), np.float32("nan"))
    return {name: np.add(array, blank, dtype=np.float32) for name, array in values.items()}
