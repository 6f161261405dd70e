"""Cleaning a map. A cell's result depends only on the cells within a known reach, so tiles agree."""

import math

import numpy as np
from numpy.typing import NDArray

NO_CLASS = -1
_FLOOR = np.float32(0.01)


def smoothed(probabilities: NDArray, is_asked: NDArray[np.bool_], radius: int) -> NDArray[np.float32]:
    """(classes, asked cells) in and out: each cell's own probabilities and the mean of its square, averaged in logs.

    The neighbours thus act as a prior. They decide a doubtful cell, and a sure one, such as of a hedge, stands.
    """
    (height, width), side = is_asked.shape, 2 * radius + 1
    plane = np.zeros((height + side - 1, width + side - 1), np.float32)
    inner = plane[radius : radius + height, radius : radius + width]
    is_whole = bool(is_asked.all())

    def sums(values: NDArray | float) -> NDArray:
        if is_whole and np.ndim(values):
            inner[:] = np.reshape(values, inner.shape)
        else:
            inner[is_asked] = values
        # A running sum would round differently from tile to tile.
        down = plane[:height] + plane[1 : 1 + height]
        for step in range(2, side):
            down += plane[step : step + height]
        across = down[:, :width] + down[:, 1 : 1 + width]
        for step in range(2, side):
            across += down[:, step : step + width]
        return across.ravel() if is_whole else across[is_asked]

    shares, result = 1 / sums(1.0), np.empty(probabilities.shape, np.float32)
    for own, out in zip(probabilities, result, strict=True):
        out[:] = own
        prior = sums(out)
        prior *= shares
        prior += _FLOOR / len(result)
        out *= prior
        np.sqrt(out, out=out)
    result /= np.maximum(result.sum(axis=0), np.float32(1e-30))
    return result


def steadied(classes: NDArray, before: NDArray, after: NDArray) -> NDArray:
    """Where the years on both sides agree, the year between them does too."""
    return np.where((before == after) & (before != NO_CLASS) & (classes != NO_CLASS), before, classes)


def sieve_reach(min_cells: int) -> int:
    """How far from a cell `sieved` looks."""
    return 2 * _longest(min_cells) + 1 if min_cells > 1 else 0


def sieved(classes: NDArray, min_cells: int) -> NDArray:
    """Each patch of fewer cells takes the class of the larger patches with which it shares most edges.

    Cells that touch at a corner are one patch. A long, thin patch is kept, as is one that touches no larger one.
    """
    from skimage.measure import label

    patches, count = label(classes, background=NO_CLASS, return_num=True, connectivity=2)
    is_small = np.bincount(patches.ravel(), minlength=count + 1) < min_cells
    is_small[0] = False
    rows, cols = np.nonzero(is_small[patches])
    own = patches[rows, cols]
    for along in (rows, cols):
        first, last = np.full(count + 1, along.max(initial=0)), np.zeros(count + 1, along.dtype)
        np.minimum.at(first, own, along)
        np.maximum.at(last, own, along)
        is_small &= last - first < _longest(min_cells)
    rows, cols, own = (values[is_small[own]] for values in (rows, cols, own))

    settled = np.pad(np.where(is_small[patches], NO_CLASS, classes), 1, constant_values=NO_CLASS)
    beside = np.concatenate([settled[rows + 1 + dy, cols + 1 + dx] for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1))])
    span = int(classes.max(initial=0)) + 1
    pairs, edges = np.unique((np.tile(own, 4).astype(np.int64) * span + beside)[beside != NO_CLASS], return_counts=True)
    patch, neighbour = np.divmod(pairs[np.lexsort((pairs, -edges, pairs // span))], span)
    taken = np.full(count + 1, NO_CLASS, classes.dtype)
    firsts = np.unique(patch, return_index=True)[1]
    taken[patch[firsts]] = neighbour[firsts]
    return np.where(taken[patches] == NO_CLASS, classes, taken[patches])


def _longest(min_cells: int) -> int:
    """The most cells from end to end of a patch that counts as small."""
    return min(min_cells - 1, math.ceil(3 * math.sqrt(min_cells)))
