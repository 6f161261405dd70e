"""Bootstrap draws of whole groups, and the votes that rows get from the draws that leave them out.

Votes are a (draws, rows) array of class codes, with -1 where a draw gave a row no vote.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

NO_VOTE = -1
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(count) for count in range(16)])

Result = TypeVar("Result")


class Majority(NamedTuple):
    """Per row. One that was never out of bag has class -1, unambiguity NaN and a count of 0."""

    classes: NDArray[np.int16]
    unambiguity: NDArray[np.float64]
    """The winning class's share of the row's votes."""
    n_out_of_bag: NDArray[np.int32]


def bootstrap_counts(group_names: NDArray, draws: int, seed: int) -> NDArray[np.uint8]:
    """How often each draw takes each group: (draws, groups), Poisson with mean 1.

    A count depends only on the group's name, the draw's number and the seed. So experiments on different
    groups, or with more draws, share the bootstraps that they have in common.
    """
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8).digest() for name in group_names)
    states = np.frombuffer(b"".join(digests), "<u8").copy()
    counts = np.empty((draws, len(states)), np.uint8)
    for taken in counts:
        # SplitMix64, a stream for each group. NumPy's generators cannot step many streams at once.
        states += np.uint64(0x9E3779B97F4A7C15)
        bits = (states ^ (states >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
        taken[:] = np.searchsorted(_POISSON_CDF, (bits ^ (bits >> 31)) / 2.0**64)
    return counts


def map_draws(
    function: Callable[[NDArray, int], Result], counts: NDArray, seed: int, threads: int
) -> Iterator[tuple[int, Result]]:
    """Each draw's number and `function(its counts, its own seed)`, in order. Draws that take nothing are skipped."""
    draws = np.flatnonzero(counts.any(axis=1)).tolist()
    seeds = np.random.SeedSequence(seed).generate_state(len(counts)).tolist()
    with ThreadPoolExecutor(threads) as pool:
        yield from zip(draws, pool.map(lambda draw: function(counts[draw], seeds[draw]), draws), strict=True)


def majority(votes: NDArray, n_classes: int) -> Majority:
    """Each row's most frequent vote. A tie goes to the class that got there first, which favours no code."""
    tally = _Tally(votes.shape[1], n_classes)
    tally.add(votes)
    n_votes = tally.counts.sum(axis=1, dtype=np.int32)
    return Majority(tally.leaders, tally.most / np.where(n_votes, n_votes, np.nan), n_votes)


def accuracy_curve(votes: NDArray, classes: NDArray, sizes: Sequence[int] | NDArray) -> NDArray[np.float64]:
    """For each n in `sizes`, the accuracy of the first n draws' majority on the rows that have a vote by then."""
    stops, order = np.unique(np.asarray(sizes, int), return_inverse=True)
    if ((stops < 0) | (stops > len(votes))).any():
        raise ValueError(f"Sizes must be from 0 to the {len(votes)} draws, not {stops.tolist()}.")
    tally = _Tally(len(classes), int(votes.max(initial=0)) + 1)
    accuracies = []
    for stretch in np.split(votes, stops)[:-1]:
        tally.add(stretch)
        is_right = (tally.leaders == classes)[tally.most > 0]
        accuracies.append(is_right.mean() if len(is_right) else np.nan)
    return np.array(accuracies)[order]


class _Tally:
    def __init__(self, n_rows: int, n_classes: int) -> None:
        self.counts = np.zeros((n_rows, n_classes), np.int32)
        self.most = np.zeros(n_rows, np.int32)
        self.leaders = np.full(n_rows, NO_VOTE, np.int16)

    def add(self, votes: NDArray) -> None:
        for draw in votes:
            rows = np.flatnonzero(draw != NO_VOTE)
            cells = rows, draw[rows]
            self.counts[cells] = totals = self.counts[cells] + 1
            ahead = rows[totals > self.most[rows]]
            self.most[ahead] += 1
            self.leaders[ahead] = draw[ahead]
