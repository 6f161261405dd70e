"""Units from the user's polygons."""

import hashlib
from collections.abc import Iterator
from typing import Any

import geopandas as gpd
import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.labels.raster import is_raster
from releve.warehouse.labels.shapes import read_shapes_in_parts
from releve.warehouse.region import on_grid
from releve.warehouse.units import unit_file

_MOST_IN_A_PART = 20_000


def drawn_units(experiment: Experiment) -> Iterator[tuple[NDArray, dict[str, Any]]]:
    """Neighbouring polygons in the study's CRS, with their columns. A unit's id is its row among all files' rows."""
    study, count = experiment.study, 0
    # DuckDB does the sorting, since it spills to disk.
    with study.open_database("400MB") as db:
        for source in (source for source in experiment.polygon_files if not is_raster(source.path)):
            for rows in read_shapes_in_parts(source, study.root, experiment.section):
                polygons = db.from_arrow(_polygons(rows.to_crs(study.crs), count, experiment))
                polygons.insert_into("drawn") if count else polygons.create("drawn")
                count += len(rows)
        if not count or not db.sql("from drawn limit 1").fetchall():
            raise no_polygons(experiment)
        for batch in db.execute(query("drawn_units")).to_arrow_reader(_MOST_IN_A_PART):
            starts = np.unique(batch["block"].to_numpy(), return_index=True)[1].tolist()
            for start, end in zip(starts, [*starts[1:], len(batch)], strict=True):
                part = batch[start:end]
                columns = {name: part[name].to_numpy(zero_copy_only=False) for name in ("unit_id", "is_repeat")}
                yield shapely.from_wkb(part["wkb"]), columns | {"attributes": part["attributes"]}


def _polygons(rows: gpd.GeoDataFrame, rows_before: int, experiment: Experiment) -> pa.Table:
    (kept,) = np.nonzero(rows.area > 0)
    shapes, others = np.asarray(rows.geometry)[kept], rows.drop(columns="geometry").iloc[kept]
    corners = on_grid(shapely.points(shapely.bounds(shapes)[:, [0, 3]]), experiment.study.crs, experiment.grid)
    block_cols, block_rows = shapely.get_coordinates(corners).T // unit_file.BLOCK
    lines = others.to_json(orient="records", lines=True, force_ascii=False).split("\n")[: len(kept)]
    outlines = [hashlib.blake2b(wkb, digest_size=16).digest() for wkb in shapely.to_wkb(shapely.normalize(shapes))]
    return pa.table(
        {
            "unit_id": rows_before + kept + 1,
            "block_row": block_rows,
            "block_col": block_cols,
            "outline": pa.array(outlines, pa.binary()),
            "attributes": pa.array(lines if len(others.columns) else [None] * len(kept), pa.string()),
            "wkb": pa.array(shapely.to_wkb(shapes), pa.binary()),
        }
    )


def no_polygons(experiment: Experiment) -> StudyError:
    return StudyError(
        f"{experiment.section} maps objects, but {listing(source.path for source in experiment.polygon_files)} holds "
        "no polygons. Under its objects, give polygons, or delineate them with crowns = {} or superpixels."
    )
