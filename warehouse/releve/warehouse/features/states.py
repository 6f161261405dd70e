"""Why a cell may have no features."""

NODATA_REASONS = ("no_imagery", "never_clear", "too_few_clear_dates")
USABLE = 0
"""A cell's state. The others count from 1 through `NODATA_REASONS` and then the experiment's masks."""
