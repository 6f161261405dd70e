import shutil

import duckdb
import numpy as np
import pytest

from releve.warehouse import connect
from studies import CELL, CRS, LEFT, TOP, TRUTH, build, image, rows, save_raster, small_study, spoil_second_tile

PLOT = (LEFT + 35, TOP - 75, LEFT + 65, TOP - 25)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Two stored tiles wide, and mapped on two grids."""
    root = tmp_path_factory.mktemp("rectangles")
    save_raster(root / "imagery" / "2020-06-15.tif", image(np.pad(TRUTH, ((0, 0), (0, 210)), "edge")))
    grid = {"crs": CRS, "resolution": 2 * CELL, "origin": [LEFT - 140, TOP + 60]}
    coarse = {"sensors": "coarse", "learners": {"forest": {"trees": 3}}}
    more = {"sensors__coarse": {"files": "imagery", "grid": grid}, "experiments__coarse": coarse}
    small_study(root, years=(), compute__tile_size=64, **more)
    build(root, "map")
    return root


@pytest.mark.parametrize("view", ["map", "pixels_drone"])
@pytest.mark.parametrize(
    "rectangle", [PLOT, (LEFT + 2501, TOP - 599, LEFT + 2700, TOP + 99), (-1e30, -1e30, 1e30, 1e30)]
)
def test_a_rectangle_holds_the_cells_whose_centres_lie_in_it(root, view, rectangle):
    plain = "x >= {} and y >= {} and x <= {} and y <= {}".format(*rectangle)
    expected = rows(root, f"from {view} where {plain} order by all")
    assert expected and rows(root, f"from {view}_within{rectangle} order by all") == expected


@pytest.mark.parametrize(("view", "column"), [("map", "class"), ("pixels_drone", "nir")])
def test_a_rectangle_reads_no_other_tile(root, tmp_path, view, column):
    copy = shutil.copytree(root, tmp_path / "copy")
    spoil_second_tile(copy / "warehouse" / view)
    own = " where experiment = 'main'" * (view == "map")
    assert rows(copy, f"select count({column}) from {view}_within{PLOT}{own}") == [(4 * 6,)]
    with pytest.raises(duckdb.Error):
        rows(copy, f"select count({column}) from {view} where x < {PLOT[2]}")


def test_ibis_can_read_a_rectangle(root):
    assert connect(root).sql(f"select * from pixels_drone_within{PLOT}").count().execute() == 4 * 6


def test_the_arguments_may_be_a_tables_own_x_and_y(root):
    places = f"(select {PLOT[0]} as x, {PLOT[1]} as y)"
    assert rows(root, f"select count(*) from {places}, pixels_drone_within(x, y, x + 30, y + 50)") == [(4 * 6,)]
