"""More views of a patch: flipped, or as old film might have shown it."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_FLIPS = ((), (-1,), (-2,), (-1, -2))


class View(NamedTuple):
    flip: int = 0
    """None, left to right, top to bottom, or both."""
    film: float = 0
    """How strongly it is aged."""
    draw: tuple[int, ...] = ()
    """With the image's content, this seeds the ageing. So a patch has the same views in every fold."""

    def of(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        flipped = np.flip(image, _FLIPS[self.flip])
        if not self.film:
            return flipped
        return as_old_film(flipped, self.film, np.random.default_rng([*self.draw, self.flip, *content(image)]))


def content(image: NDArray[np.uint8]) -> bytes:
    return hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest()[:16]


def with_flips(classes: NDArray, is_wanted: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows, and the flip of each. A class gets as many of the three flips as leave it no larger than the largest."""
    _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    views = np.minimum(counts.max() // counts, len(_FLIPS) if is_wanted else 1)[codes]
    rows = np.repeat(np.arange(len(classes)), views)
    return rows, np.arange(len(rows)) - np.repeat(np.cumsum(views) - views, views)


def as_old_film(image: NDArray[np.uint8], strength: float, random: np.random.Generator) -> NDArray[np.uint8]:
    """Each fault by a random amount, in the order in which lens, film and scanner add them."""
    from scipy.ndimage import gaussian_filter, zoom

    def up_to(most: float) -> float:
        return strength * random.uniform(0, most)

    def factor(most: float) -> float:
        return most ** (strength * random.uniform(-1, 1))

    side = image.shape[-1]
    # The sun stood elsewhere on another flight.
    light = np.rot90(image, int(random.integers(4)), axes=(1, 2)).astype(np.float32) / 255
    light = gaussian_filter(light, up_to(1), axes=(1, 2))
    # A patch is a small part of a frame, so vignetting darkens it towards one side.
    angle, across = random.uniform(0, 2 * np.pi), np.linspace(-1, 1, side)
    light *= 1 - up_to(0.1) * (1 + np.cos(angle) * across + np.sin(angle) * across[:, None]) / 2
    light = (factor(1.3) * light.clip(0, 1)) ** factor(1.6)
    light = light.mean() + factor(1.6) * (light - light.mean())
    grain = gaussian_filter(random.normal(size=(side, side)), random.uniform(0, 0.8))
    light += up_to(0.03) * grain / grain.std()
    coarse = max(2, round(side / (1 + up_to(1))))
    for ratio in (coarse / side, side / coarse):
        light = np.stack([zoom(band, ratio, order=1, mode="nearest", grid_mode=True) for band in light])
    return np.rint(255 * light.clip(0, 1)).astype(np.uint8)
