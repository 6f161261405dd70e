"""[experiments.NAME.patches]: square pieces of the image as the unit."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from releve.warehouse.settings.base import OneOrMany, Settings


class PatchSettings(Settings):
    """For `unit = "patch"`."""

    size_m: PositiveFloat = 50
    """The side of a patch. Patches lie on multiples of it in the study's CRS."""
    resolution_m: PositiveFloat | None = None
    """The pixel size that all dates are resampled to, rounded so that a patch is a whole number of pixels. By default, the first sensor's."""  # noqa: E501
    min_cover: float = Field(0.75, gt=0, le=1)
    """A patch with imagery on a smaller share of its pixels is no data. Smaller gaps mirror the image beside them."""
    features: Annotated[list[Literal["texture", "embeddings"]], OneOrMany] = Field(["texture"], min_length=1)
    """What describes a patch to learners that do not look at its image. Embeddings are the backbone's output."""
    backbone: str = Field("facebook/dinov2-small", min_length=1)
    """The pretrained network of the cnn learner and of embeddings: a folder, or NAME or NAME@REVISION on Hugging Face."""  # noqa: E501
    weights: str | None = Field(None, min_length=1)
    """A file of weights in torchvision's layout that the alexnet learner starts from. By default, from scratch."""
