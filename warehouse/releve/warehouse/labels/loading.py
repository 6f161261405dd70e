"""All of a study's label files as one table of objects, beside the reason for every row that gave none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from releve.warehouse.errors import listing
from releve.warehouse.labels.classes import legend_names, refuse_too_many_classes, unify
from releve.warehouse.labels.source import read_source
from releve.warehouse.labels.survey import FINDINGS
from releve.warehouse.settings.labels import ClassSettings, LabelSettings
from releve.warehouse.tabular import refuse_too_many_rows

STEPS = (
    "too_little_cover",
    "no_rule",
    "filter",
    "dates",
    "no_geometry",
    "site_type",
    "region",
    "site_area",
    "site_cover",
    "site_habitat",
    "sites_per_class",
    "class_conflict",
    "no_records",
    "no_phase",
    "no_class",
    "duplicate",
)
"""The steps that can drop a row, in the order in which they apply."""

ORIGIN = ["object_id", "source", "source_index", "source_row"]
LABEL = ["class", "group", "date_from", "date_to", "year"]


@dataclass(frozen=True)
class Labels:
    """Every row of every source is in `objects` or `dropped`, under one `object_id`. A plot has a row for each year."""

    objects: gpd.GeoDataFrame
    dropped: pd.DataFrame
    plots: gpd.GeoDataFrame | None
    """The surveyed plots in each year, also those without a phase."""
    notes: list[str]


def load_labels(
    sources: Sequence[LabelSettings],
    legend: Mapping[str, ClassSettings],
    root: Path,
    crs: str,
    imagery: shapely.Geometry | None = None,
) -> Labels:
    """Read, filter and name the labels of one or more sources, with their shapes in `crs`.

    Patches are labelled only where there is `imagery`, since a height model may cover a whole country.
    """
    names = legend_names(legend)
    parts, notes = [], []
    for index, source in enumerate(sources):
        # A patch may lie across several tiles, so those are read as one.
        for file in [source] if source.cover else source.each_file(root):
            part, own_notes = read_source(file, names, root, crs, imagery)
            parts.append(part.assign(source=file.path, source_index=index))
            notes += own_notes
    files = listing((source.path for source in sources), 3)
    refuse_too_many_rows(sum(map(len, parts)), files)
    rows = pd.concat(parts, ignore_index=True)
    rows["object_id"] = np.arange(1, len(rows) + 1)
    is_kept = rows["step"].isna()
    rows["class"] = unify(rows["class"], names)
    # Plot "a1" and plot "A1" on different sides of a split would leak.
    rows["group"] = unify(rows["group"], {})
    remedy = "Check class_column, or merge labels with codes under [legend]."
    refuse_too_many_classes(rows.loc[is_kept, "class"].unique(), files, remedy)

    twins = _duplicates(rows[is_kept], [str(source.year).strip("[]") for source in sources])
    rows.loc[twins.index, "step"] = "duplicate"
    rows.loc[twins.index, "reason"] = "It repeats object " + twins.astype("str") + "."
    for name in ("class", "group"):
        rows[name] = rows[name].astype(object).where(rows[name] != "", None)
    is_kept = rows["step"].isna()
    objects = rows.loc[is_kept, [*ORIGIN, *LABEL, "is_test_only", "attributes", "geometry"]]
    dropped = rows.loc[~is_kept, ["object_id", "source", "source_row", "class", "step", "reason"]]
    objects = objects.astype({"class": "str"}).reset_index(drop=True)
    return Labels(objects, dropped.reset_index(drop=True), _surveyed_plots(rows), notes)


def _surveyed_plots(rows: gpd.GeoDataFrame) -> gpd.GeoDataFrame | None:
    if "plot" not in rows:
        return None
    is_used = rows["step"].isna() | rows["step"].isin(["no_phase", "no_class", "duplicate"])
    plots = rows.loc[is_used & rows["plot"].notna(), ["source", "plot", "year", "class", *FINDINGS, "geometry"]]
    # A plot may be drawn in several pieces.
    return plots.assign(plot=unify(plots["plot"], {})).dissolve(["source", "plot", "year"], as_index=False)


def _duplicates(rows: gpd.GeoDataFrame, source_years: list[str]) -> pd.Series:
    """For each row with another's shape, class, group and time, the `object_id` of the one that is kept."""
    is_undated = rows["date_from"].isna() & rows["year"].isna()
    fallback_year = rows["source_index"].map(dict(enumerate(source_years)))
    keys = rows[[*LABEL, "object_id"]].assign(
        shape=rows.geometry.to_wkb(), year=rows["year"].astype("str").mask(is_undated, fallback_year)
    )
    # A label held back for testing must not train through its twin.
    keys = keys.loc[rows["is_test_only"].sort_values(ascending=False, kind="stable").index]
    kept = keys.groupby([*LABEL, "shape"], dropna=False, sort=False)["object_id"].transform("first")
    return kept[kept != keys["object_id"]]
