"""Seeded randomness that is a function of place, so that any window of it can be made on its own."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Field = NDArray[np.floating]  # single precision, for speed
Keys = NDArray[np.uint32]


class Places(NamedTuple):
    """A lattice of points, in metres east and north of the scenario's centre."""

    x: NDArray[np.float64]  # one row
    y: NDArray[np.float64]  # one column

    def moved(self, east: float, north: float) -> "Places":
        return Places(self.x + east, self.y + north)

    def distance_to(self, x: float, y: float) -> Field:
        return np.sqrt((self.x - x) ** 2 + (self.y - y) ** 2).astype(np.float32)


def keys_of(first: ArrayLike, second: ArrayLike) -> Keys:
    """One key for each pair of whole numbers."""
    return _scramble(np.atleast_1d(first).astype(np.uint32)) + np.atleast_1d(second).astype(np.uint32)


def ramp(values: NDArray, start: float | NDArray, end: float | NDArray) -> Field:
    """0 up to `start`, 1 from `end` on, and an S-curve between. `end` may be the smaller."""
    share = np.clip((values - start) / (end - start), 0, 1).astype(np.float32, copy=False)
    return share * share * (3 - 2 * share)


@dataclass(frozen=True)
class Noise:
    """A source of randomness. `noise / "name"` is another, independent of it."""

    seed: int

    def __truediv__(self, name: object) -> "Noise":
        return Noise(zlib.crc32(f"{self.seed}/{name}".encode()))

    def generator(self) -> np.random.Generator:
        """For draws that belong to no place."""
        return np.random.default_rng(self.seed)

    def uniform(self, keys: Keys) -> Field:
        """For each key, its own value from 0 up to 1."""
        return (self._bits(keys) >> 8).view(np.int32).astype(np.float32) / 2**24

    def bell(self, keys: Keys) -> Field:
        """For each key, its own value with mean 0 and variance 1, never beyond ±2.45."""
        bits = self._bits(keys)
        return ((bits >> 16) - (bits & 0xFFFF)).view(np.int32).astype(np.float32) * (6**0.5 / 2**16)

    def smooth(self, places: Places, scale_m: float, octaves: int = 1, roughness: float = 0.5) -> Field:
        """A field with mean 0 and variance 1 whose largest blobs are two or three `scale_m` across."""
        weights = roughness ** np.arange(octaves, dtype=float)
        weights /= np.linalg.norm(weights)
        field = np.zeros((places.y.size, places.x.size), np.float32)
        for octave, weight in enumerate(weights.tolist()):
            # Octaves whose knots coincide would show as a square pattern.
            step, shift = scale_m / 2.1**octave, 0.37 * octave
            cols, col_taps, col_weights = _spline(places.x.ravel() / step + shift)
            rows, row_taps, row_weights = _spline(places.y.ravel() / step + shift)
            knots = (self / octave).bell(keys_of(rows[:, None], cols)) * weight
            across = np.ascontiguousarray((knots[:, col_taps] * col_weights).sum(axis=1))
            for taps, tap_weights in zip(row_taps, row_weights, strict=True):
                field += across[taps] * tap_weights[:, None]
        return field

    def _bits(self, keys: Keys) -> Keys:
        return _scramble(keys ^ np.uint32(self.seed))


def _scramble(values: Keys) -> Keys:
    """The 32-bit finaliser of MurmurHash3."""
    mixed: NDArray = values ^ (values >> 16)
    mixed *= 0x85EBCA6B
    mixed ^= mixed >> 13
    mixed *= 0xC2B2AE35
    mixed ^= mixed >> 16
    return mixed


def _spline(positions: NDArray) -> tuple[NDArray, NDArray, Field]:
    """The knots under a cubic B-spline, and each position's four of them with weights of unit norm."""
    before = np.floor(positions).astype(np.int64)
    t = (positions - before).astype(np.float32)
    u = 1 - t
    weights = np.stack([u * u * u, 4 - 3 * t * t * (1 + u), 4 - 3 * u * u * (1 + t), t * t * t])
    weights /= np.sqrt((weights * weights).sum(axis=0))
    first = before.min()
    return np.arange(first - 1, before.max() + 3), before - first + np.arange(4)[:, None], weights
