"""Haralick's features ("Textural features for image classification"), each computed when it is first asked for.

The matrix is symmetric, levels count from 0 and entropies are in bits.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from releve.udfs.texture.glcm_histograms import sum_over_histogram
from releve.udfs.texture.window_sums import window_sums

Cells = NDArray[np.float64]


class PairCodes:
    """One code for each unordered pair of levels, and a last one for a cell that has no pair."""

    def __init__(self, levels: int, most_pairs: int) -> None:
        self.levels = levels
        self.low, self.high = np.triu_indices(levels)
        self.no_pair = len(self.low)
        self.code_of = np.full((levels + 1, levels + 1), self.no_pair, np.uint16)
        self.code_of[self.low, self.high] = self.code_of[self.high, self.low] = np.arange(self.no_pair)
        counts = np.arange(2 * most_pairs + 1, dtype=np.float64)
        self.squares = counts * counts
        self.x_log_x = counts * np.log2(np.maximum(counts, 1))


class Windows:
    """The features of every whole window in an image of pair codes. NaN for a window without a pair."""

    def __init__(self, codes: NDArray[np.uint16], pairs: PairCodes, radius: int) -> None:
        self._codes, self._pairs, self._radius = codes, pairs, radius
        self._indices = codes.astype(np.intp)  # or each look-up would convert them
        self._sum, self._difference = pairs.low + pairs.high, pairs.high - pairs.low
        self._counts = window_sums(codes != pairs.no_pair, radius)
        self._n = np.where(self._counts > 0, self._counts, np.nan)

    def _average(self, value_of: NDArray[np.integer]) -> Cells:
        return window_sums(np.append(value_of, 0).astype(np.int32).take(self._indices), self._radius) / self._n

    def _over_histogram(self, term_of: Cells, *bins_of: NDArray[np.integer]) -> Cells:
        """A code whose bin is -1 is left out."""
        bins = np.full((len(bins_of), self._pairs.no_pair + 1), -1)
        bins[:, :-1] = bins_of
        n_bins = int(bins.max()) + 1
        out = np.zeros_like(self._n)
        sum_over_histogram(self._codes, (bins % (n_bins + 1)).astype(np.uint16), n_bins, term_of, out)
        return out

    def _entropy(self, *bins_of: NDArray[np.integer]) -> Cells:
        x_log_x, per_pair = self._pairs.x_log_x, len(bins_of)
        return (x_log_x[per_pair * self._counts] - self._over_histogram(x_log_x, *bins_of)) / (per_pair * self._n)

    @cached_property
    def _sum_squared(self) -> Cells:
        return self._average(self._sum**2)

    @cached_property
    def _sum_cubed(self) -> Cells:
        return self._average(self._sum**3)

    @cached_property
    def _level_entropy(self) -> Cells:
        return self._entropy(self._pairs.low, self._pairs.high)

    @cached_property
    def _mutual_information(self) -> Cells:
        return np.maximum(2 * self._level_entropy - self.entropy, 0)

    @cached_property
    def energy(self) -> Cells:
        is_equal = self._difference == 0
        equal, unequal = (
            self._over_histogram(self._pairs.squares, np.where(is_kept, np.cumsum(is_kept) - 1, -1))
            for is_kept in (is_equal, ~is_equal)
        )
        # A pair of unequal levels is shared between two entries of the matrix.
        return (equal + unequal / 2) / (self._n * self._n)

    @cached_property
    def entropy(self) -> Cells:
        # The order of two unequal levels is one more bit.
        return self._entropy(np.arange(self._pairs.no_pair)) + self._average(np.sign(self._difference))

    @cached_property
    def correlation(self) -> Cells:
        """1 in a flat window, where each level equals its partner."""
        return 1 - self.contrast / np.where(self.variance == 0, 1, 2 * self.variance)

    @cached_property
    def homogeneity(self) -> Cells:
        one = 2**30  # in fixed point, so that the running sums are exact
        return self._average(one // (1 + self._difference**2)) / one

    @cached_property
    def contrast(self) -> Cells:
        return self._average(self._difference**2)

    @cached_property
    def cluster_shade(self) -> Cells:
        mean = self.sum_average
        return self._sum_cubed - mean * (3 * self._sum_squared - 2 * mean * mean)

    @cached_property
    def cluster_prominence(self) -> Cells:
        mean = self.sum_average
        lower_terms = 4 * self._sum_cubed - mean * (6 * self._sum_squared - 3 * mean * mean)
        return self._average(self._sum**4) - mean * lower_terms

    @cached_property
    def haralick_correlation(self) -> Cells:
        """Haralick's formula comes to the same as `correlation`."""
        return self.correlation

    @cached_property
    def mean(self) -> Cells:
        return self.sum_average / 2

    @cached_property
    def variance(self) -> Cells:
        return (self.sum_variance + self.contrast) / 4

    @cached_property
    def dissimilarity(self) -> Cells:
        return self._average(self._difference)

    @cached_property
    def sum_average(self) -> Cells:
        return self._average(self._sum)

    @cached_property
    def sum_variance(self) -> Cells:
        return self._sum_squared - self.sum_average**2

    @cached_property
    def sum_entropy(self) -> Cells:
        return self._entropy(self._sum)

    @cached_property
    def difference_entropy(self) -> Cells:
        return self._entropy(self._difference)

    @cached_property
    def difference_variance(self) -> Cells:
        return self.contrast - self.dissimilarity**2

    @cached_property
    def information_correlation_1(self) -> Cells:
        """0 in a flat window."""
        return -self._mutual_information / np.where(self._level_entropy == 0, 1, self._level_entropy)

    @cached_property
    def information_correlation_2(self) -> Cells:
        return np.sqrt(1 - np.exp2(-2 * self._mutual_information))
