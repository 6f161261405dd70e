"""Any file of shapes, or table with coordinates, as valid geometry beside columns of text."""

import warnings
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio

from releve.warehouse.errors import StudyError
from releve.warehouse.labels.coordinates import locate, with_checked_crs
from releve.warehouse.labels.geometry import repair
from releve.warehouse.settings.labels import FileSettings, VectorSettings
from releve.warehouse.tabular import TABLE_SUFFIXES, choose_layer, read_table, refuse_too_many_rows

PARQUET_SUFFIXES = frozenset({".parquet", ".geoparquet", ".pq"})
UNREADABLE = (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, pa.ArrowException, OSError)


def read_shapes(settings: VectorSettings, root: Path, section: str) -> gpd.GeoDataFrame:
    """The file's rows in its own CRS, indexed by line, row or feature number from 1.

    Columns are text, "" where empty. A row without a usable shape has None. For a table,
    `attrs["coordinate_columns"]` says where the shapes came from. `section` is for messages.
    """
    shapes = read_rows(settings, root, with_shapes=True)
    if len(shapes) == 0:
        raise StudyError(f"{settings.path} has no rows.")
    if not isinstance(shapes, gpd.GeoDataFrame):
        shapes = locate(shapes, settings, section)
    shapes["geometry"] = gpd.GeoSeries(repair(shapes.geometry), index=shapes.index, crs=shapes.crs)
    if shapes.geometry.isna().all():
        raise StudyError(f"{settings.path} has no row with a usable shape or coordinates.")
    return with_checked_crs(shapes, settings, section)


def read_rows(settings: FileSettings, root: Path, with_shapes: bool = False) -> pd.DataFrame:
    """The columns of a file in any format, as text. A GeoDataFrame if it has shapes and they are wanted."""
    path = existing_path(settings, root)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_table(path, settings.layer, settings.encoding)
    try:
        is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
        rows = _read_parquet(path) if is_parquet else _read_layer(path, settings, with_shapes)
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


def _read_parquet(path: Path) -> pd.DataFrame:
    metadata = pq.read_metadata(path)
    refuse_too_many_rows(metadata.num_rows, path.name)
    rows = gpd.read_parquet(path) if b"geo" in (metadata.metadata or {}) else pd.read_parquet(path)
    return rows.reset_index() if rows.index.name else rows


def _read_layer(path: Path, settings: FileSettings, with_shapes: bool) -> pd.DataFrame:
    layers = pyogrio.list_layers(path)
    # QGIS keeps its styles in a layer without shapes.
    spatial = [name for name, geometry_type in layers if geometry_type and with_shapes and not settings.layer]
    layer = choose_layer(spatial or list(layers[:, 0]), settings.layer, settings.path, "layer")
    refuse_too_many_rows(pyogrio.read_info(path, layer=layer)["features"], settings.path)
    with warnings.catch_warnings():
        # Heights and measures are dropped, open rings closed and mixed columns left as text, as intended.
        warnings.filterwarnings("ignore", "Measured|Non closed ring|Could not parse column")
        return pyogrio.read_dataframe(
            path, layer=layer, encoding=settings.encoding, on_invalid="fix", datetime_as_string=True
        )


def _as_text(values: pd.Series) -> pd.Series:
    texts = values.astype(object).map(str) if values.dtype == object else values.astype("str")
    texts = texts.astype("str").mask(values.isna(), "").str.strip()
    # One missing value turns a column of whole numbers into floats.
    return texts.str.removesuffix(".0") if values.dtype.kind == "f" else texts
