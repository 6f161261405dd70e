"""Why a cell may have no features."""

from releve.warehouse.settings.experiment import ExperimentSettings

NODATA_REASONS = ("no_imagery", "never_clear", "too_few_clear_dates")
USABLE = 0
"""A cell's state. The others count from 1 through `NODATA_REASONS` and then `mask_reasons`."""
FIRST_MASK = len(NODATA_REASONS) + 1
NOT_SUNLIT_VEGETATION = ("built", "water", "bare", "not_vegetation", "shadow")


def mask_reasons(settings: ExperimentSettings) -> list[str]:
    """A mask that the user names like one of the sunlit-vegetation masks adds to it."""
    return list(
        dict.fromkeys([*settings.masks, *(NOT_SUNLIT_VEGETATION if settings.features.sunlit_vegetation else ())])
    )
