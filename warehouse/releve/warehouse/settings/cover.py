"""[labels.cover]: the shares of a patch that a raster's values cover, and the rules that turn them into a class."""

import re
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from releve.warehouse.settings.base import ClassText, Name, OneOrMany, Settings

OWN_COLUMNS = ("class", "row", "column", "covered", "step", "reason", "geometry")
"""What every patch has beside its shares."""


class CoverRules(Settings):
    """The defaults are for canopy height in metres."""

    size_m: PositiveFloat = 50
    """Side of a patch. Keep it equal to the size of the experiment's patches."""
    shares: dict[Name, str] = Field({"tall": "value > 5", "mid": "value between 3 and 5"}, min_length=1)
    """Each is the percentage of a patch whose cells meet a SQL condition on `value`."""
    rules: Annotated[list[dict[str, ClassText]], OneOrMany] = Field(
        [
            {"class": "dense forest", "where": "tall > 20"},
            {"class": "group of trees", "where": "tall between 2 and 20 and mid < 5"},
            {"class": "other", "where": "tall < 2 and mid > 5"},
            {"class": "other", "where": "mid < 1"},
        ],
        min_length=1,
    )
    """Each has a `class` and, in `where`, a SQL condition on the shares. The first that holds gives the class."""
    min_cover: float = Field(0.9, gt=0, le=1)
    """The part of a patch that must have values, from 0 to 1."""
    nodata: float | None = None
    """A fill value that the rasters do not declare."""
    fill: float | None = None
    """The value of the raster's empty cells, such as 0 where open ground is stored as nodata."""
    scale: PositiveFloat = 1
    """Multiplies the values: 0.01 turns centimetres into metres."""
    is_height: bool | None = None
    """Refuse values that cannot be canopy heights in metres. By default, unless the shares only test for codes."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if taken := [name for name in self.shares if name in OWN_COLUMNS]:
            raise ValueError(f'a share cannot be named "{taken[0]}", which every patch has already. Rename it.')
        for rule in self.rules:
            if rule.keys() != {"class", "where"} or not rule["class"].strip():
                raise ValueError(
                    f'a rule has class and where, such as {{ class = "forest", where = "tall > 20" }}, not {rule}.'
                )
        return self

    @property
    def expects_heights(self) -> bool:
        has_threshold = re.search(r"(?<!<)>|<(?!>)|between", " ".join(self.shares.values()), re.IGNORECASE)
        return bool(has_threshold) if self.is_height is None else self.is_height
