"""[experiments.NAME.sampling]."""

from pydantic import Field

from releve.warehouse.settings.base import Settings


class SamplingSettings(Settings):
    """How labels become samples."""

    inward_buffer_m: float = Field(0, ge=0)
    """Shrink polygons by this much, to avoid mixed pixels at their edges."""
    min_pixels: int = Field(1, ge=1)
    """Leave out a polygon that holds fewer cell centres than this."""
    max_per_group: int = Field(200, ge=1)
    """Most samples of one class from one group in one year, so that a large polygon cannot swamp its class."""
