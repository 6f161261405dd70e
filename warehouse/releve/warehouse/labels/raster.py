"""Labelled points, sampled from a raster of classes."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from rasterio.windows import Window

from releve.warehouse.errors import StudyError
from releve.warehouse.labels.classes import refuse_too_many_classes, unlabelled_keys
from releve.warehouse.labels.coordinates import with_checked_crs
from releve.warehouse.labels.shapes import existing_path
from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.tabular import choose_layer, refuse_too_many_rows

RASTER_SUFFIXES = frozenset({".tif", ".tiff", ".vrt", ".img", ".jp2", ".asc", ".png", ".bil", ".bsq"})
CELLS_PER_STRIP = 4_000_000
BLOCK_CACHE_BYTES = 64 * 2**20
FLOOR_PER_CLASS = 100


def is_raster(path: str) -> bool:
    return Path(path).suffix.lower() in RASTER_SUFFIXES


def sample_raster(source: LabelSettings, names: Mapping[str, str], root: Path, section: str) -> gpd.GeoDataFrame:
    """Cell centres with their `class`, `row` and `column`: the same ones however the file is tiled."""
    try:
        with warnings.catch_warnings(), rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES):
            warnings.simplefilter("error", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(existing_path(source, root)) as raster:
                bands = [str(number) for number in raster.indexes]
                band = int(choose_layer(bands, source.layer, source.path, "band"))
                counts = _count_cells(raster, band, source, names)
                refuse_too_many_rows(min(source.max_points, sum(counts.values())), source.path)
                cells, values = _pick_cells(raster, band, _draw_ranks(counts, source.max_points))
                rows, columns = np.divmod(cells, raster.width)
                points = gpd.points_from_xy(*raster.xy(rows, columns), crs=raster.crs)
    except rasterio.errors.NotGeoreferencedWarning as error:
        raise StudyError(f"{source.path} is not georeferenced. Export it again as a GeoTIFF.") from error
    except rasterio.errors.RasterioError as error:
        raise StudyError(f"{source.path} cannot be read as a raster. Copy or export it again.") from error
    index = pd.RangeIndex(1, len(cells) + 1, name="point")
    table = pd.DataFrame({"class": values, "row": rows, "column": columns}, index=index).astype("str")
    return with_checked_crs(gpd.GeoDataFrame(table, geometry=points), source, section)


def _strips(raster: rasterio.DatasetReader, band: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """The number of each strip's first cell, its values and where they are valid, in reading order."""
    height = max(1, CELLS_PER_STRIP // raster.width)
    for top in range(0, raster.height, height):
        window = Window(0, top, raster.width, min(height, raster.height - top))
        values = raster.read(band, window=window).ravel()
        is_valid = raster.read_masks(band, window=window).ravel() > 0
        yield top * raster.width, values, is_valid & np.isfinite(values)


def _count_cells(
    raster: rasterio.DatasetReader, band: int, source: LabelSettings, names: Mapping[str, str]
) -> dict[int, int]:
    counts: Counter[int] = Counter()
    unlabelled = unlabelled_keys(source)
    remedy = (
        "A label raster holds a whole number for each class. Check the file and its nodata value, "
        "or add cover = {} under [[labels]] if it holds canopy heights."
    )
    for _, values, is_valid in _strips(raster, band):
        found = pd.Series(values[is_valid]).value_counts(sort=False)
        if len(odd := found.index[(found.index != np.trunc(found.index)) | (np.abs(found.index) > 2**53)]):
            raise StudyError(f"{source.path} holds the value {odd[0]:g}. {remedy}")
        counts.update({int(value): count for value, count in found.items() if str(int(value)) not in unlabelled})
        refuse_too_many_classes({names.get(str(value), str(value)) for value in counts}, source.path, remedy)
    if not counts:
        raise StudyError(f"{source.path} has no labelled cell: all are nodata or listed under ignore.")
    return dict(sorted(counts.items()))


def share_out(cells: np.ndarray, max_points: int) -> np.ndarray:
    """How many of each class's cells to take: a floor for all, and the rest in proportion to the cells left."""
    floor = np.minimum(cells, min(FLOOR_PER_CLASS, max_points // len(cells)))
    spare = cells - floor
    share = min(1.0, (max_points - floor.sum()) / max(spare.sum(), 1))
    return floor + (spare * share).astype(int)


def _draw_ranks(counts: dict[int, int], max_points: int) -> dict[int, np.ndarray]:
    quotas = share_out(np.array(list(counts.values())), max_points)
    random = np.random.default_rng(0)
    return {
        value: np.sort(random.choice(count, quota, replace=False))
        for (value, count), quota in zip(counts.items(), quotas, strict=True)
    }


def _pick_cells(
    raster: rasterio.DatasetReader, band: int, ranks: dict[int, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    picked: dict[int, int] = {}
    passed = dict.fromkeys(ranks, 0)
    for first_cell, values, is_valid in _strips(raster, band):
        for value, wanted in ranks.items():
            cells = np.flatnonzero((values == value) & is_valid)
            here = wanted[(wanted >= passed[value]) & (wanted < passed[value] + len(cells))] - passed[value]
            picked.update(dict.fromkeys((first_cell + cells[here]).tolist(), value))
            passed[value] += len(cells)
    ordered = np.array(sorted(picked.items()), dtype=np.int64).reshape(-1, 2)
    return ordered[:, 0], ordered[:, 1]
