"""Sequential floating forward selection for each pair of classes, by the Hellinger distance between Gaussians.

The distance is sqrt(1 - exp(-B)), where B is Bhattacharyya's. The search works on B, which adds up over features.
"""

import math
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.scaling import centre_and_scale, standardise

# Added to every variance, as a share of the feature's variance over all classes.
RIDGE = 1e-4
# B at a Hellinger distance of 0.999, past which there is nothing left to separate.
SEPARATED = -math.log(1 - 0.999**2)
MOST_ROWS_PER_CLASS = 2_000
_BLOCK_FEATURES = 512


class Separation(NamedTuple):
    pairs: list[tuple[int, int, list[int], list[float]]]
    """Two class codes, the columns that separate them, and the distance on the training rows after each column."""
    ranking: list[int]
    """The chosen columns, by the number of pairs that chose them and then by the distance that they added."""


def sffs(
    features: NDArray, classes: NDArray, groups: NDArray, most_per_pair: int, seed: int, threads: int
) -> Separation:
    """Each pair gets one feature, and more while they add more than the luckiest useless one would.

    A missing value takes the feature's mean. The seed draws the rows of a very large class.
    """
    centre, scale = centre_and_scale(features)
    columns = np.flatnonzero(scale) if scale.any() else np.array([0])
    codes, random = np.unique(classes).tolist(), np.random.default_rng(seed)
    members = [random.permutation(np.flatnonzero(classes == code))[:MOST_ROWS_PER_CLASS] for code in codes]

    def describe(rows: NDArray) -> _Class:
        rows = np.sort(rows)
        return _Class(standardise(features[rows], centre, scale)[:, columns], groups[rows])

    with ThreadPoolExecutor(threads) as pool:
        described = dict(zip(codes, pool.map(describe, members), strict=True))
    pairs, added = [], defaultdict[int, float](float)
    for first, second in combinations(codes, 2):
        pair = _Pair(described[first], described[second])
        chosen = max((pair.search(start, most_per_pair) for start in pair.starts()), key=pair.distance)
        distances = [math.sqrt(-math.expm1(-pair.distance(chosen[: n + 1]))) for n in range(len(chosen))]
        pairs.append((first, second, columns[chosen].tolist(), distances))
        for column, gain in zip(pairs[-1][2], np.diff(distances, prepend=0), strict=True):
            added[column] += gain
    counts = Counter(column for _, _, chosen, _ in pairs for column in chosen)
    ranking = sorted(counts, key=lambda column: (-counts[column], -added[column], column))
    return Separation(pairs, ranking or [int(columns[0])])


class _Class:
    def __init__(self, rows: NDArray, groups: NDArray) -> None:
        self.n_rows, self.mean = len(rows), rows.mean(axis=0)
        self.deviations = np.ascontiguousarray((rows - self.mean).T) / math.sqrt(max(len(rows) - 1, 1))
        """(features, rows), scaled so that their products are covariances."""
        self.variances = np.einsum("fr,fr->f", self.deviations, self.deviations)
        _, sizes = np.unique(groups, return_counts=True)
        self.n_groups = len(sizes)
        sums = np.add.reduceat((rows - self.mean)[np.argsort(groups, kind="stable")], sizes.cumsum() - sizes)
        self.group_terms = sums / len(rows) * math.sqrt(len(sizes) / max(len(sizes) - 1, 1))
        """(groups, features). Their squares add up to the variance of the class's mean."""
        self.partners = self._most_correlated()
        self._covariances: dict[int, NDArray] = {}

    def covariances(self, chosen: list[int]) -> NDArray:
        """(chosen, features)."""
        for column in set(chosen) - self._covariances.keys():
            self._covariances[column] = self.deviations @ self.deviations[column]
        return np.array([self._covariances[column] for column in chosen])

    def independent_rows(self, chosen: list[int], slopes: NDArray, variances: NDArray) -> NDArray:
        """How many rows the class is worth, for what the chosen features leave unexplained in each other one."""
        if self.n_groups in (1, self.n_rows):
            return np.full(len(variances), self.n_groups)
        left = self.group_terms - self.group_terms[:, chosen] @ slopes
        worth = np.clip(variances / (np.einsum("gf,gf->f", left, left) + 1e-12), self.n_groups, self.n_rows)
        # Among many features, some have groups that agree by luck.
        return np.minimum(worth, np.median(worth))

    def _most_correlated(self) -> NDArray:
        units = (self.deviations / np.sqrt(self.variances + 1e-12)[:, None]).astype(np.float32)
        partners = []
        for start in range(0, len(units), _BLOCK_FEATURES):
            correlations = np.abs(units[start : start + _BLOCK_FEATURES] @ units.T)
            # Neither itself nor a copy.
            correlations[correlations > 0.99999] = 0
            partners.append(correlations.argmax(axis=1))
        return np.concatenate(partners)


