"""[sensors.NAME]: a named source of images."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from releve.warehouse.settings.base import Name, OneOrMany, Settings, Year


class GridSettings(Settings):
    """The cells that a sensor's scenes are loaded onto."""

    crs: str
    """Coordinate system of the grid."""
    resolution: tuple[PositiveFloat, PositiveFloat]
    """Width and height of a cell, in the units of `crs`."""
    origin: tuple[float, float]
    """x and y of the top left corner of the cell in row 0, column 0. The grid extends from it on all sides."""


class QualityRule(Settings):
    """Marks observations as not clear where a quality band matches."""

    band: str
    """The quality band."""
    reason: Name = "cloud"
    """Why a match is not clear, as shown in the column `flag` of the pixel table."""
    bits: tuple[int, int] | None = None
    """Read only these bits (first and last, 0 being the lowest) as the value."""
    values: Annotated[list[int], OneOrMany] | None = None
    """Values that match. Without `values` or `above`, anything but 0 matches."""
    above: float | None = None
    """Values above this match, as for a cloud probability."""


class SensorSettings(Settings):
    """A named source of images."""

    files: Annotated[list[str], OneOrMany] = []
    """Files, folders or glob patterns, absolute or relative to the study folder."""
    year: Year | None = None
    """The year of images that carry no date."""
    year_starts: int = Field(1, ge=1, le=12)
    """The month in which this sensor's year starts. A year is named after the calendar year of that month."""
    grid: GridSettings | None = None
    """The grid. By default, that of the finest band on the first date."""
    resampling: Literal["auto", "nearest", "bilinear", "cubic", "average"] = "auto"
    """How measured bands reach the grid. Classes and quality bits are never averaged."""
    clip: bool | None = None
    """Load only the part of each scene around the study area. By default, only scenes from STAC are clipped."""
    align: bool = False
    """Correct the measured shift of each date against the reference date."""
