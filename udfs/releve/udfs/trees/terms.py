"""The last step of either way of scoring: adding what rows' leaves hold to their scores."""

from numba import njit, uint32, uint64
from numpy.typing import NDArray


@njit(nogil=True, cache=True)
def add_terms(pending: NDArray, count: int, term_score: NDArray, term_value: NDArray, scores: NDArray) -> None:
    """Each of the first `count` entries of `pending` is a row, and the start and stop of its terms."""
    # A pass adds one term to every row. A loop over each row's own terms would mispredict its end.
    while count:
        n_kept = 0
        for i in range(count):
            row, term, stop = pending[i, 0], pending[i, 1], pending[i, 2]
            if term < stop:
                scores[row, uint32(term_score[term])] += term_value[term]
            kept = uint64(n_kept)
            pending[kept, 0], pending[kept, 1], pending[kept, 2] = row, term + 1, stop
            n_kept += term + 1 < stop
        count = n_kept
