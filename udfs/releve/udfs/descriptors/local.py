"""The mean and spread of the grey levels around each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from releve.udfs.descriptors.base import Descriptor, DescriptorSettings, Radii
from releve.udfs.texture.cells import as_features, inner


@dataclass(frozen=True)
class LocalStatistics(Descriptor):
    """The mean and the population standard deviation of the valid cells in a square window."""

    radius: int

    @property
    def names(self) -> tuple[str, ...]:
        return ("mean", "spread")

    @property
    def margin(self) -> int:
        return self.radius

    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        from releve.udfs.texture.window_sums import window_sums

        levels = np.multiply(grey, is_valid, dtype=np.int32)
        count = np.maximum(window_sums(is_valid, self.radius), 1.0)
        total = window_sums(levels, self.radius).astype(np.float64)
        values = {"mean": total / count}
        if "spread" in names:
            values["spread"] = np.sqrt(count * window_sums(levels * levels, self.radius) - total * total) / count
        return as_features({name: values[name] for name in names}, inner(is_valid, self.margin))


class LocalSettings(DescriptorSettings):
    """Mean and standard deviation in each window."""

    radii: Radii = Field([2, 5])
    """A window is 2 * radius + 1 cells wide."""

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        for radius in dict.fromkeys(self.radii):
            yield f"local{2 * radius + 1}", LocalStatistics(radius)


SETTINGS = LocalSettings
