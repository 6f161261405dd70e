"""The parts of [experiments.NAME.features] that work on whole spectra."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from releve.warehouse.settings.base import OneOrMany, Settings

MaskIndex = Annotated[
    Literal["ndwi", "mndwi", "shadow", "dbsi", "nbai", "brba", "savi", "ndvi"],
    BeforeValidator(lambda name: str(name).lower()),
]


def _switch_as_table(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


OnOrOff = BeforeValidator(_switch_as_table)
"""Lets true stand for a table of defaults, and false for none."""


class ComponentSettings(Settings):
    """How many components of each kind, up to the number of bands. They are fitted once, without labels."""

    pca: int = Field(0, ge=0)
    """Principal components."""
    mnf: int = Field(0, ge=0)
    """Minimum noise fraction components, in falling order of signal to noise."""
    ica: int = Field(0, ge=0)
    """Independent components."""


class SunlitSettings(Settings):
    """Masks water, shadow, buildings and bare ground. `sunlit_vegetation = true` takes the defaults."""

    indices: Annotated[list[MaskIndex], OneOrMany] | None = Field(None, min_length=1)
    """The indices to mask by. By default, all that the bands allow."""
    thresholds: dict[MaskIndex, float] = {}
    """Fixed thresholds, such as { ndvi = 0.4 }. The others are found on each date by Otsu's method."""
