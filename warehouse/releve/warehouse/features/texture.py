"""Neighbourhood features: which descriptors the settings ask for, and computing them on a window."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.grey import grey_levels
from releve.udfs.texture.base import Descriptor
from releve.warehouse.settings.texture import TextureSettings

BYTE_RANGE = (0.0, 255.0)


class Texture(NamedTuple):
    """One feature of a descriptor, on the image that another feature makes."""

    image: str
    descriptor: Descriptor
    name: str


def descriptors(settings: TextureSettings) -> Iterator[tuple[str, Descriptor]]:
    """Each with the word that starts the names of its features. A number in it is a window's width."""
    if glcm := settings.glcm:
        from releve.udfs.texture.glcm import Glcm

        for radius, offset in dict.fromkeys(zip(glcm.radii, glcm.offsets, strict=True)):
            step = "_{}_{}".format(*offset).replace("-", "m") if glcm.radii.count(radius) > 1 else ""
            yield f"glcm{2 * radius + 1}{step}", Glcm(radius, offset, glcm.levels)
    if morphology := settings.morphology:
        from releve.udfs.texture.morphology import Morphology

        yield "profile", Morphology(tuple(morphology.radii), morphology.reach)
    if local := settings.local:
        from releve.udfs.texture.statistics import LocalStatistics

        yield from ((f"local{2 * radius + 1}", LocalStatistics(radius)) for radius in dict.fromkeys(local.radii))
    if settings.binary_patterns or settings.gradients or settings.gabor:
        from releve.udfs.texture.patterns import BinaryPatterns, Gabor, OrientedGradients

        if patterns := settings.binary_patterns:
            for radius in dict.fromkeys(patterns.radii):
                yield f"lbp{2 * radius + 1}", BinaryPatterns(radius, patterns.window_radius)
        if gradients := settings.gradients:
            yield "hog", OrientedGradients(gradients.radius, gradients.bins)
        if gabor := settings.gabor:
            yield "gabor", Gabor(tuple(dict.fromkeys(gabor.wavelengths)), gabor.orientations)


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
