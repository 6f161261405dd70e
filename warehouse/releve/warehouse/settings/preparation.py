"""[sensors.NAME.prepare]: what is done to images as they are loaded."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from releve.warehouse.settings.base import Name, Settings, Year
from releve.warehouse.settings.labels import PathOrSection, VectorSettings


def _check_range(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] < ends[1] or ends[1] < 100:
        raise ValueError(
            f"[{ends[0]:g}, {ends[1]:g}] is no range of wavelengths. Write the shortest, then the longest, in "
            "nanometres, such as [1340, 1460]."
        )
    return ends


def _as_ranges(value: Any) -> Any:
    return [value] if isinstance(value, list | tuple) and value and isinstance(value[0], int | float) else value


def _as_reference(value: Any) -> Any:
    return {"sensor": value} if isinstance(value, str) else {"year": value} if isinstance(value, int) else value


RangeNm = Annotated[tuple[float, float], AfterValidator(_check_range)]


class SmoothSettings(Settings):
    """Savitzky-Golay smoothing of each spectrum. It never crosses a gap in wavelength, or the seam of two cubes."""

    window: int = Field(7, ge=3, le=101)
    """Bands in each fit: an odd number."""
    order: int = Field(2, ge=0, le=6)
    """Degree of the polynomial."""

    @model_validator(mode="after")
    def _smooths(self) -> Self:
        if self.window % 2 == 0 or self.window < self.order + 2:
            raise ValueError(
                f"window = {self.window} must be odd, and at least order + 2. Try window = {(self.order + 4) | 1}."
            )
        return self


class EmpiricalLineSettings(Settings):
    """Turns raw numbers or radiance into reflectance, by a straight line through targets of known reflectance."""

    targets: Annotated[VectorSettings, PathOrSection]
    """Polygons or points, one or more for each target."""
    name_column: str = "target"
    """The column of `targets` that names them."""
    reflectance: str | dict[str, Annotated[float, Field(ge=0, le=1.2)]]
    """A table with a `wavelength` or `band` column and a column for each target, or one reflectance from 0 to 1
    for each target, such as `{ black = 0.04, white = 0.6 }`."""


class MatchSettings(Settings):
    """The images whose histogram the others are given."""

    sensor: Name | None = None
    """By default, the sensor itself."""
    year: Year | None = None
    """By default, that sensor's latest."""


class PrepareSettings(Settings):
    """What is done to images as they are loaded, in this order."""

    drop_nm: Annotated[list[RangeNm], BeforeValidator(_as_ranges)] = []
    """Leave out the bands whose centres lie in these ranges, such as `[[930, 960], [1110, 1160]]`."""
    drop_water_bands: bool = False
    """Leave out 1340-1460 and 1790-1960 nm, and the ends below 400 and above 2400 nm. Only for a dense spectrum."""
    empirical_line: EmpiricalLineSettings | None = None
    """Calibration from reference targets."""
    smooth: SmoothSettings | None = None
    """Smoothing along the spectrum. Only for a dense spectrum."""
    grey: bool = False
    """Keep one band, `grey`: the luma of red, green and blue, or the only band that there is."""
    radiometry: Literal["none", "min_max", "stretch", "match"] = "none"
    """Brings each band of each image to 0-255: from its lowest to its highest value, between two percentiles, or
    by giving it the histogram of `match_to`."""
    radiometry_per: Literal["date", "scene", "year"] = "date"
    """What one image is. With "scene" each tile of a mosaic is adjusted alone, whatever it shows."""
    stretch_percent: PositiveFloat = Field(2, lt=50)
    """The share of cells that "stretch" turns black, and the share that it turns white."""
    match_to: Annotated[MatchSettings, BeforeValidator(_as_reference)] | None = None
    """The reference of "match": a sensor, a year, or `{ sensor = "digital", year = 2010 }`."""

    @model_validator(mode="after")
    def _reference_is_used(self) -> Self:
        if self.match_to and self.radiometry != "match":
            raise ValueError('match_to has no effect without radiometry = "match". Set that, or remove match_to.')
        return self
