"""Bringing features to mean 0 and standard deviation 1."""

import numpy as np
from numpy.typing import NDArray


def centre_and_scale(features: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each feature's mean, and 1 over its standard deviation: 0 if it is constant or known in under two rows."""
    is_known = np.isfinite(features)
    counts = is_known.sum(axis=0)
    centre = features.sum(axis=0, dtype=np.float64, where=is_known) / np.maximum(counts, 1)
    rows = standardise(features, centre, np.ones(len(centre)))
    deviations = np.sqrt(np.einsum("rf,rf->f", rows, rows) / np.maximum(counts - 1, 1))
    varies = deviations > 1e-12 * np.abs(centre)
    return centre, np.divide(1, deviations, out=np.zeros(len(centre)), where=varies)


def standardise(features: NDArray, centre: NDArray, scale: NDArray) -> NDArray[np.float64]:
    """Centred and scaled, with 0 for a missing or infinite value."""
    rows = np.subtract(features, centre, order="C")
    rows[~np.isfinite(rows)] = 0
    return rows * scale
