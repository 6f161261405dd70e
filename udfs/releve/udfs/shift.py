"""The shift between two images of the same ground, by phase correlation."""

import numpy as np
from numpy.typing import NDArray

MIN_SIDE = 32
_MIN_CLEAR_SHARE = 0.6
_MIN_CORRELATION = 0.25
_PRECISION = 20


def measure_shift(reference: NDArray, image: NDArray) -> tuple[float, float] | None:
    """Rows and columns by which `image` must move to lie on `reference`. NaN is a gap.

    None where the two share too little clear ground, or too little pattern, to tell.
    """
    from scipy import fft, ndimage
    from skimage.registration import phase_cross_correlation

    if min(image.shape) < MIN_SIDE:
        return None
    # Edges stay in place when the seasons reverse the contrast between two fields.
    edges = np.array([np.hypot(*np.gradient(values)) for values in (reference, image)])
    is_shared = ~np.isnan(edges).any(axis=0)
    if is_shared.mean() < _MIN_CLEAR_SHARE:
        return None
    # Faded borders keep the frame and the gaps, which do not move, from matching themselves.
    weights = np.clip(2 * ndimage.uniform_filter(is_shared.astype(np.float32), 7) - 1, 0, 1) ** 2
    weights *= np.outer(np.hanning(image.shape[0]), np.hanning(image.shape[1]))
    faded = [np.where(is_shared, edge - edge[is_shared].mean(), 0) * weights for edge in edges]
    energy = np.sqrt((faded[0] ** 2).sum() * (faded[1] ** 2).sum())
    if energy == 0:
        return None
    spectra = [fft.fft2(values) for values in faded]
    # Whitening sharpens the peak. Done in full, it would weigh noise at the finest scale like true pattern.
    softened = [spectrum / np.sqrt(np.abs(spectrum) + 1e-12) for spectrum in spectra]
    shift, _, _ = phase_cross_correlation(*softened, upsample_factor=_PRECISION, space="fourier", normalization=None)
    moved = np.roll(faded[1], np.rint(shift).astype(int), axis=(0, 1))
    is_sure = (faded[0] * moved).sum() / energy >= _MIN_CORRELATION
    return (float(shift[0]), float(shift[1])) if is_sure else None
