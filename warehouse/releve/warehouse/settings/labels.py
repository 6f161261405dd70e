"""[[labels]], [legend], [area] and [zones.NAME]: what people drew and recorded."""

import datetime
import glob
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from releve.warehouse.settings.base import ClassText, OneOrMany, Settings, Year
from releve.warehouse.settings.cover import CoverRules
from releve.warehouse.settings.survey import SurveyRules

SHAPEFILE_PARTS = ("shx", "dbf", "prj", "cpg")


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is not a text encoding. Use one such as "cp1252" or "utf-16".') from None
    return name


def matching_files(path: str, root: Path) -> list[str]:
    """The files that a glob pattern matches, or else the path itself."""
    if not glob.has_magic(path) or (root / path).exists():
        return [path]
    return sorted(Path(name).as_posix() for name in glob.glob(path, root_dir=root, recursive=True)) or [path]  # noqa: PTH207


def _check_colour(text: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", text):
        raise ValueError(f'"{text}" is not a colour. Write # and six hexadecimal digits, such as "#1b7837".')
    return text


def _path_as_section(value: Any) -> Any:
    return {"path": value} if isinstance(value, str) else value


PathOrSection = BeforeValidator(_path_as_section)
"""Lets a section that holds only `path` be written as that path."""


class FileSettings(Settings):
    """A table or a file of shapes."""

    path: str
    """The file, absolute or relative to the study folder."""
    layer: str | None = None
    """The layer, worksheet or raster band, where the file holds several."""
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    """Encoding of a CSV file that is not UTF-8, or of a Shapefile without a .cpg, such as "cp1252"."""

    def each_file(self, root: Path) -> list[Self]:
        """These settings for each file that `path` matches."""
        return [self.model_copy(update={"path": path}) for path in matching_files(self.path, root)]

    def files(self) -> list[str]:
        """Every file that these settings read. A Shapefile's parts are named whether or not they exist."""
        stem, _, suffix = self.path.rpartition(".")
        parts = SHAPEFILE_PARTS if suffix.lower() == "shp" else ()
        return [self.path, *(f"{stem}.{part.upper() if suffix.isupper() else part}" for part in parts)]


class VectorSettings(FileSettings):
    """A file of shapes, or a table with coordinates."""

    crs: str | None = None
    """Coordinate system, such as "EPSG:32633", for a file that has none or a wrong one."""
    x_column: str | None = None
    """A table's column of longitudes or eastings. Usual names are found without it."""
    y_column: str | None = None
    """A table's column of latitudes or northings."""
    wkt_column: str | None = None
    """A table's column of shapes as well-known text, such as POINT (15 46)."""

    @model_validator(mode="after")
    def _check_coordinates(self) -> Self:
        if (self.x_column is None) != (self.y_column is None) or (self.x_column and self.wkt_column):
            raise ValueError("give both x_column and y_column, or else wkt_column.")
        return self


class JoinSettings(FileSettings):
    """A second table, whose columns are added to the labels."""

    on: str
    """The column that identifies a label in both files."""
    table_on: str | None = None
    """That column's name in the second table, where it differs."""


class SiteSettings(Settings):
    """Natura 2000 tables, from which each site's boundary gets the code of its dominant habitat."""

    habitats: Annotated[FileSettings, PathOrSection]
    """The HABITATS table."""
    site_table: Annotated[FileSettings, PathOrSection] | None = None
    """The NATURA2000SITES table, for official areas and site types. Without it the boundaries give both."""
    code_column: str = "SITECODE"
    """The boundaries' column of site codes."""
    types: Annotated[list[str], OneOrMany] = Field(["B", "C"])
    """Site types to keep: A is a bird site, B a habitat site and C both. An empty list keeps all."""
    region: Annotated[VectorSettings, PathOrSection] | None = None
    """Polygons, such as climatic zones, in which a site must lie."""
    min_area_ha: float = Field(50, ge=0)
    """The smallest site to keep."""
    min_cover_pct: float = Field(75, ge=0, le=100)
    """The share of a site that its dominant habitat must cover."""
    only_legend: bool = False
    """Keep only sites whose dominant habitat is in the legend. It replaces exclude_codes."""
    exclude_codes: Annotated[list[ClassText], OneOrMany] = Field(["11", "12", "3"])
    """Beginnings of habitat codes to leave out. The default is sea, shore and fresh water."""
    min_sites: int = Field(5, ge=1)
    """The fewest sites that a habitat code needs, counted before the legend merges codes."""


class SurveySettings(SurveyRules):
    """Vegetation records, from which each plot gets its phase of development in each year."""

    records: Annotated[FileSettings, PathOrSection]
    """The table with one row per plot, date and species."""


class CoverSettings(CoverRules):
    """A class for each patch of a grid, from how much of it the values of a raster, such as canopy height, cover."""

    terrain: str | None = None
    """A terrain model, or a glob pattern for its tiles. `path` is then a surface model, and `value` the difference."""
    buildings: Annotated[VectorSettings, PathOrSection] | None = None
    """Footprints, or a raster that is not 0 on buildings. They are part of their patch, and count in no share."""

    def files(self) -> list[str]:
        return [*filter(None, [self.terrain]), *(self.buildings.files() if self.buildings else ())]


class LabelSettings(VectorSettings):
    """A file of labelled points, lines or polygons, or a raster of classes or heights."""

    path: str
    """The file, absolute or relative to the study folder, or a glob pattern for several files of one kind."""
    class_column: str | None = None
    """The column that holds the class. A label raster needs none."""
    class_name: ClassText | None = None
    """The class of every label, for a file without a class column."""
    ignore: Annotated[list[ClassText], OneOrMany] = Field([])
    """Labels that mean "unlabelled", such as 0 or "unknown"."""
    group_column: str | None = None
    """The column (plot, transect, site) whose labels stay together on one side of every split."""
    date_column: str | None = None
    """The column with each label's date, or the start of the period in which it holds."""
    end_date_column: str | None = None
    """The column with the end of that period."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February, for a file whose dates do not show it."""
    year_column: str | None = None
    """The column with each label's year."""
    year: Annotated[list[Year], OneOrMany] = []
    """The year in which labels without a date hold, or a list of years for ground that does not change."""
    where: str | None = None
    """Keep only the labels that meet this SQL condition, such as "gps_error < 5 and cover >= 75"."""
    dates: tuple[datetime.date, datetime.date] | None = None
    """Keep only the labels dated from the first day to the last, such as [2018-04-01, 2018-09-30]."""
    test_only: bool = False
    """Use these labels only to test, never to train."""
    test_where: str | None = None
    """Use the labels that meet this SQL condition only to test, such as "observer = 'Ana'"."""
    max_points: int = Field(5_000, ge=1)
    """The most cells to sample from a label raster, or the most patches under `cover`."""
    radius_m: float | None = Field(None, gt=0)
    """Sample a disc of this radius round each point."""
    inscribed_circle: bool = False
    """Sample only the largest circle that fits in each polygon."""
    spacing_m: float | None = Field(None, gt=0)
    """Sample each line at points this far apart, centred on it."""
    parts: int | None = Field(None, ge=1)
    """Group each class's points into this many contiguous parts instead of blocks. Spaced lines have 5 each."""
    join: JoinSettings | None = None
    """A second table that holds the class or other columns."""
    sites: SiteSettings | None = None
    """Take classes from Natura 2000 tables. `path` then holds the sites' boundaries."""
    survey: SurveySettings | None = None
    """Take classes from vegetation records. `path` then holds the plots."""
    cover: CoverSettings | None = None
    """Take classes from the cover of patches. `path` then holds canopy heights, or any other raster."""

    @model_validator(mode="before")
    @classmethod
    def _name_the_class_column(cls, section: Any) -> Any:
        # The command line's word for it is nearer in spelling to date_column.
        if isinstance(section, dict) and "label_column" in section:
            raise ValueError('unknown key "label_column". Did you mean "class_column"?')
        return section

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        ways = ("class_column", "class_name", "sites", "survey", "cover")
        given = [key for key in ways if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"{given[0]} and {given[1]} both give the class. Remove one.")
        if self.end_date_column and not self.date_column:
            raise ValueError("end_date_column needs date_column, for the start of the period.")
        if self.survey and (self.date_column or self.year_column):
            raise ValueError("a survey's dates come from its records. Name their date_column under [labels.survey].")
        if self.dates and not (self.date_column or self.year_column or self.survey):
            raise ValueError("dates needs date_column or year_column, to say when each label was made.")
        if self.dates and self.dates[0] > self.dates[1]:
            raise ValueError(f"dates runs backwards, from {self.dates[0]} to {self.dates[1]}. Swap the two.")
        if self.test_only and self.test_where:
            raise ValueError("test_only covers the whole file, and test_where a part of it. Remove one.")
        return self

    def files(self) -> list[str]:
        sites = (self.sites.habitats, self.sites.site_table, self.sites.region) if self.sites else ()
        records = self.survey.records if self.survey else None
        parts = (self.join, records, self.cover, *sites)
        return super().files() + [file for part in parts if part for file in part.files()]


class ClassSettings(Settings):
    """One class of the legend."""

    codes: Annotated[list[ClassText], OneOrMany] = Field([])
    """Labels that mean this class, besides its own name. Several codes merge into one class."""
    colour: Annotated[str, AfterValidator(_check_colour)] | None = None
    """Colour in maps, such as "#1b7837"."""
    parent: str | None = None
    """A broader class, such as "beech forest", for which areas and change are also given."""
