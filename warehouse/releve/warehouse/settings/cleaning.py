"""[experiments.NAME.cleaning]: how a cell's neighbours, in space and time, bear on its class."""

from pydantic import Field

from releve.warehouse.settings.base import Settings


class CleaningSettings(Settings):
    """Cleaner maps of pixels or patches. Validation repeats all of it around each test sample."""

    smoothing_radius: int = Field(0, ge=0, le=8)
    """Let the class probabilities of neighbours up to this many cells away decide doubtful cells."""
    min_area_m2: float = Field(0, ge=0)
    """The minimum mapping unit: a smaller patch of one class takes the class around it."""
    steady_years: bool = False
    """A cell that differs from the year before and the year after, which agree, takes their class. Crops really do that."""  # noqa: E501
