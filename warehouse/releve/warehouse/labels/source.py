"""One [[labels]] section, read row by row into the columns that all sources share."""

import json
from collections.abc import Mapping
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyproj
import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.labels.classes import label_keys, unlabelled_keys
from releve.warehouse.labels.conditions import meets
from releve.warehouse.labels.cover import label_patches
from releve.warehouse.labels.geometry import repair
from releve.warehouse.labels.joining import join_table
from releve.warehouse.labels.periods import lies_within, read_periods
from releve.warehouse.labels.raster import is_raster, sample_raster
from releve.warehouse.labels.records import survey_column
from releve.warehouse.labels.shapes import read_shapes
from releve.warehouse.labels.sites import judge_sites
from releve.warehouse.labels.survey import label_plots
from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.tabular import find_column

SECTION = "[[labels]]"


def read_source(
    source: LabelSettings, names: Mapping[str, str], root: Path, crs: str, imagery: shapely.Geometry | None
) -> tuple[gpd.GeoDataFrame, list[str]]:
    """Every row of the source, with the `step` and `reason` of the first rule that drops it, if any, and notes."""
    notes: list[str] = []
    if source.cover:
        shapes, undefined, notes = label_patches(source, source.cover, root, crs, imagery)
    elif is_raster(source.path):
        shapes = sample_raster(source, names, root, SECTION)
    else:
        shapes = read_shapes(source, root, SECTION)
    table = pd.DataFrame(shapes.drop(columns="geometry"))
    unjoined = None
    if source.join:
        table, unjoined = join_table(table, source, source.join, names, root)
    columns = _named_columns(table, source)
    rows = gpd.GeoDataFrame(
        {"source_row": table.index, "step": None, "reason": None},
        index=table.index,
        geometry=_reprojected(shapes, source, crs),
    ).astype({"step": "str", "reason": "str"})
    rows["class"] = table[columns["class_column"]] if "class_column" in columns else source.class_name or ""
    rows["group"] = table[columns["group_column"]] if "group_column" in columns else ""

    if source.cover:
        rows[["step", "reason"]] = undefined
    if source.where:
        is_wanted = meets(table, source.where, "where", source.path, source.day_first)
        _drop(rows, ~is_wanted, "filter", f"It does not meet the condition {source.where}.")
    # A filter may be there to leave out the rows whose dates cannot be read.
    rows = rows.join(read_periods(table[rows["step"].isna()], source))
    if source.dates and not source.survey:
        first, last = source.dates
        is_within = lies_within(rows, pd.Timestamp(first), pd.Timestamp(last))
        _drop(rows, ~is_within, "dates", f"It is not dated from {first} to {last}.")
    _drop(rows, shapes.geometry.isna(), "no_geometry", "It has no usable shape or coordinates.")
    _drop(rows, rows.geometry.isna(), "no_geometry", "It lies outside the study's coordinate system.")
    if source.sites:
        codes = table[columns["code_column"]]
        sites = judge_sites(shapes[rows["step"].isna()], codes, source.sites, names, root, source.path)
        rows.loc[sites.index, ["class", "step", "reason"]] = sites[["class", "step", "reason"]]
        if "group_column" not in columns:
            rows["group"] = codes
    if unjoined is not None:
        unjoined = unjoined.reindex(rows.index)
        _drop(rows, unjoined["step"].notna(), unjoined["step"], unjoined["reason"])

    rows["is_test_only"] = source.test_only
    if source.test_where:
        rows["is_test_only"] = meets(table, source.test_where, "test_where", source.path, source.day_first)
    used = {*columns.values(), *shapes.attrs.get("coordinate_columns", {}).values()}
    rows["attributes"] = _as_json(table[[name for name in table.columns if name not in used]])

    if source.survey:
        rows, notes = label_plots(rows, table[columns["plot_column"]], source, root)
        within = " within dates" if source.dates else ""
        _drop(rows, rows["year"].isna(), "no_records", f"It has no records in {source.survey.records.path}{within}.")
        _drop(rows, rows["phase"].isna(), "no_phase", "In " + rows["year"].astype("str") + " it meets no phase's rule.")
    keys = label_keys(rows["class"])
    _drop(rows, keys == "", "no_class", "Its class is empty.")
    _drop(rows, keys.isin(unlabelled_keys(source)), "no_class", "Its class is listed under ignore.")
    return rows, notes


def column_examples(table: pd.DataFrame) -> str:
    """One line for each column, with a few of its values."""
    values = {name: table[name][table[name] != ""].str[:30].unique() for name in table.columns[:40]}
    return "".join(f"\n  {name}: {listing(examples, 4)}" for name, examples in values.items())


def _named_columns(table: pd.DataFrame, source: LabelSettings) -> dict[str, str]:
    """The file's own name for each column that the settings name."""
    keys = {"class_column", "group_column", "date_column", "end_date_column", "year_column"}
    named = source.model_dump(include=keys, exclude_none=True)
    if source.sites:
        named["code_column"] = source.sites.code_column
    elif source.survey:
        named["plot_column"] = survey_column(table, "plot", source.survey, source.path)
    elif source.class_name is None and source.class_column is None:
        if not source.cover and not is_raster(source.path):
            raise StudyError(
                f"Which column of {source.path} holds the class? Set class_column under {SECTION} in "
                f"study.toml, or class_name if all its labels are of one class.{column_examples(table)}"
            )
        named["class_column"] = "class"
    files = f"{source.path}, joined to {source.join.path}," if source.join else source.path
    return {key: find_column(table.columns, name, files) for key, name in named.items()}


def _reprojected(shapes: gpd.GeoDataFrame, source: LabelSettings, crs: str) -> gpd.GeoSeries:
    try:
        return gpd.GeoSeries(repair(shapes.geometry.to_crs(crs)), index=shapes.index, crs=crs)
    except pyproj.exceptions.ProjError as error:
        raise StudyError(
            f'The coordinate system of {source.path}, "{shapes.crs.name}", cannot be converted to the '
            f'study\'s. Set crs under {SECTION} in study.toml, such as crs = "EPSG:32633".'
        ) from error


def _drop(rows: pd.DataFrame, which: pd.Series, step: str | pd.Series, reason: str | pd.Series) -> None:
    is_new = which & rows["step"].isna()
    rows["step"] = rows["step"].mask(is_new, step)
    rows["reason"] = rows["reason"].mask(is_new, reason)


def _as_json(table: pd.DataFrame) -> list[str]:
    """Values stay text, as in the file. Empty ones are left out."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    names = list(table.columns)
    return [
        encode({name: text for name, text in zip(names, row, strict=True) if text})
        for row in table.to_numpy(object).tolist()
    ]
