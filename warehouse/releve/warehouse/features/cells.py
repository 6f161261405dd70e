"""What a reader finds at some cells, objects or patches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Cells(NamedTuple):
    features: NDArray[np.float32]
    state: NDArray[np.uint8]
    n_clear: NDArray
    images: NDArray[np.uint8] | None = None
    """(patches, bands, side, side), where a learner of the experiment looks at images."""

    @classmethod
    def joined(cls, parts: Sequence["Cells"], positions: Sequence[NDArray]) -> "Cells":
        """`positions`, one after another, say where the parts' rows belong."""
        back = np.argsort(np.concatenate(positions))
        return cls(*(np.concatenate(arrays)[back] for arrays in zip(*parts, strict=True) if arrays[0] is not None))
