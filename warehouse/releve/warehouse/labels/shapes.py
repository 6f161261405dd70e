"""Any file of shapes, or table with coordinates, as valid geometry beside columns of text."""

import io
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pyogrio

from releve.warehouse.errors import StudyError
from releve.warehouse.labels.coordinates import locate, with_checked_crs
from releve.warehouse.labels.geometry import repair
from releve.warehouse.settings.labels import FileSettings, VectorSettings
from releve.warehouse.tabular import TABLE_SUFFIXES, choose_layer, read_table, refuse_too_many_rows

PARQUET_SUFFIXES = frozenset({".parquet", ".geoparquet", ".pq"})
_ROWS_IN_A_PART = 100_000
UNREADABLE = (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, pa.ArrowException, OSError)


def read_shapes(settings: VectorSettings, root: Path, section: str) -> gpd.GeoDataFrame:
    """The file's rows in its own CRS, indexed by line, row or feature number from 1.

    Columns are text, "" where empty. A row without a usable shape has None. For a table,
    `attrs["coordinate_columns"]` says where the shapes came from. `section` is for messages.
    """
    return _checked(read_rows(settings, root, with_shapes=True), settings, section)


def read_shapes_in_parts(settings: VectorSettings, root: Path, section: str) -> Iterator[gpd.GeoDataFrame]:
    """As `read_shapes`, for files whose shapes would fill the memory. Tables and GeoJSON still come whole."""
    for file in settings.each_file(root):
        yield from _parts_of_file(file, root, section)


def _parts_of_file(settings: VectorSettings, root: Path, section: str) -> Iterator[gpd.GeoDataFrame]:
    if Path(settings.path).suffix.lower() in TABLE_SUFFIXES | {".json", ".geojson", ".kml"}:
        yield read_shapes(settings, root, section)
        return
    for first in itertools.count(0, _ROWS_IN_A_PART):
        rows = read_rows(settings, root, with_shapes=True, span=range(first, first + _ROWS_IN_A_PART))
        if len(rows) or not first:
            yield _checked(rows, settings, section)
        if len(rows) < _ROWS_IN_A_PART:
            return


def _checked(shapes: pd.DataFrame, settings: VectorSettings, section: str) -> gpd.GeoDataFrame:
    if len(shapes) == 0:
        raise StudyError(f"{settings.path} has no rows.")
    if not isinstance(shapes, gpd.GeoDataFrame):
        shapes = locate(shapes, settings, section)
    shapes["geometry"] = gpd.GeoSeries(repair(shapes.geometry), index=shapes.index, crs=shapes.crs)
    if shapes.geometry.isna().all():
        raise StudyError(f"{settings.path} has no row with a usable shape or coordinates.")
    return with_checked_crs(shapes, settings, section)


def read_rows(settings: FileSettings, root: Path, with_shapes: bool = False, span: range | None = None) -> pd.DataFrame:
    """The columns of a file in any format, as text. A GeoDataFrame if it has shapes and they are wanted."""
    path = existing_path(settings, root)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, settings.layer, settings.encoding)
    try:
        is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
        rows = _read_parquet(path, span) if is_parquet else _read_layer(path, settings, with_shapes, span)
    except UnicodeError as error:
        raise StudyError(
            f'{settings.path} is not in the encoding that it declares. Set one, such as encoding = "cp1252".'
        ) from error
    except UNREADABLE as error:
        raise StudyError(
            f"{settings.path} cannot be read: {str(error).split(';')[0]}\nSave it again as GeoPackage, "
            "Shapefile, GeoJSON, GeoParquet, KML, CSV or Excel."
        ) from error
    rows.index = pd.RangeIndex(1, len(rows) + 1, name="feature")
    names = [name for name in rows.columns if rows[name].dtype != "geometry"]
    table = pd.DataFrame({str(name).strip(): _as_text(rows[name]) for name in names}, index=rows.index)
    if with_shapes and isinstance(rows, gpd.GeoDataFrame):
        return gpd.GeoDataFrame(table, geometry=rows.geometry.array)
    return table


def existing_path(settings: FileSettings, root: Path) -> Path:
    path = root / settings.path
    if not path.exists():
        raise StudyError(f"{settings.path} does not exist (looked for {path.absolute()}). Check the path.")
    return path


def _read_parquet(path: Path, span: range | None) -> pd.DataFrame:
    metadata = pq.read_metadata(path)
    refuse_too_many_rows(metadata.num_rows, path.name)
    source: Path | io.BytesIO = path
    if span and (span.start or span.stop < metadata.num_rows):
        taken = np.arange(span.start, min(span.stop, metadata.num_rows))
        pq.write_table(pyarrow.dataset.dataset(path).take(taken), source := io.BytesIO(), compression="none")
    rows = gpd.read_parquet(source) if b"geo" in (metadata.metadata or {}) else pd.read_parquet(source)
    return rows.reset_index() if rows.index.name else rows


def _read_layer(path: Path, settings: FileSettings, with_shapes: bool, span: range | None) -> pd.DataFrame:
    layers = pyogrio.list_layers(path)
    # QGIS keeps its styles in a layer without shapes.
    spatial = [name for name, geometry_type in layers if geometry_type and with_shapes and not settings.layer]
    layer = choose_layer(spatial or list(layers[:, 0]), settings.layer, settings.path, "layer")
    refuse_too_many_rows(pyogrio.read_info(path, layer=layer)["features"], settings.path)
    part = {"skip_features": span.start, "max_features": len(span)} if span else {}
    with warnings.catch_warnings():
        # Heights and measures are dropped, open rings closed and mixed columns left as text, as intended.
        warnings.filterwarnings("ignore", "Measured|Non closed ring|Could not parse column")
        return pyogrio.read_dataframe(
            path, layer=layer, encoding=settings.encoding, on_invalid="fix", datetime_as_string=True, **part
        )


def _as_text(values: pd.Series) -> pd.Series:
    texts = values.astype(object).map(str) if values.dtype == object else values.astype("str")
    texts = texts.astype("str").mask(values.isna(), "").str.strip()
    # One missing value turns a column of whole numbers into floats.
    return texts.str.removesuffix(".0") if values.dtype.kind == "f" else texts
