"""Images of patches, as uint8 (patches, bands, side, side): filling their gaps, and describing their texture."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from releve.udfs.descriptors.base import Descriptor
from releve.udfs.descriptors.binary_patterns import BinaryPatterns
from releve.udfs.descriptors.glcm import Glcm
from releve.udfs.grey import luma

MIN_SIDE = 6
"""Of a patch, and of the coarsest copy that its texture is measured on."""
_PERCENTILES = (10, 50, 90)
_GLCM = ("contrast", "homogeneity", "entropy", "correlation")
_GREYS_PER_SPREAD = 48

Measure = Callable[[NDArray], list[NDArray]]


def mirror_into_gaps(image: NDArray, is_gap: NDArray[np.bool_]) -> None:
    """A gap takes the pixel opposite it across the nearest known pixel, or else that pixel. A constant would look
    like a field or a lake."""
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(is_gap, return_distances=False, return_indices=True)
    opposite = np.clip(2 * nearest[:, is_gap] - np.argwhere(is_gap).T, 0, len(is_gap) - 1)
    rows, cols = nearest[:, opposite[0], opposite[1]]
    image[:, is_gap] = image[:, rows, cols]


def texture_names(side: int) -> list[str]:
    return [name for _, names, _ in _measures(side) for name in names]


def patch_texture(images: NDArray[np.uint8], wanted: Collection[str]) -> dict[str, NDArray]:
    """At least the wanted among `texture_names`, with a value for each patch."""
    copies = {1: luma(images) if images.shape[1] == 3 else images[:, 0].astype(np.float32)}
    found: dict[str, NDArray] = {}
    for scale, names, measure in _measures(images.shape[-1]):
        if scale not in copies:
            copies[scale] = _halved(copies[scale // 2])
        if any(name in wanted for name in names):
            found.update(zip(names, measure(copies[scale]), strict=True))
    return found


def _measures(side: int) -> Iterator[tuple[int, list[str], Measure]]:
    """Each with the number of pixels across that it averages into one. Only the first follows brightness."""
    yield 1, [f"grey_{name}" for name in ("mean", "spread", *(f"p{own}" for own in _PERCENTILES))], _grey_statistics
    for scale in (2**power for power in range(5) if side >> power >= MIN_SIDE):
        radius = ((side // scale) - 3) // 2
        patterns = BinaryPatterns(1, radius)
        yield scale, [f"detail{scale}_p{own}" for own in _PERCENTILES], _detail
        yield scale, [f"glcm{scale}_{name}" for name in _GLCM], partial(_co_occurrence, radius)
        yield scale, [f"lbp{scale}_{name}" for name in patterns.names], partial(_patterns, patterns)


def _halved(grey: NDArray) -> NDArray:
    even = grey[:, : grey.shape[1] // 2 * 2, : grey.shape[2] // 2 * 2]
    return (even[:, ::2, ::2] + even[:, 1::2, ::2] + even[:, ::2, 1::2] + even[:, 1::2, 1::2]) / 4


def _grey_statistics(grey: NDArray) -> list[NDArray]:
    flat = grey.reshape(len(grey), -1)
    return [flat.mean(axis=1), flat.std(axis=1), *np.percentile(flat, _PERCENTILES, axis=1)]


def _detail(grey: NDArray) -> list[NDArray]:
    """Differences between neighbours as a share of their brightness, which exposure leaves as they are."""
    own, right, below = grey[:, :-1, :-1], grey[:, :-1, 1:], grey[:, 1:, :-1]
    steps = (np.abs(own - right) + np.abs(own - below)) / np.maximum(own + right + below, 3)
    return list(np.percentile(steps.reshape(len(grey), -1), _PERCENTILES, axis=1))


def _co_occurrence(radius: int, grey: NDArray) -> list[NDArray]:
    levels = _standardised(grey)
    along, down = (_of_whole(Glcm(radius, offset, 8), levels, _GLCM) for offset in ((1, 0), (0, 1)))
    return [(first + second) / 2 for first, second in zip(along, down, strict=True)]


def _patterns(patterns: BinaryPatterns, grey: NDArray) -> list[NDArray]:
    return _of_whole(patterns, _standardised(grey), patterns.names)


def _standardised(grey: NDArray) -> NDArray[np.uint8]:
    """Each patch at one brightness and contrast."""
    flat = grey.reshape(len(grey), -1)
    scores = (flat - flat.mean(axis=1, keepdims=True)) / np.maximum(flat.std(axis=1, keepdims=True), 1)
    return np.clip(128 + _GREYS_PER_SPREAD * scores, 0, 255).astype(np.uint8).reshape(grey.shape)


def _of_whole(descriptor: Descriptor, levels: NDArray[np.uint8], names: tuple[str, ...]) -> list[NDArray]:
    """With the patches one below another, the window around each one's middle holds that patch alone."""
    side = 2 * descriptor.margin + 1
    column = np.ascontiguousarray(levels[:, :side, :side]).reshape(-1, side)
    found = descriptor.compute(column, np.ones(column.shape, bool), names)
    return [found[name][::side, 0] for name in names]
