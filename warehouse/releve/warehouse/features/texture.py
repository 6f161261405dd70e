"""Neighbourhood features: computing descriptors on a window."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.descriptors.base import Descriptor
from releve.udfs.grey import grey_levels

BYTE_RANGE = (0.0, 255.0)


class Texture(NamedTuple):
    """One feature of a descriptor, on the image that another feature makes."""

    image: str
    descriptor: Descriptor
    name: str


class TextureReader:
    def __init__(self, wanted: Mapping[str, Texture], grey_ranges: Mapping[str, Sequence[float]]) -> None:
        """`grey_ranges` holds each image's black and white."""
        self._ranges = grey_ranges
        self._wanted: dict[str, dict[Descriptor, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        for feature, (image, descriptor, name) in wanted.items():
            self._wanted[image][descriptor][name] = feature
        self.images = list(self._wanted)
        self.margin = max((texture.descriptor.margin for texture in wanted.values()), default=0)

    def describe(self, image: str, values: NDArray[np.float32]) -> Iterator[tuple[str, NDArray[np.float32]]]:
        """`values` has `margin` cells around those that are described."""
        grey, is_valid = grey_levels(values, *self._ranges[image]), ~np.isnan(values)
        for descriptor, features in self._wanted[image].items():
            spare = self.margin - descriptor.margin
            own = slice(spare, values.shape[0] - spare), slice(spare, values.shape[1] - spare)
            arrays = (np.ascontiguousarray(grey[own]), np.ascontiguousarray(is_valid[own]))
            found = descriptor.compute(*arrays, list(features))
            yield from ((feature, found[name]) for name, feature in features.items())
