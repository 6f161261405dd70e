"""Uncertain places of a map, spread over it."""

import math

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.reference.population import lattice
from releve.warehouse.storage.maps import StoredMap

MOST_PLACES = 500
"""Of one map."""
_CELLS_LOOKED_AT = 250_000
_SQUARES = 10 * MOST_PLACES
_APPLICABLE_PCT = 100


def square_side(n_cells: int) -> int:
    """In cells. Only the most doubtful place of each such square contends for the queue."""
    return math.ceil(math.sqrt(max(n_cells, 1) / _SQUARES))


def judged_cells(stored: StoredMap, n_cells: int, threads: int) -> dict[str, NDArray]:
    """What the map says of the observed cells on a lattice, which is wider the larger the map."""
    spacing = math.ceil(math.sqrt(max(n_cells, 1) / _CELLS_LOOKED_AT))
    is_observed = np.array([*(own.is_observed for own in stored.outcomes), False])

    def read(window: Window) -> NDArray:
        rows, cols = lattice(window, spacing)
        cells = rows - window.row, cols - window.col
        outcomes, confidence = stored.read(window)[cells], stored.read_layer("confidence", window)[cells]
        has_distance = "dissimilarity" in stored.layers
        distance = stored.read_layer("dissimilarity", window)[cells] if has_distance else np.zeros(len(rows))
        return np.array([rows, cols, outcomes, confidence, distance])[:, is_observed[outcomes]]

    rows, cols, outcomes, confidence, distance = np.hstack([np.empty((5, 0)), *in_order(read, stored.windows, threads)])
    return {
        "row": rows.astype(np.int64),
        "col": cols.astype(np.int64),
        "outcome": outcomes.astype(np.int64),
        "confidence": np.nan_to_num(confidence) / 100,
        "is_dissimilar": distance > _APPLICABLE_PCT,
    }


def spread_out(rows: NDArray, cols: NDArray, doubt: NDArray, n_cells: int) -> NDArray[np.intp]:
    """Positions of the places to visit, in order. However many are taken from the start, they are spread out.

    Doubt counts for less near a place that is already taken. Near is half the distance at which as many places would
    lie if they covered the map evenly. No two are neighbours.
    """
    distance, chosen = np.full(len(doubt), np.inf), list[int]()
    closest = max(2, square_side(n_cells))
    while len(chosen) < MOST_PLACES:
        near = math.sqrt(n_cells / (len(chosen) + 1)) / 2
        worth = np.where(distance < closest, 0, doubt * np.minimum(distance / near, 1))
        if not worth.any():
            break
        chosen.append(best := int(worth.argmax()))
        distance = np.minimum(distance, np.hypot(rows - rows[best], cols - cols[best]))
    return np.array(chosen, np.intp)
