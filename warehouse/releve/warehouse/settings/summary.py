"""[experiments.NAME.summary]: what is worked out from the maps, beside areas and change."""

from releve.warehouse.settings.base import Settings


class SummarySettings(Settings):
    """Tables that follow from the maps. Variants do not inherit them."""
