"""[compute]: where and when the work is done."""

from pydantic import Field

from releve.warehouse.settings.base import Settings


class ComputeSettings(Settings):
    """How the work is done. No result depends on these."""

    threads: int | None = Field(None, ge=1, le=1024)
    """By default, one per core."""
    tile_size: int | None = Field(None, ge=16, le=4096)
    """Side of a tile of work, in cells. By default 512, or 256 for many bands and dates."""
