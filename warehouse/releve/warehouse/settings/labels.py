"""[[labels]], [legend], [area] and [zones.NAME]: what people drew and recorded."""

from typing import Annotated

from pydantic import Field

from releve.warehouse.settings.base import ClassText, OneOrMany, Settings, Year


class VectorSettings(Settings):
    """A file of shapes."""

    path: str
    """The file, absolute or relative to the study folder."""
    layer: str | None = None
    """The layer or worksheet, where the file holds several."""
    crs: str | None = None
    """Coordinate system, such as "EPSG:32633", for a file that has none or a wrong one."""


class LabelSettings(VectorSettings):
    """A file of labelled points, lines or polygons, or a raster of classes."""

    class_column: str | None = None
    """The column that holds the class. A label raster needs none."""
    group_column: str | None = None
    """The column (plot, transect, site) whose labels stay together on one side of every split."""
    year: Year | None = None
    """The year in which labels without a date train."""
    test_only: bool = False
    """Use these labels only to test, never to train."""


class ClassSettings(Settings):
    """One class of the legend."""

    codes: Annotated[list[ClassText], OneOrMany] = []
    """Labels that mean this class, besides its own name. Several codes merge into one class."""
    colour: str | None = Field(None, pattern=r"^#[0-9a-fA-F]{6}$")
    """Colour in maps, such as "#1b7837"."""
    parent: str | None = None
    """A broader class, such as "beech forest", for which areas and change are also given."""
