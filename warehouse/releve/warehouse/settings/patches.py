"""[experiments.NAME.patches]: square pieces of the image as the unit."""

from pydantic import PositiveFloat

from releve.warehouse.settings.base import Settings


class PatchSettings(Settings):
    """For `unit = "patch"`."""

    size_m: PositiveFloat = 50
    """The side of a patch. Patches lie on multiples of it in the study's CRS."""
