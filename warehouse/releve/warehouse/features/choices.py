"""What stored steps have found out about the images, and features then rest on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numpy.typing import NDArray


class Choices(NamedTuple):
    days: Sequence[int] | None = None
    """The days of the year to use, or None for all."""
    thresholds: Mapping[str, Mapping[str, float]] = {}
    """Of the sunlit-vegetation masks, by date as text and by index."""
    components: Mapping[str, NDArray] = {}
    """The mean spectrum as `mean`, and each component's weights by its name."""
    grey_ranges: Mapping[str, Sequence[float]] = {}
    """Black and white for each image that texture describes."""
