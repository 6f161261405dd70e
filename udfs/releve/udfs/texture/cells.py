"""Array steps that the descriptors share."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray


def grey_image(grey: ArrayLike) -> np.ma.MaskedArray:
    """Raises ValueError unless it is one band of bytes."""
    image: np.ma.MaskedArray = np.ma.asarray(grey)
    if image.ndim != 2 or not image.size:
        raise ValueError(f"The image has shape {image.shape}. Give one band, as rows × columns.")
    if image.dtype != np.uint8:
        raise ValueError(f"The image holds {image.dtype}. Scale it to 0–255 and convert it to uint8.")
    return image


def inner(array: NDArray, margin: int, down: int = 0, right: int = 0) -> NDArray:
    """The array less `margin` on each side, or the neighbours of those cells at an offset within the margin."""
    rows, columns = array.shape
    return array[margin + down : rows - margin + down, margin + right : columns - margin + right]


def as_features(values: Mapping[str, NDArray], is_valid: NDArray[np.bool_]) -> dict[str, NDArray[np.float32]]:
    """Each array as float32, with NaN where a cell is not valid."""
    blank = np.where(is_valid, np.float32(0), np.float32("nan"))
    return {name: np.add(array, blank, dtype=np.float32) for name, array in values.items()}
