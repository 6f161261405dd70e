"""A scene's bands as a spectrum: whether it is dense, and where it breaks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.imagery.scene import Band

LEAST_DENSE_BANDS = 24
_WIDEST_STEP_NM = 50
_GAP_IN_STEPS = 1.6
_NEIGHBOURS = 3


def by_wavelength(bands: Iterable[Band]) -> list[Band]:
    """Those that have one."""
    return sorted((band for band in bands if band.wavelength_nm), key=lambda band: band.wavelength_nm or 0)


def centres_nm(bands: Iterable[Band]) -> NDArray[np.float64]:
    return np.array([band.wavelength_nm for band in bands], float)


def is_dense(bands: Iterable[Band]) -> bool:
    """Many narrow bands side by side, as opposed to the few broad ones of a satellite or a camera."""
    centres = centres_nm(by_wavelength(bands))
    return len(centres) >= LEAST_DENSE_BANDS and bool(np.median(np.diff(centres)) <= _WIDEST_STEP_NM)


def has_seam(bands: Sequence[Band]) -> bool:
    """Whether a spectrum is joined from several cubes."""
    return any(_seams(by_wavelength(bands)))


def unbroken_runs(bands: Iterable[Band], across_seams: bool = False) -> list[list[Band]]:
    """By wavelength, cut wherever a step is much wider than those around it, or leads into another cube."""
    ordered = by_wavelength(bands)
    steps = np.diff(centres_nm(ordered))
    runs = [ordered[:1]] if ordered else []
    for at, (band, is_seam) in enumerate(zip(ordered[1:], _seams(ordered), strict=True)):
        # Judged on each side, since the step may change from one detector to the next.
        sides = steps[max(0, at - _NEIGHBOURS) : at], steps[at + 1 : at + 1 + _NEIGHBOURS]
        usual = max((sorted(side)[(len(side) - 1) // 2] for side in sides if len(side)), default=0)
        if steps[at] > min(_GAP_IN_STEPS * usual, _WIDEST_STEP_NM) or (is_seam and not across_seams):
            runs.append([])
        runs[-1].append(band)
    return runs


def _seams(ordered: Sequence[Band]) -> list[bool]:
    """A spectrum with a file for each band has none."""
    in_file = Counter(band.path for band in ordered)
    return [a.path != b.path and min(in_file[a.path], in_file[b.path]) > 1 for a, b in pairwise(ordered)]
