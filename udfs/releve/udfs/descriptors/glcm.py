"""Texture from the grey-level co-occurrence matrix (GLCM) of the window around each cell."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from numbers import Integral
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, Radii
from releve.udfs.texture.cells import grey_image, inner

NAMES = (
    "energy",
    "entropy",
    "correlation",
    "homogeneity",
    "contrast",
    "cluster_shade",
    "cluster_prominence",
    "haralick_correlation",
    "mean",
    "variance",
    "dissimilarity",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "difference_entropy",
    "difference_variance",
    "information_correlation_1",
    "information_correlation_2",
)
MAX_LEVELS = 64  # the time per cell grows with their square
_BLOCK_SIDE = 128  # a block's intermediate arrays stay in the processor's cache

Step = Annotated[int, Field(ge=-100, le=100)]


@dataclass(frozen=True)
class Glcm(Descriptor):
    """The 18 textbook features of a square window that reaches `radius` cells from its centre.

    Each cell of the window is paired with the one `offset` = (columns right, rows down) away, which may lie outside the
    window. Greys 0 to 255 fall into `levels` equal steps. A cell that is not valid is in no pair, and a window without
    a pair gives NaN. In a flat window the correlation is 1 and both information correlations are 0.
    """

    radius: int
    offset: tuple[int, int]
    levels: int

    def __post_init__(self) -> None:
        if not isinstance(self.radius, Integral) or self.radius < 1:
            raise ValueError(f"The radius must be a whole number of cells, 1 or more, not {self.radius!r}.")
        if np.shape(self.offset) != (2,) or np.asarray(self.offset).dtype.kind not in "iu" or not any(self.offset):
            raise ValueError(
                f"The offset must be two whole numbers (columns right, rows down), not both 0, not {self.offset!r}."
            )
        if not isinstance(self.levels, Integral) or not 2 <= self.levels <= MAX_LEVELS:
            raise ValueError(f"The levels must be a whole number from 2 to {MAX_LEVELS}, not {self.levels!r}.")

    @property
    def names(self) -> tuple[str, ...]:
        return NAMES

    @property
    def margin(self) -> int:
        return self.radius + max(map(abs, self.offset))

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from releve.udfs.texture.glcm_features import PairCodes, Windows

        margin, side = self.margin, 2 * self.radius + 1
        height, width = (size - 2 * margin for size in grey.shape)
        pairs = PairCodes(self.levels, most_pairs=min(side * side, int(np.count_nonzero(is_valid))))
        level = np.where(is_valid, grey.astype(np.uint16) * int(self.levels) >> 8, self.levels)
        right, down = self.offset
        own, partner = inner(level, margin - self.radius), inner(level, margin - self.radius, down, right)

        features = {name: np.empty((height, width), np.float32) for name in names}
        step = max(_BLOCK_SIDE, 2 * side)
        for top, left in product(range(0, height, step), range(0, width, step)):
            bottom, end = min(top + step, height), min(left + step, width)
            reach = np.s_[top : bottom + side - 1, left : end + side - 1]
            codes = pairs.code_of.take(own[reach] * (self.levels + 1) + partner[reach])
            windows = Windows(codes, pairs, self.radius)
            for name, values in features.items():
                values[top:bottom, left:end] = getattr(windows, name)

        is_missing = ~inner(is_valid, margin)
        if is_missing.any():
            for values in features.values():
                values[is_missing] = np.nan
        return features


class GlcmSettings(DescriptorSettings):
    """18 features of the grey-level co-occurrence matrix in each window."""

    radii: Radii = Field([8, 15, 30])
    """A window is 2 * radius + 1 cells wide."""
    offsets: list[tuple[Step, Step]] = Field([(4, 4), (8, 8), (16, 16)])
    """For each radius, the step from a cell to its partner: columns to the right, and rows down."""
    levels: int = Field(8, ge=2, le=MAX_LEVELS)
    """Grey levels."""

    @model_validator(mode="after")
    def _each_radius_has_an_offset(self) -> Self:
        if len(self.offsets) != len(self.radii) or (0, 0) in self.offsets:
            raise ValueError(
                f"offsets needs one step other than [0, 0] for each of the radii, such as {[[1, 1]] * len(self.radii)}."
            )
        return self

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        for radius, offset in dict.fromkeys(zip(self.radii, self.offsets, strict=True)):
            step = "_{}_{}".format(*offset).replace("-", "m") if self.radii.count(radius) > 1 else ""
            yield f"glcm{2 * radius + 1}{step}", Glcm(radius, offset, self.levels)


SETTINGS = GlcmSettings


def glcm_texture(
    grey_uint8: NDArray[np.uint8], radius: int = 8, offset: tuple[int, int] = (4, 4), levels: int = 8
) -> dict[str, NDArray[np.float32]]:
    """The 18 features that `Glcm` defines, each in the image's shape, computed on all cores.

    Windows are cut at the image's edge. The masked cells of a masked array are in no pair and give NaN.
    """
    glcm = Glcm(radius, offset, levels)
    image = grey_image(grey_uint8)
    # A wider window holds no more of the image.
    glcm = replace(glcm, radius=min(radius, max(image.shape)))
    grey, is_valid = np.pad(image.data, glcm.margin), np.pad(~np.ma.getmaskarray(image), glcm.margin)
    features = {name: np.empty(image.shape, np.float32) for name in NAMES}
    step = max(_BLOCK_SIDE, 4 * glcm.margin)

    def fill_strip(top: int) -> None:
        rows = slice(top, top + step + 2 * glcm.margin)
        for name, values in glcm.compute(grey[rows], is_valid[rows], NAMES).items():
            features[name][top : top + step] = values

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill_strip, range(0, len(image), step)))
    return features
