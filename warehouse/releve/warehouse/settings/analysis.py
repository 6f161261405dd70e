"""[experiments.NAME.analysis]: tables that explain an experiment."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from releve.udfs.learners import learner_names
from releve.warehouse.errors import listing
from releve.warehouse.settings.base import OneOrMany, Settings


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
