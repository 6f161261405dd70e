"""Units from the user's polygons."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import reproject_points
from releve.warehouse.labels.raster import is_raster
from releve.warehouse.labels.shapes import read_shapes
from releve.warehouse.region import by_tile
from releve.warehouse.units import unit_file

_MOST_IN_A_PART = 20_000


def drawn_units(experiment: Experiment) -> Iterator[tuple[NDArray, dict[str, Any]]]:
    """Neighbouring polygons in the study's CRS, with their columns. A unit's id is its row among all files' rows."""
    study, grid = experiment.study, experiment.grid
    sources = [source for source in experiment.polygon_files if not is_raster(source.path)]
    tables = [read_shapes(source, study.root, experiment.section).to_crs(study.crs) for source in sources]
    rows = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"geometry": []}, dtype=object)
    shapes = np.asarray(rows.pop("geometry"))
    (polygons,) = np.nonzero(shapely.area(shapes) > 0)
    if not len(polygons):
        raise no_polygons(experiment)
    is_repeat = np.zeros(len(shapes), bool)
    corners = shapely.bounds(shapes[polygons])
    # Only shapes with the same bounds can be equal, which spares comparing a million of them.
    suspects = polygons[pd.DataFrame(corners).duplicated(keep=False)]
    is_repeat[suspects] = pd.Series(shapely.to_wkb(shapely.normalize(shapes[suspects]))).duplicated()
    x, y = shapely.get_coordinates(reproject_points(shapely.points(corners[:, [0, 3]]), study.crs, grid.crs)).T
    if not np.isfinite([x, y]).all():
        raise StudyError(
            f"Some objects of {experiment.section} lie far outside its grid's CRS. Check their file's crs."
        )
    cells = ((grid.top - y) // grid.cell_height).astype(np.int64), ((x - grid.left) // grid.cell_width).astype(np.int64)
    for block in by_tile(*cells, unit_file.BLOCK):
        for own in np.array_split(polygons[block.members], -(-len(block.members) // _MOST_IN_A_PART)):
            attributes = rows.iloc[own].to_json(orient="records", lines=True, force_ascii=False).split("\n")
            columns = {"unit_id": own + 1, "is_repeat": is_repeat[own]}
            yield shapes[own], columns | ({"attributes": attributes[: len(own)]} if len(rows.columns) else {})


def no_polygons(experiment: Experiment) -> StudyError:
    return StudyError(
        f"{experiment.section} maps objects, but {listing(source.path for source in experiment.polygon_files)} holds "
        "no polygons. Under its objects, give polygons, or delineate them with crowns = {} or superpixels."
    )
