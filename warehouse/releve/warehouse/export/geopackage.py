"""Objects and outlined classes as GeoPackage, written batch by batch."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import shapely

from releve.warehouse.export.polygons import outlines
from releve.warehouse.export.rasters import Raster
from releve.warehouse.grid import Window
from releve.warehouse.storage.maps import StoredMap

_POLYGONS = pa.schema(
    {"value": pa.int16(), "class": pa.string(), "status": pa.string(), "n_cells": pa.int64(), "geometry": pa.binary()}
)


def write_objects(path: Path, source: Path, layer: str) -> None:
    with pq.ParquetFile(source) as file:
        crs = json.loads(file.schema_arrow.metadata[b"geo"])["columns"]["geometry"]["crs"]
        batches = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(20_000))
        _write(path, layer, batches, "Unknown", json.dumps(crs))


def write_polygons(path: Path, root: Path, raster: Raster) -> None:
    stored = StoredMap(root, raster.maps[0])
    transform, legend = stored.grid.transform(Window(0, 0, 1, 1)), {entry.value: entry for entry in raster.legend}

    def batch(values: list[int], shapes: np.ndarray) -> pa.RecordBatch:
        entries = [legend[value] for value in values]
        names = [entry.name if entry.status == "classified" else None for entry in entries]
        placed = shapely.transform(
            shapes, lambda cells: cells * (transform.a, transform.e) + (transform.c, transform.f)
        )
        columns = values, names, [entry.status for entry in entries], shapely.area(shapes).astype(int)
        return pa.record_batch([*columns, shapely.to_wkb(placed)], schema=_POLYGONS)

    found = (batch(*strip) for strip in outlines(raster.reader([stored]), stored.windows))
    _write(path, raster.path.stem, pa.RecordBatchReader.from_batches(_POLYGONS, found), "Polygon", stored.grid.crs)


def _write(path: Path, layer: str, batches: pa.RecordBatchReader, kind: str, crs: str) -> None:
    # An older QGIS warns of version 1.4.
    pyogrio.write_arrow(batches, path, layer, "GPKG", "geometry", kind, crs, dataset_options={"VERSION": "1.3"})
