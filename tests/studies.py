"""A tiny simulated study whose right answers can be read off its construction, and ways to run and query one."""

import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow.parquet as pq
import rasterio
import shapely
import tomlkit
from affine import Affine

from releve.warehouse.access import open_catalog
from releve.warehouse.check import check_study
from releve.warehouse.export.folder import export_maps_and_tables
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow

CRS = "EPSG:32633"
LEFT, TOP, CELL = 500_000, 5_000_000, 10
TRANSFORM = Affine(CELL, 0, LEFT, 0, -CELL, TOP)
HEIGHT, WIDTH = 60, 90
CLASSES = ("beech", "heath", "water")
BANDS = ("blue", "green", "red", "nir")
SPECTRA = np.array([[300, 600, 300, 4200], [600, 800, 1100, 2400], [700, 500, 250, 150]])
TRUTH = np.repeat(np.arange(3), 30)[None].repeat(HEIGHT, axis=0)
"""Three stripes of 30 columns."""


def image(truth=TRUTH, seed=0, noise=40):
    values = SPECTRA[truth] + np.random.default_rng(seed).normal(0, noise, (*truth.shape, len(BANDS)))
    return values.clip(1).astype(np.int16).transpose(2, 0, 1)


def save_raster(path, values, names=BANDS, transform=TRANSFORM, crs=CRS, **profile):
    values = values if values.ndim == 3 else values[None]
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, transform, values.dtype, **profile) as file:
        file.write(values)
        if names and len(names) == count:
            file.descriptions = names


def box(row, col, height=1, width=1):
    return shapely.box(LEFT + col * CELL, TOP - (row + height) * CELL, LEFT + (col + width) * CELL, TOP - row * CELL)


def plots():
    """Six plots of 3 by 3 cells in each stripe."""
    return [
        {"class": name, "geometry": box(row, 30 * stripe + col, 3, 3)}
        for stripe, name in enumerate(CLASSES)
        for row in (2, 22, 42)
        for col in (3, 18)
    ]


def save_shapes(path, rows, crs=CRS):
    path.unlink(missing_ok=True)
    gpd.GeoDataFrame(rows, crs=CRS).to_crs(crs).to_file(path)


def small_study(root, labels=None, years=(2020,), **changes):
    """One scene a year. `changes` go into the study file, with __ between the parts of a key."""
    for year in years:
        save_raster(root / "imagery" / f"scene_{year}-06-15.tif", image(seed=year))
    save_shapes(root / "labels.gpkg", plots() if labels is None else labels)
    document = {
        "sensors": {"drone": {"files": "imagery"}},
        "labels": {"path": "labels.gpkg", "class_column": "class", "year": 2020},
        "experiments": {"main": {"sensors": "drone", "learners": {"forest": {"trees": 10}}}},
        "validation": {"folds": 3},
    }
    (root / "study.toml").write_text(tomlkit.dumps(document), encoding="utf-8")
    edit(root, **changes)
    return root


def edit(root, **changes):
    """`main` stands for experiments.main, and None removes a key."""
    document = tomlkit.parse((root / "study.toml").read_text(encoding="utf-8")).unwrap()
    for key, value in changes.items():
        *parents, last = (f"experiments__{key}" if key.startswith("main") else key).split("__")
        section = document
        for parent in parents:
            section = section.setdefault(parent, {})
            section = section[0] if isinstance(section, list) else section
        section.pop(last, None) if value is None else section.update({last: value})
    (root / "study.toml").write_text(tomlkit.dumps(document), encoding="utf-8")


def build(root, until=None):
    """What `releve run` does, without Dagster. Returns the steps that were computed."""
    study = Study(root)
    check_study(study).raise_problems()
    workflow = Workflow(study)
    wanted = [key for key, step in workflow.steps.items() if until in (None, step.name)]
    computed = [key for key in workflow.with_all_they_need(wanted) if workflow.run(key)]
    workflow.publish()
    export_maps_and_tables(study)
    return computed


def notes(root):
    return " ".join(note for entry in Study(root).manifest.entries.values() for note in entry.notes)


def rows(root, sql):
    with open_catalog(Path(root)) as db:
        return db.sql(sql).fetchall()


def frame(root, sql):
    with open_catalog(Path(root)) as db:
        return db.sql(sql).df()


def as_array(root, column, source="map"):
    """A column of cells as an array of the small study's shape."""
    cells = frame(root, f'select "row", col, {column} as value from {source}')
    return (
        cells.pivot(index="row", columns="col", values="value").reindex(range(HEIGHT), columns=range(WIDTH)).to_numpy()
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def spoil_second_tile(folder):
    """Any query that reads it then fails."""
    for path in folder.rglob("*.parquet"):
        tile = pq.read_metadata(path).row_group(1)
        with path.open("r+b") as file:
            for column in map(tile.column, range(tile.num_columns)):
                file.seek(column.dictionary_page_offset or column.data_page_offset)
                file.write(b"\xff" * column.total_compressed_size)


def releve(*arguments, **options):
    command = [Path(sys.executable).with_name("releve"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
