"""[experiments.NAME.summary]: what is worked out from the maps, beside areas and change."""

from typing import Annotated

from pydantic import Field

from releve.warehouse.settings.base import ClassText, Name, OneOrMany, Settings


class DiversitySettings(Settings):
    """Diversity and relative abundance of the mapped classes, in each zone."""

    leave_out: Annotated[list[ClassText], OneOrMany] = []
    """Classes, or parents in the legend, that do not count, such as crops."""


class ForestLimitSettings(Settings):
    """The upper limit of the forest in each zone and year, and its shift."""

    classes: Annotated[list[ClassText], OneOrMany] = Field(["dense forest"], min_length=1)
    """The classes, or parents in the legend, that are forest."""
    layer: Name | None = None
    """The elevation layer, where the study has several."""
    share_pct: int = Field(50, ge=1, le=99)
    """The limit lies where the forest's share of the classified ground falls through this."""
    smoothing_m: int = Field(50, ge=0, le=1000)
    """The share at an elevation takes in the ground up to this far above and below, the nearer the more."""
    percentile: float = Field(95, gt=0, le=100)
    """The percentile of the forest's elevations that is given beside the limit."""


class SummarySettings(Settings):
    """Tables that follow from the maps. Variants do not inherit them."""

    diversity: DiversitySettings | None = None
    """Write `diversity = {}` to count every class."""
    forest_limit: ForestLimitSettings | None = None
    """Skipped, with a note, in a study without an elevation layer."""
