"""Principal, minimum noise fraction and independent components. Spectra are (bands, cells)."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_NEGLIGIBLE = 1e-10
"""As a share of the largest variance: what rounding leaves of a band that is constant, or a mix of others."""
_BLOCK = 512


class Components(NamedTuple):
    weights: NDArray[np.float64]
    """(components, bands), for centred spectra. Each one's largest weight is positive."""
    variance: NDArray[np.float64]
    variance_share: NDArray[np.float64]
    """Of the bands' total variance, the share that each component explains."""


def covariance_of(spectra: NDArray) -> NDArray[np.float64]:
    """As np.cov, but block by block, without a copy in double precision."""
    mean, total = spectra.mean(axis=1, dtype=np.float64, keepdims=True), np.zeros((len(spectra),) * 2)
    for first in range(0, spectra.shape[1], 4 * _BLOCK):
        centred = spectra[:, first : first + 4 * _BLOCK] - mean
        total += centred @ centred.T
    return total / (spectra.shape[1] - 1)


def principal(covariance: NDArray, count: int) -> Components:
    return _described(np.linalg.eigh(covariance).eigenvectors.T[::-1][:count], covariance)


def minimum_noise_fraction(covariance: NDArray, differences: NDArray, count: int) -> Components:
    """`differences` are those between neighbouring cells. A component's noise has a variance of 1."""
    noise, axes = np.linalg.eigh(covariance_of(differences) / 2)
    floor = _NEGLIGIBLE * max(noise[-1], np.trace(covariance)) or 1
    whitening = axes / np.sqrt(np.fmax(noise, floor))
    rotation = np.linalg.eigh(whitening.T @ covariance @ whitening).eigenvectors[:, ::-1]
    return _described((whitening @ rotation[:, :count]).T, covariance)


def independent(covariance: NDArray, spectra: NDArray, count: int) -> Components:
    """FastICA of the leading principal components. Each has a variance of 1, and the least Gaussian comes first.

    Those for which the spectra hold no more variance are 0.
    """
    from scipy.stats import kurtosis
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    axes, variance, _ = principal(covariance, count)
    weights, rank = np.zeros_like(axes), int(np.count_nonzero(variance > _NEGLIGIBLE * variance[0]))
    if rank:
        whitening = axes[:rank] / np.sqrt(variance[:rank, None])
        white = whitening @ (spectra - spectra.mean(axis=1, dtype=np.float64, keepdims=True))
        # Components of Gaussian noise never settle, and any rotation of them is as good as another.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            rotation = FastICA(whiten=False, w_init=np.eye(rank)).fit(white.T).components_
        order = np.argsort(-np.abs(kurtosis(rotation @ white, axis=1)), kind="stable")
        weights[:rank] = rotation[order] @ whitening
    return _described(weights, covariance)


def projected(spectra: NDArray, mean: NDArray, weights: NDArray) -> NDArray[np.float32]:
    """Summed in double precision, so that a cell's values do not depend on the cells that come with it."""
    scores = np.empty((len(weights), spectra.shape[1]), np.float32)
    centre = (weights @ mean)[:, None]
    for first in range(0, spectra.shape[1], _BLOCK):
        block = slice(first, first + _BLOCK)
        scores[:, block] = weights @ spectra[:, block].astype(np.float64) - centre
    return scores


def _described(weights: NDArray, covariance: NDArray) -> Components:
    largest = np.take_along_axis(weights, np.abs(weights).argmax(axis=1, keepdims=True), axis=1)
    weights = np.where(largest < 0, -weights, weights)
    with_bands = weights @ covariance
    variance = (with_bands * weights).sum(axis=1)
    total = variance * np.trace(covariance)
    share = np.divide((with_bands**2).sum(axis=1), total, out=np.zeros(len(total)), where=total > 0)
    return Components(weights, variance, share)
