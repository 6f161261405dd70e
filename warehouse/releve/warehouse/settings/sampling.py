"""[experiments.NAME.sampling]."""

from pydantic import Field, field_validator

from releve.warehouse.settings.base import Settings


class SamplingSettings(Settings):
    """How labels become samples."""

    inward_buffer_m: float = Field(0, ge=0)
    """Shrink polygons by this much, to avoid mixed pixels at their edges."""
    pure_pixels: bool | float = False
    """Take only cells that lie wholly inside their polygon, or with at least this share of their area, such as 0.8."""
    min_pixels: int = Field(1, ge=1)
    """Leave out a polygon that holds fewer cell centres than this."""
    max_per_group: int = Field(200, ge=1)
    """Most samples of one class from one group in one year, so that a large polygon cannot swamp its class."""

    @field_validator("pure_pixels")
    @classmethod
    def _is_most_of_a_cell(cls, share: float) -> float:
        if share and not 0.5 <= share <= 1:
            raise ValueError(f"{share:g} is not a share from 0.5 to 1. Write one such as 0.8, or true for whole cells.")
        return share
