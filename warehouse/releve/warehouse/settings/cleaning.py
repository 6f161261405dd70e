"""[experiments.NAME.cleaning]: how a cell's neighbours, in space and time, bear on its class."""

from pydantic import Field

from releve.warehouse.settings.base import Settings


class CleaningSettings(Settings):
    """Cleaner maps of pixels or patches. Validation repeats all of it around each test sample."""

    smoothing_radius: int = Field(0, ge=0, le=8)
    """Average the class probabilities over neighbours up to this many cells away, the nearer ones counting more."""
    min_cells: int = Field(1, ge=1, le=64)
    """The minimum mapping unit: a smaller patch of one class takes the commonest class around it."""
    steady_years: bool = False
    """A cell that differs from the year before and the year after, which agree, takes their class. Crops really do that."""  # noqa: E501
