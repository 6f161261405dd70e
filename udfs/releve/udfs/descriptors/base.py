"""The one interface behind which all descriptors sit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Radius = Annotated[int, Field(ge=1, le=100)]
Radii = Annotated[
    list[Radius], BeforeValidator(lambda own: own if isinstance(own, list | tuple) else [own]), Field(min_length=1)
]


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


class DescriptorSettings(BaseModel):
    """A descriptor's table in the study file. Its docstrings become the reference documentation."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    @abstractmethod
    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        """Each with the word that starts the names of its features. A number in it is a window's width."""


def even_angles(count: int) -> list[float]:
    return [180 * index / count for index in range(count)]


def in_name(number: float) -> str:
    """A number as part of a column's name: 22.5 is 22p5."""
    return f"{number:.4g}".replace(".", "p")
