"""The one interface behind which all descriptors sit."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Descriptor(ABC):
    """Its values depend only on cells within `margin`, so samples and maps agree whatever the tiles."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """Its features."""

    @property
    @abstractmethod
    def margin(self) -> int:
        """How many cells it needs on each side of a cell."""

    @abstractmethod
    def compute(
        self, grey: NDArray[np.uint8], is_valid: NDArray[np.bool_], names: Sequence[str]
    ) -> dict[str, NDArray[np.float32]]:
        """These features of the inner cells: the arrays less `margin` on each side. NaN where a cell is not valid.

        Ground outside the image comes as cells that are not valid. It runs on the calling thread.
        """