class _Pair:
    """Arrays have a first axis of three: the covariance of each class, and their mean."""

    def __init__(self, first: _Class, second: _Class) -> None:
        self.classes, self.difference = (first, second), first.mean - second.mean
        # A class's covariance is drawn towards the pair's by 1 / its groups: few groups say little of its shape.
        own, other = 0.5 / first.n_groups, 0.5 / second.n_groups
        self.mixture = np.array([[1 - own, own], [other, 1 - other], [(1 - own + other) / 2, (1 + own - other) / 2]])
        self.variances = self.mixture @ [first.variances, second.variances] + RIDGE

    def starts(self) -> list[int]:
        """The best feature, and one of the best couple: two that separate only together are closely correlated."""
        alone = _gain(self.difference, self.variances)
        firsts = np.tile(np.arange(len(alone)), 2)
        seconds = np.concatenate([side.partners for side in self.classes])
        covariances = self.mixture @ [
            np.concatenate(
                [np.einsum("fr,fr->f", own.deviations, own.deviations[side.partners]) for side in self.classes]
            )
            for own in self.classes
        ]
        slopes = covariances / self.variances[:, firsts]
        left = self.difference[seconds] - slopes[2] * self.difference[firsts]
        together = alone[firsts] + _gain(left, self.variances[:, seconds] - slopes * covariances)
        best = together.argmax()
        of_couple = max(sorted([firsts[best], seconds[best]]), key=lambda column: alone[column])
        return list(dict.fromkeys([int(alone.argmax()), int(of_couple)]))

    def search(self, start: int, most: int) -> list[int]:
        """It may pass the limit by one, from where a backward step can find a better set within it."""
        chosen = [start]
        best = {1: (self.distance(chosen), chosen)}
        while len(chosen) <= most and best[len(chosen)][0] < SEPARATED and (column := self._next(chosen)) is not None:
            chosen = [*chosen, column]
            best[len(chosen)] = max(best.get(len(chosen), (-1.0, [])), (self.distance(chosen), chosen))
            chosen = best[len(chosen)][1]
            while len(chosen) > 2:
                fewer = max(([kept for kept in chosen if kept != gone] for gone in chosen), key=self.distance)
                if self.distance(fewer) <= best[len(fewer)][0] + 1e-9:
                    break
                chosen, best[len(fewer)] = fewer, (self.distance(fewer), fewer)
        return best[min(len(chosen), most)][1]

    def distance(self, chosen: list[int]) -> float:
        """Bhattacharyya's."""
        within, difference = self._within(chosen), self.difference[chosen]
        first, second, both = np.linalg.slogdet(within)[1]
        return max(difference @ np.linalg.solve(within[2], difference) / 8 + both / 2 - (first + second) / 4, 0.0)

    def _within(self, chosen: list[int]) -> NDArray:
        own = [side.covariances(chosen)[:, chosen] for side in self.classes]
        return np.einsum("mc,cij->mij", self.mixture, own) + RIDGE * np.eye(len(chosen))

    def _next(self, chosen: list[int]) -> int | None:
        """The feature that adds most, among those that add more than chance. All are regressed on the chosen."""
        across = np.tensordot(self.mixture, [side.covariances(chosen) for side in self.classes], 1)
        inverses, difference = np.linalg.inv(self._within(chosen)), self.difference[chosen]
        slopes = inverses @ across
        variances = np.maximum(self.variances - np.einsum("mcf,mcf->mf", slopes, across), RIDGE)
        gains = _gain(self.difference - difference @ slopes[2], variances)
        sizes = [side.independent_rows(chosen, slopes[2], variances[2]) for side in self.classes]
        gains[gains <= _chance_gain(sizes[0], sizes[1], len(chosen), difference @ inverses[2] @ difference)] = 0
        gains[chosen] = 0
        return int(gains.argmax()) if gains.any() else None


def _gain(difference: NDArray, variances: NDArray) -> NDArray:
    """Bhattacharyya's distance in one dimension. Rounded, so that of two copies the first is always taken."""
    spread = np.log(variances[2] ** 2 / (variances[0] * variances[1])) / 4
    return (difference**2 / variances[2] / 8 + spread).round(9)


def _chance_gain(first: NDArray, second: NDArray, n_chosen: int, mahalanobis_squared: float) -> NDArray:
    """About the most that any useless candidate adds, in classes worth `first` and `second` independent rows.

    The means' part is an F test for one more variable in a discriminant, corrected for the number of candidates.
    Each new variance and covariance can differ by chance too.
    """
    freedom, error = np.maximum(first + second - 2 - n_chosen, 1), 1 / first + 1 / second
    t_squared = freedom * np.expm1((2 * math.log(len(first)) + 3) / (freedom - 0.5))
    of_means = (error + mahalanobis_squared / (first + second)) * t_squared
    return (of_means + 3 * (n_chosen + 1) * error) * (first + second) / freedom / 8
