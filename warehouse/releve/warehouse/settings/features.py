"""[experiments.NAME.features]: what a model is told about each cell."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from releve.warehouse.settings.base import Name, OneOrMany, Settings
from releve.warehouse.settings.spectra import ComponentSettings, OnOrOff, SunlitSettings
from releve.warehouse.settings.texture import TextureSettings


def _check_month_day(text: str) -> str:
    try:
        return date.fromisoformat(f"2000-{text}").strftime("%m-%d")
    except ValueError:
        raise ValueError(f'"{text}" is not a day of the year. Write month and day, such as "04-15".') from None


def _list_or_table(value: Any) -> str:
    return "(list)" if isinstance(value, list) else "(table)"


MonthDay = Annotated[str, AfterValidator(_check_month_day)]
Period = tuple[MonthDay, MonthDay]
Statistic = Literal["median", "mean", "min", "max", "spread"]


class LeastCloudySettings(Settings):
    """Chooses the days of the year that are clearest over all years, once."""

    days: int = Field(ge=1, le=366)
    """How many days to choose."""
    between: Period = ("01-01", "12-31")
    """The first and last day to choose from, such as ["04-15", "09-14"], counted in a year of 365 days."""


class FeatureSettings(Settings):
    """The candidate features. Each band and index is composited over each window."""

    bands: Annotated[list[str], OneOrMany] | None = None
    """Bands to use. By default, all measured bands that the experiment's sensors share."""
    indices: Annotated[list[str], OneOrMany] = []
    """Spectral indices, such as "NDVI" or "REIP", or "all" for all that the bands allow. They are computed per date."""
    index_file: str | None = None
    """A table of your own indices, with the columns name and formula, such as R750 / R705."""
    constants: dict[str, float] = {}
    """Constants of those indices, such as { L = 0.5 }, where the catalogue's default is missing or unwanted."""
    derivative: bool = False
    """Add deriv_BAND, the slope per nm from each band to the next, except across a gap."""
    continuum_removed: bool = False
    """Add cr_BAND, the spectrum divided by its upper convex hull."""
    components: ComponentSettings = Field(default_factory=ComponentSettings)
    sunlit_vegetation: Annotated[SunlitSettings | None, OnOrOff] = None
    dates: Literal["all", "monthly", "seasonal"] | None = None
    """In place of windows: one for each day that has a scene, or the clearest date of each month or season."""
    separability: bool = False
    """Tabulate the distances between the classes' spectra in each window, as `dates` does by itself."""
    windows: Annotated[
        Annotated[dict[Name, Period], Tag("(table)")] | Annotated[list[Name], Tag("(list)")],
        Discriminator(_list_or_table),
    ] = {}
    """Named periods, as { spring = ["03-01", "05-31"] }, or a list of names that share out the chosen days equally. By default, the whole year."""  # noqa: E501
    statistics: Annotated[list[Statistic], OneOrMany] = Field(["median"], min_length=1)
    """How the clear dates of a window are combined. Spread is the standard deviation."""
    days_of_year: list[Annotated[int, Field(ge=1, le=366)]] | None = Field(None, min_length=1)
    """Use only scenes of these days, 1 being 1 January."""
    least_cloudy: LeastCloudySettings | None = None
    """Use only the clearest days."""
    fill: Literal["interpolate", "mean", "none"] = "interpolate"
    """Interpolate an empty window from its neighbours; or give each cloudy date the mean of the cell's clear dates; or leave gaps."""  # noqa: E501
    min_clear_share: float = Field(0.6, ge=0, le=1)
    """A cell with a clear date in a smaller share of the windows than this is no data."""
    clear_count: bool = False
    """Add the feature n_clear, the cell's number of clear dates."""
    layers: Annotated[list[str], OneOrMany] = []
    """Layers to use, or what derives from them, such as "elevation_slope"."""
    joined_sensors: Annotated[list[Name], OneOrMany] = []
    """Other sensors whose bands of the same year are resampled and added, as SENSOR_BAND."""
    custom: dict[Name, str] = {}
    """Your own features, each a SQL expression of other features, bands and layers."""

    only: Annotated[list[str], OneOrMany] = []
    """Keep only the features whose names match one of these patterns, such as "glcm*" or "*_june"."""
    texture: TextureSettings = Field(default_factory=TextureSettings)

    @model_validator(mode="after")
    def _days_and_windows_fit(self) -> Self:
        if self.days_of_year and self.least_cloudy:
            raise ValueError("give days_of_year or least_cloudy, not both.")
        if self.dates and (self.windows or self.least_cloudy or (self.days_of_year and self.dates != "all")):
            other = "windows" if self.windows else "least_cloudy" if self.least_cloudy else "days_of_year"
            raise ValueError(f'dates = "{self.dates}" chooses the windows and their days. Remove it, or {other}.')
        days = self.least_cloudy.days if self.least_cloudy else len(set(self.days_of_year or ()))
        if isinstance(self.windows, list) and len(self.windows) > days:
            raise ValueError(
                f"windows lists {len(self.windows)} names to share out {days} chosen days. Choose more with "
                'days_of_year or least_cloudy, or give periods, such as windows = { spring = ["03-01", "05-31"] }.'
            )
        return self
