"""For a block of rows, the bitset of those at or below any of an ensemble's thresholds.

A value is replaced by its rank among its feature's thresholds, and the rank is cut into a high and a low
digit. The table has a bitset for each digit: the rows whose own digit is at most that. A row is at or below a
threshold if its high digit is lower, or if neither of its digits is higher. So a feature with n thresholds
needs about 2√n bitsets instead of n, and the table stays in cache.
"""

import numpy as np
from numba import njit, uint32, uint64
from numpy.typing import NDArray

from releve.udfs.trees.bitsets import load, no_rows, store
from releve.udfs.trees.packed import PackedTrees

# A feature's column in the input, its stretch of the thresholds, and where its digits begin in the table.
_FEATURE = np.dtype([(name, "i8") for name in ("column", "start", "stop", "low_bits", "high", "low")])
# A feature's range is cut into equal bins. A search starts at its value's bin, and spans the fullest bin.
_BINS = np.dtype([("origin", "f8"), ("per_unit", "f8"), ("start", "i8"), ("count", "i8"), ("span", "i8")])
_MOST_BINS = 8192
_MISSING = 2**32 - 1


class TableLayout:
    """First an empty bitset, then each feature's missing rows, then each feature's high and low digits.

    Split i sends left `table[high[i]] | table[high[i] + 1] & table[low[i]] | table[missing[i]]`.
    """

    def __init__(self, trees: PackedTrees) -> None:
        tested = trees.feature[trees.is_split]
        order = np.argsort(tested.astype(np.min_scalar_type(trees.n_features)), kind="stable")
        by_feature = np.split(order, np.searchsorted(tested[order], trees.used_features, side="right"))[:-1]
        self.features = np.empty(len(by_feature), _FEATURE)
        self.high, self.low, self.missing = np.empty((3, len(tested)), np.uint32)
        thresholds, start, high = [np.empty(0)], 0, 1 + len(by_feature)
        for i, (column, splits) in enumerate(zip(trees.used_features, by_feature, strict=True)):
            distinct, rank = np.unique(trees.threshold[splits], return_inverse=True)
            low_bits = len(distinct).bit_length() // 2
            low = high + (len(distinct) >> low_bits) + 2
            self.features[i] = column, start, start + len(distinct), low_bits, high, low
            self.high[splits] = high + (rank >> low_bits)
            self.low[splits] = low + (rank & (2**low_bits - 1))
            self.missing[splits] = (1 + i) * trees.missing_left[splits]
            thresholds.append(distinct)
            start, high = start + len(distinct), low + 2**low_bits
        self.size = high
        self._thresholds = np.concatenate(thresholds)
        self._bins, firsts, start = np.empty(len(by_feature), _BINS), [np.empty(0, np.uint32)], 0
        for i, distinct in enumerate(thresholds[1:]):
            origin, per_unit, span, own = _binned(distinct)
            self._bins[i] = origin, per_unit, start, len(own), span
            firsts.append(own)
            start += len(own)
        self._firsts = np.concatenate(firsts)

    def ranks(self, values: NDArray) -> NDArray[np.uint32]:
        """(used features, rows): how many of its feature's thresholds lie below each value."""
        ranks = np.empty((len(self.features), len(values)), np.uint32)
        _rank(values, self.features, self._thresholds, self._bins, self._firsts, ranks)
        return ranks


def _binned(thresholds: NDArray) -> tuple[float, float, int, NDArray[np.uint32]]:
    """Where the bins begin, how many there are to a unit, a search's span, and where it starts for each bin."""
    thresholds, count = thresholds.astype(np.float64), min(2 * len(thresholds), _MOST_BINS)
    # A few stray thresholds would crowd all the others into one bin.
    stray = len(thresholds) // 512
    lowest, highest = np.clip(thresholds[[stray, -1 - stray]], -1e38, 1e38)
    per_unit = count / max(highest - lowest, 1e-38)
    with np.errstate(over="ignore"):
        sizes = np.bincount(np.clip((thresholds - lowest) * per_unit, 0, count - 1).astype(np.intp), minlength=count)
    span = sizes.max()
    return lowest, per_unit, span, np.minimum(sizes.cumsum() - sizes, len(thresholds) - span).astype(np.uint32)


@njit(nogil=True, cache=True)
def _rank(
    values: NDArray, features: NDArray, thresholds: NDArray, bins: NDArray, firsts: NDArray, ranks: NDArray
) -> None:
    # Many binary searches advance in step, without branches, so the processor overlaps their loads.
    sought = np.empty(256)
    for i in range(len(features)):
        feature = features[i]
        among = thresholds[feature.start : feature.stop]
        origin, per_unit, last = bins[i].origin, bins[i].per_unit, bins[i].count - 1.0
        first_of_bin = firsts[bins[i].start :]
        for start in range(0, len(values), len(sought)):
            found = ranks[i, start : start + len(sought)]
            for j in range(len(found)):
                sought[j] = values[uint64(start + j), uint64(feature.column)]
            for j in range(len(found)):
                place = (sought[j] - origin) * per_unit
                found[j] = np.uint32(min(place, last) if place > 0 else 0.0)
            for j in range(len(found)):
                found[j] = first_of_bin[found[j]]
            span = bins[i].span
            while span > 1:
                half = span // 2
                for j in range(len(found)):
                    found[j] += uint32(half) * uint32(among[found[j] + uint32(half)] < sought[j])
                span -= half
            for j in range(len(found)):
                found[j] = found[j] + uint32(among[found[j]] < sought[j]) if sought[j] == sought[j] else _MISSING


@njit(nogil=True, cache=True)
def fill_table(ranks: NDArray, start: int, n_rows: int, features: NDArray, table: NDArray) -> bool:
    """Fills the table for a block of rows. Returns whether any of their values is missing."""
    has_missing = False
    for i in range(len(table)):
        store(table, i, no_rows())
    for i in range(len(features)):
        feature = features[i]
        high, low, low_bits = feature.high, feature.low, feature.low_bits
        for row in range(n_rows):
            rank, word, bit = ranks[i, uint64(start + row)], uint64(row >> 6), uint64(1) << uint64(row & 63)
            if rank == _MISSING:
                table[1 + i, word] |= bit
                has_missing = True
            else:
                table[uint64(high + 1 + (rank >> low_bits)), word] |= bit
                table[uint64(low + (rank & ((1 << low_bits) - 1))), word] |= bit
        for digit in range(high + 1, low + (1 << low_bits)):
            if digit != low:
                store(table, digit, load(table, digit) | load(table, digit - 1))
    return has_missing
