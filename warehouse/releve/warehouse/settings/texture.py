"""[experiments.NAME.features.texture]: descriptors of each cell's neighbourhood."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from releve.udfs.descriptors import descriptor_settings
from releve.udfs.descriptors.base import Descriptor, DescriptorSettings
from releve.warehouse.settings.base import OneOrMany, Settings


class _ImageSettings(Settings):
    of: Annotated[list[str], OneOrMany] = Field(["grey"], min_length=1)
    """The bands, listed indices or components to describe. Grey is the band of that name, else the luma of red, green and blue, else up to three bands."""  # noqa: E501
    range: tuple[float, float] | None = None
    """The values that count as black and white. By default 0 and 255 for bytes, else measured once over all images."""

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range needs the lower value first, such as [0, 0.4].")
        return self


def _with_descriptors() -> Any:
    """A table for each descriptor, checked like any other section."""
    # These classes have no source, and pydantic's search for docstrings in it would slow every start.
    derive: Any = partial(create_model, __cls_kwargs__={"use_attribute_docstrings": False})
    tables = {
        key: (derive(own.__name__, __base__=(own, Settings), __doc__=own.__doc__) | None, None)
        for key, own in descriptor_settings().items()
    }
    return derive("_DescriptorTables", __base__=_ImageSettings, **tables)


class TextureSettings(_with_descriptors()):  # type: ignore[misc]
    """Descriptors of each window's composite image. An empty table, such as glcm = {}, takes the defaults."""

    def descriptors(self) -> Iterator[tuple[str, Descriptor]]:
        """Those that are asked for, each with the word that starts the names of its features."""
        for _, table in self:
            if isinstance(table, DescriptorSettings):
                yield from table.descriptors()
