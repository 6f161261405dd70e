"""[experiments.NAME.objects]: where objects come from, and how their cells are summarised."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from releve.warehouse.settings.base import Name, OneOrMany, Settings
from releve.warehouse.settings.labels import PathOrSection, VectorSettings

OBJECT_SOURCES = ("polygons", "crowns", "superpixels")


class CrownSettings(Settings):
    """Delineates tree crowns by a watershed."""

    height_layer: Name | None = None
    """A canopy height model among the layers. Without it, crowns come from the image's brightness."""
    min_height_m: float = 2
    """Lower ground belongs to no crown."""
    radius_m: PositiveFloat = 2.5
    """The radius of a typical crown. A smaller one splits the canopy more finely."""
    max_radius_m: PositiveFloat = 8
    """No cell lies further from its tree's top."""


class SuperpixelSettings(Settings):
    """Divides the image into patches of like colour."""

    size_m: PositiveFloat
    """The side of a typical patch."""
    compactness: PositiveFloat = 1
    """Higher gives squarer patches, and lower ones that follow the image more closely."""


class ObjectSettings(Settings):
    """For `unit = "object"`. Without polygons, crowns or superpixels, the polygons of the label files are mapped."""

    polygons: Annotated[VectorSettings, PathOrSection] | None = None
    """A file of the objects to map."""
    crowns: CrownSettings | None = None
    superpixels: SuperpixelSettings | None = None
    statistics: Annotated[list[Literal["mean", "median", "spread", "count"]], OneOrMany] = Field(["mean"], min_length=1)
    """What is taken of each feature over an object's cells. The count is the one feature n_pixels."""
    sunlit: bool = False
    """Use only the cells that are at least as bright as their object's mean."""

    @model_validator(mode="after")
    def _objects_come_from_one_place(self) -> Self:
        if len(given := [key for key in OBJECT_SOURCES if getattr(self, key)]) > 1:
            raise ValueError(f"{given[0]} and {given[1]} both give the objects. Remove one.")
        return self

    @property
    def are_delineated(self) -> bool:
        return bool(self.crowns or self.superpixels)
