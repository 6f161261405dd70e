"""How many cells to draw, and from which strata."""

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError

Z_95 = 1.959964
FEWEST_FOR_A_VARIANCE = 2
USUAL_FLOOR = 30
MAX_UNITS = 100_000
# Held-out labels are purer than a map's cells, and a stratum that is taken for faultless would get no sample.
_ACCURACY_LIMITS = (0.5, 0.9)


def allocate(
    n_cells: NDArray, areas: NDArray, accuracies: NDArray, floor: int, precision: float | None, size: int | None
) -> NDArray[np.int64]:
    """Units for each stratum: Neyman's allocation for the user's accuracies that are expected, above a floor.

    They add up to `size`, or else are the fewest that give overall accuracy a 95% interval of ± `precision`.
    Each class's share of the area is then at least as precise.
    """
    expected = np.clip(accuracies, *_ACCURACY_LIMITS)
    weights = areas / areas.sum() * np.sqrt(expected * (1 - expected))
    if size is not None:
        if size < (fewest := np.minimum(FEWEST_FOR_A_VARIANCE, n_cells).sum()):
            raise StudyError(f"A size of {size} is too small for {len(n_cells)} strata. It takes {fewest} or more.")
        floor = min(floor, max(size // len(n_cells), FEWEST_FOR_A_VARIANCE))

    def shares(scale: float) -> NDArray:
        return np.minimum(np.maximum(scale * weights, floor), n_cells)

    def is_enough(units: NDArray) -> bool:
        if precision is None:
            return units.sum() >= size
        return Z_95**2 * np.sum(weights**2 * (1 / units - 1 / n_cells)) <= precision**2

    low, high = 0.0, 2 * float(np.max(n_cells / weights))
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(shares(middle)) else (middle, high)
    if size is None:
        return np.ceil(shares(high)).astype(np.int64)
    units = np.floor(shares(high)).astype(np.int64)
    units[np.argsort(units - shares(high), kind="stable")[: min(size, n_cells.sum()) - units.sum()]] += 1
    return units
