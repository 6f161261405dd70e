"""A study's labels set against its imagery: their years, their groups, and whether they can train a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import describe_extent
from releve.warehouse.grid import reproject_outline
from releve.warehouse.ground import LON_LAT
from releve.warehouse.labels.groups import group_labels
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.labels.sampling import idle_keys, sample_shapes
from releve.warehouse.reference.rounds import refuse_labels_in_reference, with_corrections
from releve.warehouse.sensor import footprint

if TYPE_CHECKING:
    from releve.warehouse.study import Study


@dataclass(frozen=True)
class StudyLabels:
    objects: gpd.GeoDataFrame
    """With `years`, `group_id` and `is_on_imagery`. Corrections come last."""
    dropped: pd.DataFrame
    block_size_m: float | None
    """Where points were grouped by blocks."""
    notes: list[str]
    plots: gpd.GeoDataFrame | None

    def as_arrow(self) -> pa.Table:
        """The objects, with their shapes as WKB."""
        table = pa.Table.from_pandas(
            self.objects.to_wkb().drop(columns=["group", "part", "year"]), preserve_index=False
        )
        types = {"date_from": pa.date32(), "date_to": pa.date32(), "years": pa.list_(pa.int32())}
        return table.cast(pa.schema((field.name, types.get(field.name, field.type)) for field in table.schema))


def study_labels(study: "Study") -> StudyLabels:
    sources = study.settings.labels
    refuse_labels_in_reference(study)
    imagery = footprint(study.scenes, study.crs)
    loaded = load_labels(sources, study.settings.legend, study.root, study.crs, imagery)
    objects, files = loaded.objects, listing(dict.fromkeys(source.path for source in sources), 3)
    if objects.empty:
        reasons = listing((f"{n:,}: {reason}" for reason, n in loaded.dropped["reason"].value_counts().items()), 3)
        raise StudyError(f"No label is left of {files}. {reasons or 'It has no rows.'} Check [[labels]] in study.toml.")
    shapely.prepare(imagery)
    _check_survey_years(study)
    notes = loaded.notes + idle_keys(objects, sources)
    objects = sample_shapes(objects, sources, imagery, len(objects) + len(loaded.dropped))
    objects["is_on_imagery"] = shapely.intersects(imagery, objects.geometry.array)
    for path, of_file in objects.groupby("source"):
        if not of_file["is_on_imagery"].any():
            raise _misses_imagery(str(path), of_file, imagery, study.crs)
    objects["years"] = _years_without_dates(objects, study)

    was_test_only = objects["is_test_only"]
    objects, block_size = group_labels(objects, study)
    if moved := int((objects["is_test_only"] & ~was_test_only).sum()):
        notes.append(f"{moved:,} labels share a group with test-only labels, so they too only test.")
    trainable = objects[objects["is_on_imagery"] & ~objects["is_test_only"]]
    if trainable.empty:
        raise StudyError(
            f"Every label of {files} is test-only, or in a group with one that is, so none can train. "
            "Hold back whole groups. To test on another year of the same plots, leave it out of train_years."
        )
    if trainable["class"].nunique() < 2:
        columns = listing(source.class_column for source in sources if source.class_column)
        or_check = f", or check the class column ({columns})" if columns else ""
        if cover := next((source.cover for source in sources if source.cover), None):
            or_check = (
                f", or change the rules under [labels.cover]. On a small site, lower size_m from {cover.size_m:g}, "
                "there and under the experiment's patches"
            )
        raise StudyError(
            f'The labels of {files} that lie on the imagery have a single class, "{trainable["class"].iloc[0]}". A map '
            f"needs two or more. Add labels of what else is there{or_check}."
        )
    used_block_size = block_size if objects["is_in_block"].any() else None
    objects, more_notes = with_corrections(objects, study, max([*objects["object_id"], *loaded.dropped["object_id"]]))
    return StudyLabels(objects, loaded.dropped, used_block_size, notes + more_notes, loaded.plots)


def _check_survey_years(study: "Study") -> None:
    months = [sensor.settings.year_starts for sensor in study.sensors.values()]
    for source in study.settings.labels:
        if source.survey and source.survey.year_starts not in months:
            raise StudyError(
                f"The imagery's years start in month {months[0]}, and those of {source.survey.records.path} in month "
                f"{source.survey.year_starts}. Set year_starts = {months[0]} under [labels.survey] in study.toml."
            )


def _years_without_dates(objects: gpd.GeoDataFrame, study: "Study") -> list[list[int] | None]:
    imaged = sorted({partition.year for partition in study.partitions})
    is_undated = objects["date_from"].isna() & objects["year"].isna()
    defaults = {}
    for index in objects.loc[is_undated, "source_index"].unique():
        source = study.settings.labels[index]
        if not source.year and len(imaged) > 1:
            raise StudyError(
                f"{source.path} has labels without a date, and the imagery is from {listing(imaged)}. Say in which "
                f"year they hold under [[labels]], such as year = {imaged[-1]}, or set date_column."
            )
        defaults[index] = source.year or imaged
    return [
        defaults[index] if undated else None if pd.isna(year) else [year]
        for index, year, undated in zip(objects["source_index"], objects["year"], is_undated, strict=True)
    ]


def _misses_imagery(path: str, objects: gpd.GeoDataFrame, imagery: shapely.Geometry, crs: str) -> StudyError:
    labels = shapely.box(*objects.total_bounds)
    in_degrees = objects.to_crs(LON_LAT)
    swapped = shapely.transform(in_degrees.geometry.array, lambda xy: xy[:, ::-1])
    imagery_in_degrees = reproject_outline(imagery, crs, LON_LAT)
    remedy = (
        "They would lie on it with longitude and latitude swapped. Swap the two columns."
        if shapely.intersects(imagery_in_degrees, swapped).any()
        else "If the file's coordinate system is wrong, set crs under [[labels]] in study.toml."
    )
    return StudyError(
        f"The labels in {path} miss the imagery. In the study's coordinates, and in degrees:\n"
        f"  labels:  {describe_extent(labels.bounds)} ({describe_extent(tuple(in_degrees.total_bounds))})\n"
        f"  imagery: {describe_extent(imagery.bounds)} ({describe_extent(imagery_in_degrees.bounds)})\n{remedy}"
    )
