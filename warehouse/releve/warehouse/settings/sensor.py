"""[sensors.NAME]: a named source of images."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from releve.warehouse.settings.base import Name, OneOrMany, Settings, Year
from releve.warehouse.settings.preparation import PrepareSettings, RangeNm


def _date_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, date | int) else value


def _as_pair(value: Any) -> Any:
    return (value, value) if isinstance(value, int | float) else value


DateText = Annotated[str, BeforeValidator(_date_as_text)]
"""Lets a date or a year be written with or without quotes."""


class GridSettings(Settings):
    """The cells that a sensor's scenes are loaded onto."""

    crs: str
    """Coordinate system of the grid."""
    resolution: Annotated[tuple[PositiveFloat, PositiveFloat], BeforeValidator(_as_pair)]
    """Width and height of a cell, or one number for both, in the units of `crs`."""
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


class StacSettings(Settings):
    """Scenes from a STAC catalog, in place of `files`."""

    url: str
    """Address of a STAC API, or address or path of a static catalog, collection or item."""
    collections: Annotated[list[str], OneOrMany] = []
    """Take only items of these collections."""
    dates: tuple[date, date] | None = None
    """First and last day."""
    bbox: tuple[float, float, float, float] | None = None
    """West, south, east and north, in degrees. By default, the bounds of the study area."""
    query: dict[str, dict[Literal["eq", "neq", "lt", "lte", "gt", "gte", "in"], Any]] = {}
    """Conditions on item properties, such as `{ "eo:cloud_cover" = { lt = 40 } }`."""
    assets: Annotated[list[str], OneOrMany] = []
    """Keys of the assets to read. By default, the product's bands, or else every raster of data."""
    refresh_hours: float = Field(12, ge=0)
    """How long the answer of a server is reused before it is asked again."""


class SensorSettings(Settings):
    """A named source of images."""

    files: Annotated[list[str], OneOrMany] = []
    """Files, folders or glob patterns, absolute or relative to the study folder."""
    exclude: Annotated[list[str], OneOrMany] = []
    """Files, folders or glob patterns to leave out of `files`."""
    stac: StacSettings | None = None
    """A STAC catalog to take scenes from."""
    product: Annotated[list[str], OneOrMany] | None = None
    """The product or products that the files belong to. By default they are recognised; `[]` turns that off."""
    bands: list[str] | dict[str, str | int] | None = None
    """A list names the bands of a file in order, with "" for one to skip; a shorter list picks bands by name.
    A table such as `{ red = "b3", nir = 4 }` picks and renames them."""
    wavelengths: list[PositiveFloat] | list[str] | str | None = None
    """Band centres in nanometres or micrometres, in band order: a list, a table with a `wavelength` column, or one
    such table for each cube of a joined spectrum."""
    dates: list[DateText] | DateText = "auto"
    """Where dates come from: "auto", "names", "descriptions", "tags", "none" (use `year`), one date for all
    files, a list of the dates in each stack, or the path of a table of dates by band or by file."""
    date_format: str | None = None
    """How a date is spelled in names or descriptions, with any text around it, such as "flown_%d%m%y"."""
    stack_order: Literal["by_date", "by_band"] = "by_date"
    """Whether a stack holds all bands of one date, or all dates of one band, before the next."""
    year: Year | None = None
    """The year of images that carry no date."""
    year_starts: int = Field(1, ge=1, le=12)
    """The month in which this sensor's year starts. A year is named after the calendar year of that month."""
    crs: str | None = None
    """Coordinate system of files that state none."""
    nodata: Annotated[list[float], OneOrMany] = []
    """Stored values that mean no observation in any measured band, beside those that files declare."""
    fill: float | None = None
    """A cell is no observation where all measured bands of a file hold this value, as in a black border."""
    scale: float | dict[str, float] | None = None
    """The physical value is stored * scale + offset. One number, or a table by band. Overrides metadata."""
    offset: float | dict[str, float] | None = None
    """Added after scaling. One number, or a table by band. Overrides metadata."""
    calibration: Literal["reflectance", "radiance", "none"] = "reflectance"
    """What raw numbers become in products that bring calibration factors, such as WorldView-2."""
    quality: Annotated[list[QualityRule], OneOrMany] | None = None
    """Rules that mark observations as not clear. They replace the product's; `[]` marks nothing."""
    grid: GridSettings | None = None
    """The grid. By default, that of the finest band on the first date."""
    resampling: Literal["auto", "nearest", "bilinear", "cubic", "average"] = "auto"
    """How measured bands reach the grid. Classes and quality bits are never averaged."""
    clip: bool | None = None
    """Load only the part of each scene around the study area. By default, only scenes from STAC are clipped."""
    align: bool = False
    """Correct the measured shift of each date against the reference date."""
    prepare: PrepareSettings = Field(default_factory=PrepareSettings)
    """What is done to the images as they are loaded."""
    from_sensor: Name | None = None
    """Simulate this sensor from another one's prepared images, in place of `files`."""
    response: str | dict[str, tuple[PositiveFloat, PositiveFloat]] | None = None
    """The bands to simulate: a product such as "sentinel2", the path of a table of responses, or each band's centre
    and full width at half maximum in nanometres, such as `{ red = [665, 31] }`. `bands` picks among them."""
    range_nm: RangeNm | None = None
    """Simulate only the bands with centres in this range, such as `[400, 1000]`."""
    cell_size_m: PositiveFloat | None = None
    """Simulate coarser cells, each the average of the clear ground in it."""
