import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from releve.udfs.terrain import terrain
from releve.warehouse.grid import Grid, Window
from releve.warehouse.ground import cell_areas_m2, cell_steps_m, is_in_metres, polygon_area_m2
from releve.warehouse.region import Region

SINUSOIDAL = "+proj=sinu +R=6371007.181 +units=m"
GRIDS = {
    "utm": Grid("EPSG:32633", 200_000, 5_200_000, 10, 10),
    "degrees": Grid("EPSG:4326", 24.3, 60.9, 0.00025, 0.00025),
    "mercator": Grid("EPSG:3857", 1_600_000, 8_400_000, 30, 30),
    "feet": Grid("EPSG:2263", 1_000_000, 200_000, 3, 3),
    "drone": Grid("EPSG:32633", 500_000, 5_200_000, 0.04, 0.04),
}


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_cells_add_up_to_the_area_in_an_equal_area_projection(grid):
    window = Window(-30, 17, 300, 200)
    outline = shapely.segmentize(grid.box(window), grid.cell_width * 10)
    to_equal_area = pyproj.Transformer.from_crs(grid.crs, "EPSG:6933", always_xy=True)
    expected = shapely.transform(outline, to_equal_area.transform, interleaved=False).area
    assert cell_areas_m2(grid, window).sum() == pytest.approx(expected, rel=1e-5)
    assert polygon_area_m2(outline, grid.crs) == pytest.approx(expected, rel=1e-4)


def test_a_modis_cell_has_its_nominal_area():
    grid = Grid(SINUSOIDAL, 700_000, 5_600_000, 463.312717, 463.312717)
    np.testing.assert_allclose(cell_areas_m2(grid, Window(0, 0, 50, 50)), 463.312717**2, rtol=1e-7)


def test_a_cells_area_does_not_depend_on_the_window():
    whole, part = Window(-700, -700, 1400, 1400), Window(-13, 333, 90, 70)
    expected = cell_areas_m2(GRIDS["degrees"], whole)[part.slices_in(whole)]
    np.testing.assert_allclose(cell_areas_m2(GRIDS["degrees"], part), expected, rtol=1e-13)


def test_which_systems_measure_in_metres():
    assert [name for name, grid in GRIDS.items() if is_in_metres(grid.crs)] == ["utm", "drone"]


@pytest.mark.parametrize("grid", [GRIDS["degrees"], GRIDS["mercator"], Grid(SINUSOIDAL, 3e6, 5.6e6, 30, 30)])
def test_terrain_of_a_plane_that_falls_to_the_south_east(grid):
    window = Window(0, 0, 8, 8)
    x, y = grid.centres(*np.mgrid[-1:9, -1:9])
    to_degrees = pyproj.Transformer.from_crs(grid.crs, pyproj.CRS(grid.crs).geodetic_crs, always_xy=True)
    geod, (longitude, latitude) = pyproj.CRS(grid.crs).get_geod(), to_degrees.transform(x, y)
    east, north = pyproj.Proj(proj="aeqd", lon_0=longitude[5, 5], lat_0=latitude[5, 5], a=geod.a, b=geod.b)(
        longitude, latitude
    )
    heights = 0.4 * north - 0.3 * east
    heights[0] = np.nan
    found = terrain(heights, cell_steps_m(grid, window))
    np.testing.assert_allclose(found["slope"], np.degrees(np.arctan(0.5)), atol=0.02)
    np.testing.assert_allclose(found["northness"], -0.8, atol=1e-3)
    np.testing.assert_allclose(found["eastness"], 0.6, atol=1e-3)


@given(
    corners=st.lists(st.tuples(st.integers(-80, 80), st.integers(-80, 80)), min_size=3, max_size=7, unique=True),
    side=st.integers(5, 40),
)
def test_tiles_of_any_size_cover_the_cells_whose_centres_a_region_holds(corners, side):
    # Corners on half cells put many centres exactly on an edge.
    shape = shapely.MultiPoint(np.array(corners) * 5.0).convex_hull.buffer(0)
    if shape.is_empty:
        return
    region = Region(shape, Grid("EPSG:32633", 0, 0, 10, 10))

    def cells(tiles):
        return {
            (tile.row + row, tile.col + col) for tile in tiles for row, col in np.argwhere(region.covers(tile)).tolist()
        }

    found = cells(region.tiles(side))
    assert found == cells([Window(-50, -50, 100, 100)])
    rows, cols = np.mgrid[-50:50, -50:50].reshape(2, -1)
    for test, holds in ((shapely.contains_xy, found.__ge__), (shapely.intersects_xy, found.__le__)):
        is_in = test(shape, cols * 10 + 5, -rows * 10 - 5)
        assert holds(set(zip(rows[is_in].tolist(), cols[is_in].tolist(), strict=True)))
