"""Morphological profiles: the size and contrast of the bright or dark patch that each cell lies in.

After "A new approach for the morphological segmentation of high-resolution satellite imagery", with the conventions
of Orfeo ToolBox: a ball holds the offsets with dx² + dy² <= r² + r, and reconstruction is 4-connected.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, Radius
from releve.udfs.texture.cells import as_features, grey_image, inner

SIDES = ("opening", "closing")
LABEL = "profile_label"
# A cell whose derivatives do not exceed this many grey levels is labelled flat, as in Orfeo ToolBox by default.
FLAT_TOLERANCE = 1


@dataclass(frozen=True)
class Morphology(Descriptor):
    """Derivatives of openings and closings by reconstruction, the radius of the largest of each, and a label.

    Reconstruction spreads `reach` steps from the eroded image, which makes the values exact for any tiling.
    With None it spreads any distance: no margin would be enough, so `compute` must be given the whole image.
    """

    radii: tuple[int, ...]
    reach: int | None

    def __post_init__(self) -> None:
        are_whole = all(isinstance(radius, Integral) for radius in self.radii)
        if len(self.radii) < 2 or not are_whole or any(a >= b for a, b in pairwise((0, *self.radii))):
            raise ValueError(f"radii must be two or more rising whole numbers from 1, such as (1, 2, 3): {self.radii}")
        if self.reach is not None and self.reach < 0:
            raise ValueError(f"reach must be 0 or more steps: {self.reach}")

    @property
    def names(self) -> tuple[str, ...]:
        derivatives = (name for side in SIDES for name in self._derivatives(side))
        return (*derivatives, *(f"{side}_characteristic" for side in SIDES), LABEL)

    @property
    def margin(self) -> int:
        # A value comes from an eroded cell at most `reach` away, whose ball extends one radius further.
        return 0 if self.reach is None else self.reach + self.radii[-1]

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from releve.udfs.texture.reconstruction import openings

        values, peaks = {}, {}
        # A closing is the opening of the negative.
        for side, image in zip(SIDES, (grey, ~grey), strict=True):
            needs_all = LABEL in names or f"{side}_characteristic" in names
            pairs = {name: pair for name, pair in self._derivatives(side).items() if needs_all or name in names}
            if not pairs:
                continue
            opened = openings(image, is_valid, {radius for pair in pairs.values() for radius in pair}, self.reach)
            for name, (smaller, larger) in pairs.items():
                values[name] = inner(opened[smaller], self.margin) - inner(opened[larger], self.margin)
            if needs_all:
                peaks[side], values[f"{side}_characteristic"] = self._peak([values[name] for name in pairs])
        if LABEL in names:
            is_bright = peaks["opening"] > np.maximum(peaks["closing"], FLAT_TOLERANCE)
            is_dark = peaks["closing"] > np.maximum(peaks["opening"], FLAT_TOLERANCE)
            # Bright patches are numbered from the radius that would come next, to keep them apart from dark ones.
            bright_label = values["opening_characteristic"] + int(2 * self.radii[-1] - self.radii[-2])
            values[LABEL] = is_bright * bright_label + is_dark * values["closing_characteristic"]
        return as_features({name: values[name] for name in names}, inner(is_valid, self.margin))

    def _derivatives(self, side: str) -> dict[str, tuple[int, int]]:
        return {f"{side}_derivative_{smaller}_{larger}": (smaller, larger) for smaller, larger in pairwise(self.radii)}

    def _peak(self, derivatives: Sequence[NDArray[np.uint8]]) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
        """The largest derivative, and the smaller radius of the first pair that has it: 0 where all are 0."""
        peak = np.zeros_like(derivatives[0])
        characteristic = np.zeros(peak.shape, np.uint16)
        for radius, derivative in zip(self.radii[:-1], derivatives, strict=True):
            np.maximum(characteristic, (derivative > peak) * np.uint16(radius), out=characteristic)
            np.maximum(peak, derivative, out=peak)
        return peak, characteristic


class MorphologySettings(DescriptorSettings):
    """The morphological profile: derivatives of openings and closings by reconstruction, and their summaries."""

    radii: list[Radius] = Field([5, 10, 15, 20, 25], min_length=2)
    """Of the discs, rising."""
    reach: int = Field(32, ge=0, le=256)
    """How many cells a reconstruction can spread."""

    @model_validator(mode="after")
    def _radii_rise(self) -> Self:
        if self.radii != sorted(set(self.radii)):
            raise ValueError(f"radii must rise, such as {sorted(set(self.radii))}.")
        return self

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        yield "profile", Morphology(tuple(self.radii), self.reach)


SETTINGS = MorphologySettings


def morphological_profile(grey: ArrayLike, radii: Sequence[int] = (1, 2, 3, 4, 5)) -> dict[str, NDArray[np.float32]]:
    """The profile's features of a whole 8-bit image, by name, with reconstruction run to its end.

    Five radii give 11 arrays of the image's shape. The masked cells of a masked array count as outside the image,
    and their features are NaN.
    """
    image = grey_image(grey)
    descriptor = Morphology(tuple(np.ravel(radii).tolist()), reach=None)
    return descriptor.compute(image.data, ~np.ma.getmaskarray(image), descriptor.names)
