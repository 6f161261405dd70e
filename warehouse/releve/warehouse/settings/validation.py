"""[validation]: how samples are kept apart."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from releve.warehouse.settings.base import Settings


class ValidationSettings(Settings):
    """How accuracy is measured. All experiments share these folds."""

    folds: int = Field(5, ge=2, le=100)
    """Number of folds. Two folds with several repeats are repeated halves."""
    repeats: int = Field(1, ge=1, le=100)
    """How often the groups are dealt into folds anew."""
    block_size_m: PositiveFloat | None = None
    """Side of the squares that group points and small polygons. By default it follows how far labels agree."""
    buffer_m: NonNegativeFloat | None = Field(None, allow_inf_nan=False)
    """A fold does not train on samples this near its test samples. By default as far as labels agree. 0 is none."""
