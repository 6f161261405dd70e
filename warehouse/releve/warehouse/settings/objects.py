"""[experiments.NAME.objects] and [experiments.NAME.analysis]."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from releve.udfs.learners import learner_names
from releve.warehouse.errors import listing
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


class CurveSettings(Settings):
    """A forest's out-of-bag accuracy against its number of trees and of features tried at a split."""

    trees: list[Annotated[int, Field(ge=1, le=10_000)]] = Field([1, 2, 5, 10, 25, 50, 100, 250, 500], min_length=1)
    """The numbers of trees."""
    split_features: list[PositiveInt] = Field([1, 2, 3, 4, 5], min_length=1)
    """The numbers of features."""
    repeats: int = Field(2, ge=1, le=100)
    """Forests that are averaged."""


class SubsetSettings(Settings):
    """Scores every set of so many features, out of bag."""

    size: PositiveInt
    """Features in a set."""
    learners: Annotated[list[str], OneOrMany] = ["forest", "lda"]
    """The learners, with their default parameters."""
    bootstraps: int = Field(50, ge=10, le=10_000)
    """For each set and learner."""

    @model_validator(mode="after")
    def _learners_exist(self) -> Self:
        if unknown := [name for name in self.learners if name not in learner_names()]:
            raise ValueError(f'unknown learner "{unknown[0]}". The learners are {listing(learner_names())}.')
        return self


class AnalysisSettings(Settings):
    """Tables that explain an experiment. None of them changes its map, and variants inherit only `bootstraps`."""

    bootstraps: int = Field(0, ge=0, le=10_000)
    """Also validate each learner out of bag, on this many resamples of whole groups."""
    random_split: bool = False
    """Also give the optimistic score of a random split of the samples, which lets neighbours test each other."""
    importance: bool = False
    """Measure how much each feature matters, and how features correlate."""
    curve: CurveSettings | None = None
    best_subsets: SubsetSettings | None = None
    review_confidence: float = Field(0.7, ge=0, le=1)
    """Labels that are misclassified with at least this confidence go to review_queue."""
