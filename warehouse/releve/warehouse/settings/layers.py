"""[layers.NAME] and [zones.NAME]: what else is known about the ground."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from releve.warehouse.settings.base import Name, Settings
from releve.warehouse.settings.labels import VectorSettings


class LayerSettings(Settings):
    """A raster without a date, for features, masks or zones."""

    path: str
    """The file, or a glob pattern for the tiles of a mosaic."""
    kind: Literal["classes", "continuous", "elevation"]
    """Classes are never averaged. Elevation, in metres, also gives NAME_slope, NAME_northness and NAME_eastness."""
    band: int = Field(1, ge=1)
    """The band to read."""
    crs: str | None = None
    """Coordinate system, for a file that has none or a wrong one."""
    nodata: float | None = None
    """A fill value that the file does not declare."""


class PolygonZoneSettings(VectorSettings):
    """Zones drawn as polygons. They may overlap."""

    name_column: str | None = None
    """The column that names each zone. Without it the file is one zone, named as this section."""


class LayerZoneSettings(Settings):
    """Zones read off a layer: one per class of a class layer, or bands of any other."""

    from_layer: Name
    """The layer."""
    step: PositiveFloat | None = None
    """Width of each band, such as 200 for bands of 200 m. A band includes its lower limit."""
    breaks: list[float] | None = Field(None, min_length=2)
    """The limits of the bands, rising, where they are not evenly spaced."""

    @model_validator(mode="after")
    def _bands_are_given_once(self) -> Self:
        if self.step and self.breaks:
            raise ValueError("give step or breaks, not both.")
        if self.breaks and self.breaks != sorted(set(self.breaks)):
            raise ValueError(f"breaks must rise, such as {sorted(set(self.breaks))}.")
        return self
