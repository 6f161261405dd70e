import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rasterio.features import sieve

from releve.udfs.cleaning import NO_CLASS, sieve_reach, sieved, smoothed, steadied


def test_smoothing_is_the_geometric_mean_of_a_cell_and_its_asked_neighbours():
    random = np.random.default_rng(0)
    is_asked = random.random((7, 9)) < 0.7
    planes = random.dirichlet(np.ones(3), (7, 9))
    expected = []
    for row, col in zip(*np.nonzero(is_asked), strict=True):
        near = slice(max(row - 2, 0), row + 3), slice(max(col - 2, 0), col + 3)
        product = np.sqrt(planes[row, col] * (planes[near][is_asked[near]].mean(axis=0) + 0.01 / 3))
        expected.append(product / product.sum())
    np.testing.assert_allclose(smoothed(planes[is_asked].T, is_asked, 2).T, expected, rtol=1e-5)


def test_neighbours_decide_a_doubtful_cell_and_leave_a_sure_one():
    first = np.full((3, 7), 0.98)
    first[1, 1], first[1, 5] = 0.3, 0.02
    leader = smoothed(np.array([first.ravel(), 1 - first.ravel()]), np.ones((3, 7), bool), 1).argmax(axis=0)
    assert np.flatnonzero(leader).tolist() == [12]


def test_islands_are_sieved_as_by_gdal():
    classes = np.repeat([0, 1], 10)[None].repeat(14, axis=0).astype(np.int16)
    classes[2, 2], classes[5:7, 3:5], classes[9:11, 2:5], classes[3, 13:16] = 2, 1, 2, 0
    np.testing.assert_array_equal(sieved(classes, 5), sieve(classes, 5, connectivity=8))
    assert (sieved(classes, 5) != classes).sum() == 8


def test_a_patch_takes_its_longest_border_and_never_unclassified_ground():
    classes = np.array([[0, 0, 0, 0], [1, 2, 2, 0], [1, 1, -1, -1], [1, -1, -1, 3]], np.int16)
    assert sieved(classes, 3).tolist() == [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, -1, -1], [1, -1, -1, 3]]


def test_a_long_thin_patch_stays():
    classes = np.zeros((20, 60), np.int16)
    classes[5, 5:45], classes[12:16, 5:15] = 1, 1
    assert sieved(classes, 100).sum(axis=1).nonzero()[0].tolist() == [5]


@given(arrays(np.int16, (34, 34), elements=st.integers(-1, 2)), st.integers(2, 7))
def test_sieving_looks_no_further_than_its_reach(classes, min_cells):
    reach = sieve_reach(min_cells)
    part = sieved(classes[15 - reach : 19 + reach, 15 - reach : 19 + reach], min_cells)
    np.testing.assert_array_equal(part[reach:-reach, reach:-reach], sieved(classes, min_cells)[15:19, 15:19])


def test_only_a_flicker_between_two_known_years_is_steadied():
    before, own, after = np.array([[0, 1, 0], [0, 1, 1], [NO_CLASS, 1, NO_CLASS], [0, NO_CLASS, 0], [0, 1, 2]]).T
    assert steadied(own, before, after).tolist() == [0, 1, 1, NO_CLASS, 1]
