"""Labelled points at the centres of patches, from how much of each patch a raster's values cover."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import rasterio
import shapely

from releve.sql.cover import cover_query
from releve.sql.expressions import Expression, ExpressionError, UnknownColumnError, parse_expression
from releve.warehouse.arrow import with_nulls
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.features.running import run_shut_off
from releve.warehouse.grid import Grid, Window, reproject_outline, same_crs, transformer
from releve.warehouse.ground import is_in_metres, local_utm, nominal_cell_size_m
from releve.warehouse.labels.heights import SECTION, CoverCells
from releve.warehouse.labels.raster import BLOCK_CACHE_BYTES, share_out
from releve.warehouse.region import Region
from releve.warehouse.settings.labels import CoverSettings, LabelSettings

CELLS_A_SIDE = 1024  # of the block of whole patches that is read at a time
# Steps along a row and a column at which the patches below any rank are evenly spread (powers of the plastic number).
_EVEN_STEPS = 0.7548776662466927, 0.5698402909980532


def label_patches(
    source: LabelSettings, cover: CoverSettings, root: Path, crs: str, imagery: shapely.Geometry | None
) -> tuple[gpd.GeoDataFrame, pd.DataFrame, list[str]]:
    """Patches with their `class` and shares as text, the `step` and `reason` that leave any out, and notes."""
    sql = _query(cover)
    with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES), CoverCells(source, cover, root) as cells:
        grid, ground = _patch_grid(cells, cover.size_m, crs, imagery)
        side = max(1, int(CELLS_A_SIDE * nominal_cell_size_m(cells.grid) / cover.size_m))
        counts: Counter[tuple[str, str]] = Counter()
        kept: list[pd.DataFrame] = []
        for block in Region(ground, grid).tiles(side):
            patches = _judged(_cover_in(block, grid, cells, sql), cover)
            counts.update(patches.value_counts(["step", "class"]).to_dict())
            kept.append(patches)
            if sum(map(len, kept)) > 2 * source.max_points * len(counts):
                kept = [_in_even_order(kept).groupby(["step", "class"]).head(source.max_points)]
        notes = cells.check_heights()
    classes = {name: n for (step, name), n in sorted(counts.items()) if not step}
    if not classes:
        raise StudyError(_why_none(source.path, cover, counts))
    quotas = dict(zip(classes, share_out(np.array(list(classes.values())), source.max_points), strict=True))
    patches = _in_even_order(kept)
    is_taken = patches.groupby(["step", "class"]).cumcount() < patches["class"].map(quotas).fillna(source.max_points)
    if len(taken := patches[is_taken].sort_values(["row", "column"])) < counts.total():
        totals = listing(f"{name or step} ({n:,})" for (step, name), n in sorted(counts.items()))
        notes.append(
            f"{source.path} has more patches than max_points, so an even spread of each kind is used: {totals}."
        )
    return *_as_labels(taken.set_axis(pd.RangeIndex(1, len(taken) + 1, name="patch")), cover, grid), notes


def _query(cover: CoverSettings) -> str:
    shares = {name: _condition(text, ["value"]) for name, text in cover.shares.items()}
    return cover_query(shares, [(rule["class"], _condition(rule["where"], shares)) for rule in cover.rules])


def _condition(text: str, known: Collection[str]) -> Expression:
    context = f'"{text}" under {SECTION} in study.toml cannot be used'
    try:
        condition = parse_expression(text, known)
        answer = run_shut_off(f"select {condition.sql} from observed", pa.table({name: [1.0] for name in known}))
    except UnknownColumnError as error:
        raise StudyError(f"{context}: {error} It can use {listing(known)}. Set shares and rules together.") from None
    except (ExpressionError, duckdb.Error) as error:
        raise StudyError(f"{context}: {str(error).splitlines()[0]}") from None
    if answer.schema.types != [pa.bool_()]:
        raise StudyError(f'{context}: it is not true or false. Write a test, such as "{next(iter(known))} > 5".')
    return condition


def _patch_grid(
    cells: CoverCells, size_m: float, crs: str, imagery: shapely.Geometry | None
) -> tuple[Grid, shapely.Geometry]:
    """The grid, and the ground on which to label it. Before a study has a CRS in metres, any will do."""
    if not is_in_metres(crs):
        own = cells.grid.crs
        crs = own if is_in_metres(own) else local_utm(cells.ground(own).centroid, own)
    ground = cells.ground(crs)
    # Labels that miss the imagery are reported later, with both extents.
    if imagery is not None and (shared := ground.intersection(imagery)).area > 0:
        ground = shared
    return Grid(crs, 0, 0, size_m, size_m), ground


def _cover_in(block: Window, grid: Grid, cells: CoverCells, sql: str) -> pd.DataFrame:
    """A cell belongs to the patch that holds its centre."""
    window = cells.grid.window_around(reproject_outline(grid.box(block), grid.crs, cells.grid.crs))
    values, is_built = cells.read(window)
    x, y = cells.grid.centres(window.row + np.arange(window.height)[:, None], window.col + np.arange(window.width))
    if not same_crs(cells.grid.crs, grid.crs):
        x, y = np.meshgrid(x, y)
        x, y = transformer(cells.grid.crs, grid.crs).transform(x, y)
    rows = np.floor(-y / grid.cell_height).astype(np.int64) - block.row
    cols = np.floor(x / grid.cell_width).astype(np.int64) - block.col
    inside = ((rows >= 0) & (rows < block.height)) & ((cols >= 0) & (cols < block.width))
    patch = (rows * block.width + cols)[inside]
    observed = pa.table({"patch": patch, "value": with_nulls(values[inside]), "is_built": is_built[inside]})
    try:
        result = run_shut_off(sql, observed)
    except duckdb.Error as error:
        raise StudyError(f"A share or rule under {SECTION} cannot be computed: {str(error).splitlines()[0]}") from None
    # Copied, since DuckDB's buffers have room for a million rows, and patches are kept until the end.
    patches = result.take(np.arange(len(result))).to_pandas()
    rows, cols = np.divmod(patches.pop("_patch"), block.width)
    return patches.assign(row=rows + block.row, column=cols + block.col)


def _judged(patches: pd.DataFrame, cover: CoverSettings) -> pd.DataFrame:
    """Each patch has a `class` or a `step`, and "" for the other."""
    step = np.select(
        [patches["covered"] < cover.min_cover, patches["class"].isna()], ["too_little_cover", "no_rule"], ""
    )
    return patches.assign(step=step, **{"class": patches["class"].where(step == "", "")})


def _in_even_order(parts: list[pd.DataFrame]) -> pd.DataFrame:
    patches = pd.concat(parts, ignore_index=True)
    rank = (patches["column"] * _EVEN_STEPS[0] + patches["row"] * _EVEN_STEPS[1]) % 1
    return patches.iloc[np.lexsort((patches["column"], patches["row"], rank))]


def _why_none(path: str, cover: CoverSettings, counts: Counter[tuple[str, str]]) -> str:
    if not counts:
        return f"{path} has no cell with a value. Check its nodata value."
    return (
        f"No patch of {cover.size_m:g} m in {path} gets a class: {counts['too_little_cover', '']:,} have values in "
        f"under {cover.min_cover:.0%} of their cells, and {counts['no_rule', '']:,} meet no rule. Under {SECTION}, "
        "change size_m, min_cover or the rules, or set fill = 0 if open ground is stored as nodata."
    )


def _as_labels(patches: pd.DataFrame, cover: CoverSettings, grid: Grid) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    table = patches[["class", *cover.shares, "covered", "row", "column"]].round(4).astype("str")
    points = gpd.points_from_xy(*grid.centres(patches["row"].to_numpy(), patches["column"].to_numpy()), crs=grid.crs)
    reasons = [
        f"It meets no rule, with {listing(f'{name} {patch[name]:.4g}%' for name in cover.shares)}."
        if patch["step"] == "no_rule"
        else f"Only {patch['covered']:.1%} of it has values, and min_cover is {cover.min_cover:g}."
        for patch in patches.to_dict("records")
    ]
    left_out = pd.DataFrame({"step": patches["step"], "reason": reasons}).astype("str")[patches["step"] != ""]
    return gpd.GeoDataFrame(table, geometry=points), left_out.reindex(patches.index)
