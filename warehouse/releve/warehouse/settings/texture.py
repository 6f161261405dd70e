"""[experiments.NAME.features.texture]: descriptors of each cell's neighbourhood."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from releve.warehouse.settings.base import OneOrMany, Settings

Radius = Annotated[int, Field(ge=1, le=100)]
Radii = Annotated[list[Radius], OneOrMany, Field(min_length=1)]
Step = Annotated[int, Field(ge=-100, le=100)]


class GlcmSettings(Settings):
    """18 features of the grey-level co-occurrence matrix in each window."""

    radii: Radii = [8, 15, 30]
    """A window is 2 * radius + 1 cells wide."""
    offsets: list[tuple[Step, Step]] = [(4, 4), (8, 8), (16, 16)]
    """For each radius, the step from a cell to its partner: columns to the right, and rows down."""
    levels: int = Field(8, ge=2, le=64)
    """Grey levels."""

    @model_validator(mode="after")
    def _each_radius_has_an_offset(self) -> Self:
        if len(self.offsets) != len(self.radii) or (0, 0) in self.offsets:
            raise ValueError(
                f"offsets needs one step other than [0, 0] for each of the radii, such as {[[1, 1]] * len(self.radii)}."
            )
        return self


class MorphologySettings(Settings):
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


class LocalSettings(Settings):
    """Mean and standard deviation in each window."""

    radii: Radii = [2, 5]
    """A window is 2 * radius + 1 cells wide."""


class PatternSettings(Settings):
    """The shares of the uniform local binary patterns in a window."""

    radii: Radii = [1, 2, 3]
    """Of the circles of neighbours."""
    window_radius: Radius = 16
    """Of the window."""


class GradientSettings(Settings):
    """The histogram of oriented gradients in a window."""

    radius: Radius = 16
    """Of the window."""
    bins: int = Field(9, ge=2, le=36)
    """Orientations."""


class GaborSettings(Settings):
    """The strength of the responses to Gabor filters."""

    wavelengths: list[Annotated[float, Field(ge=2, le=64)]] = Field([3, 4, 6, 8, 12], min_length=1)
    """In cells."""
    orientations: int = Field(8, ge=1, le=16)
    """Evenly spaced."""


class TextureSettings(Settings):
    """Descriptors of each window's composite image. An empty table, such as glcm = {}, takes the defaults."""

    of: Annotated[list[str], OneOrMany] = Field(["grey"], min_length=1)
    """The bands, listed indices or components to describe. Grey is the band of that name, else the luma of red, green and blue, else up to three bands."""  # noqa: E501
    range: tuple[float, float] | None = None
    """The values that count as black and white. By default 0 and 255 for bytes, else measured once over all images."""
    glcm: GlcmSettings | None = None
    morphology: MorphologySettings | None = None
    local: LocalSettings | None = None
    binary_patterns: PatternSettings | None = None
    gradients: GradientSettings | None = None
    gabor: GaborSettings | None = None

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range needs the lower value first, such as [0, 0.4].")
        return self
