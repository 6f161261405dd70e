"""The settings for a label file, worked out from its columns."""

from pathlib import Path
from typing import Any

import pandas as pd

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery.glimpse import glimpse
from releve.warehouse.imagery.headers import read_rasters
from releve.warehouse.inputs import InputFiles
from releve.warehouse.labels.classes import label_keys
from releve.warehouse.labels.joining import join_table
from releve.warehouse.labels.periods import YEAR
from releve.warehouse.labels.raster import is_raster
from releve.warehouse.labels.shapes import existing_path, read_rows, read_shapes
from releve.warehouse.labels.source import SECTION, column_examples
from releve.warehouse.limits import MAX_CLASSES
from releve.warehouse.settings.labels import FileSettings, JoinSettings, LabelSettings
from releve.warehouse.tabular import find_column, is_missing, match_column

CLASSES = (
    *("class_name", "label", "category", "type", "land_cover", "land_use", "species", "taxon", "taxon_id"),
    *("habitat", "habitat_type", "vegetation", "vegetation_type", "veg_type", "community", "crop"),
)
DATES = ("date", "survey_date", "observation_date", "event_date", "sampling_date", "datetime")
PERIODS = (("from", "to"), ("date_from", "date_to"), ("start_date", "end_date"), ("valid_from", "valid_to"))
YEARS = ("year", "survey_year")
# Coarsest first: plots of one site resemble each other, so whole sites are held out where there are enough.
GROUPS = ("site", "site_id", "site_code", "transect", "transect_id", "tr_id", "plot", "plot_id", "plot_code")
MIN_GROUPS = 5


def describe_labels(
    path: str, root: Path, class_column: str | None, crs: str | None = None, second_table: str | None = None
) -> LabelSettings:
    """Settings that name every column in use. A file without columns is one class, named after it."""
    found: dict[str, Any] = {"path": path} | ({"crs": crs} if crs else {})
    bare = LabelSettings.model_validate(found)
    first = bare.each_file(root)[0]
    if is_raster(first.path):
        existing_path(first, root)
        return LabelSettings.model_validate(found | {"cover": {}}) if _holds_heights(first, root) else bare
    shapes = read_shapes(first, root, SECTION)
    coordinates = shapes.attrs.get("coordinate_columns", {})
    found |= coordinates
    table = pd.DataFrame(shapes.drop(columns=["geometry", *coordinates.values()], errors="ignore"))
    if class_column is None and match_column(table.columns, "SITECODE") and (sites := _site_tables(path, root)):
        return LabelSettings.model_validate(found | {"sites": sites})
    if second_table:
        found["join"] = join = JoinSettings(path=second_table, on=_shared_key(table, path, second_table, root))
        table = join_table(table, bare, join, {}, root)[0]
    if table.columns.empty and class_column is None:
        return LabelSettings.model_validate(found | {"class_name": Path(path).stem})
    class_column = find_column(table.columns, class_column, path) if class_column else _class_column(table, path)
    classes = table.pop(class_column)
    table = table[[name for name in table.columns if not is_missing(table[name]).all()]]
    found |= {"class_column": class_column} | _time_columns(table) | _group_column(table, classes)
    return LabelSettings.model_validate(found)


def _holds_heights(source: LabelSettings, root: Path) -> bool:
    """Classes are whole numbers, and few."""
    inputs = InputFiles(root)
    raster = read_rasters(source.path, inputs, crs=source.crs)[0]
    layer = raster.layers[0]
    seen = glimpse(raster, layer, inputs)
    return len(raster.layers) == 1 and (not seen.is_whole or layer.scale != 1 or seen.distinct > MAX_CLASSES)


def _shared_key(table: pd.DataFrame, path: str, second_table: str, root: Path) -> str:
    """Of the columns that both files have, the one by which most labels find a row."""
    other = read_rows(FileSettings(path=second_table), root)
    shared = {name: theirs for name in table.columns if (theirs := match_column(other.columns, name))}
    if not shared:
        raise StudyError(
            f"{path} ({listing(table.columns)}) and {second_table} ({listing(other.columns)}) have no column in common "
            "to join on. Give the column that identifies a label the same name in both."
        )
    return max(shared, key=lambda name: len(set(label_keys(table[name])) & set(label_keys(other[shared[name]]))))


def _site_tables(path: str, root: Path) -> dict[str, str]:
    """The EEA's tables, where they lie beside the boundaries of Natura 2000 sites."""
    beside = {file.stem.upper(): file.name for file in (root / path).parent.glob("*") if file.suffix.lower() == ".csv"}
    found = {
        key: (Path(path).parent / name).as_posix()
        for key, ending in (("habitats", "HABITATS"), ("site_table", "NATURA2000SITES"))
        for stem, name in sorted(beside.items())
        if stem.endswith(ending)
    }
    return found if "habitats" in found else {}


def _class_column(table: pd.DataFrame, path: str) -> str:
    if column := match_column(table.columns, "class"):
        return column
    candidates = {column for name in CLASSES if (column := match_column(table.columns, name))}
    if len(candidates) != 1:
        raise StudyError(
            f"Which column of {path} holds the class? Name it with --label-column.{column_examples(table)}"
        )
    return candidates.pop()


def _time_columns(table: pd.DataFrame) -> dict[str, str]:
    def holds(column: str, pattern: str) -> bool:
        return bool(table[column][~is_missing(table[column])].str.fullmatch(pattern).mean() > 0.5)

    for names in PERIODS:
        start, end = (match_column(table.columns, name) for name in names)
        # On a transect, "from" and "to" are as often distances.
        if start and end and not holds(start, r"\d{1,4}(?:[.,]\d+)?"):
            return {"date_column": start, "end_date_column": end}
    if column := match_column(table.columns, *DATES, *YEARS):
        is_year = holds(column, YEAR) or match_column([column], *YEARS)
        return {"year_column" if is_year else "date_column": column}
    return {}


def _group_column(table: pd.DataFrame, classes: pd.Series) -> dict[str, str]:
    """A column that really groups labels, and leaves most of them a second group of their class."""
    class_keys = label_keys(classes)
    for name in GROUPS:
        if column := match_column(table.columns, name):
            groups = label_keys(table[column]).mask(is_missing(table[column]))
            can_validate = (groups.groupby(class_keys).transform("nunique") > 1).mean() > 0.5
            if MIN_GROUPS <= groups.nunique() < groups.count() and can_validate:
                return {"group_column": column}
    return {}
