import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from releve.warehouse.cells import cells_inside
from releve.warehouse.grid import Window
from releve.warehouse.region import CENTRE

ROWS, COLS = np.mgrid[-30:30, -30:30].reshape(2, -1)
# Corners on half cells put many centres on an edge, and repaired rings have holes and several parts.
RINGS = st.lists(st.tuples(st.integers(-50, 50), st.integers(-50, 50)), min_size=3, max_size=9)
POLYGONS = st.lists(RINGS, max_size=4).map(
    lambda rings: np.array([None, *(shapely.make_valid(shapely.Polygon(np.array(ring) / 2)) for ring in rings)])
)


def held(polygons, is_asked):
    return {
        (position, row, col)
        for position, polygon in enumerate(polygons)
        for row, col in zip(ROWS[is_asked], COLS[is_asked], strict=True)
        if polygon is not None and polygon.contains(shapely.Point(col + CENTRE, row + CENTRE))
    }


def off_the_diagonals(polygons):
    """A centre exactly on a slanted edge could count for either side."""
    return shapely.transform(polygons, lambda xy: xy + np.array([1e-4, 0]))


@given(POLYGONS, st.sampled_from([None, Window(-7, 3, 12, 9)]))
def test_cells_are_those_whose_centres_shapely_finds_inside(polygons, within):
    polygons = off_the_diagonals(polygons)
    cells = cells_inside(polygons, within=within)
    is_asked = (ROWS >= -7) & (ROWS < 5) & (COLS >= 3) & (COLS < 12) if within else ROWS < 99
    found = list(zip(cells.shape, cells.row, cells.col, strict=True))
    assert len(found) == len(set(found)) and set(found) == held(polygons, is_asked)


def test_a_large_polygon_is_thinned_to_a_lattice_that_still_counts_its_area():
    circle = shapely.Point(-1000, 300).buffer(2000)
    cells = cells_inside(np.array([circle, shapely.box(0, 0, 3, 2)]), most=10_000)
    large = cells.where(cells.shape == 0)
    assert 10_000 <= len(large.row) < 11_000 and shapely.contains_xy(circle, large.col + 0.5, large.row + 0.5).all()
    np.testing.assert_allclose(np.bincount(cells.shape, cells.stands_for), [circle.area, 6], rtol=0.01)
