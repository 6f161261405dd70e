"""Cells as shapes, and whether they lie on ground that is already taken."""

from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Grid
from releve.warehouse.region import off_grid

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def cell_shapes(grid: Grid, rows: NDArray, cols: NDArray, crs: str) -> NDArray:
    return off_grid(shapely.box(cols, rows, cols + 1, rows + 1), grid, crs)


def shapes_of(db: "DuckDBPyConnection", source: str) -> NDArray:
    """The geometry of `source`: a table, with any condition."""
    return shapely.from_wkb(db.sql(f"select st_aswkb(geometry) from {source}").to_arrow_table()[0])


def meets_any(shapes: NDArray, others: NDArray) -> NDArray[np.bool_]:
    return np.isin(np.arange(len(shapes)), shapely.STRtree(others).query(shapes, predicate="intersects")[0])


def trains_in(db: "DuckDBPyConnection", experiment: Experiment, year: int, shapes: NDArray) -> NDArray[np.bool_]:
    """Whether the final models learned from that ground as it was in that year. `db` has what `splits` needs."""
    from releve.warehouse.modelling.samples import create_training_samples

    create_training_samples(db, experiment)
    return meets_any(shapes, shapes_of(db, f"samples semi join training_samples using (sample_id) where year = {year}"))
