"""Simulated training sets and rows that are awkward for trees."""

import numpy as np


def coarse_rows(seed, n_rows, n_features=4, n_classes=3, missing=0.0):
    """Few distinct values, so that rows repeat with different classes: leaves are impure and votes tie."""
    random = np.random.default_rng(seed)
    classes = random.integers(n_classes, size=n_rows)
    features = (random.integers(-2, 3, (n_rows, n_features)) + (classes[:, None] % 2)) / 10
    features[random.random(features.shape) < missing] = np.nan
    return features, classes


def rows_at(thresholds, seed, n_rows, n_features=4):
    """Values on and beside thresholds, in both precisions, with zeros and NaN among them."""
    exact = np.append(thresholds[np.abs(thresholds) < 1e30], 0.0)
    values = [np.array([np.nan] * len(exact))]
    for near in (exact, exact.astype(np.float32)):
        values += [near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)]
    return np.random.default_rng(seed).choice(np.concatenate(values), (n_rows, n_features))
