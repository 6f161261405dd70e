import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from releve.udfs.delineation import Crowns, Superpixels

ORIGINS = st.tuples(st.integers(-500, 500), st.integers(-500, 500))
TILE_SHAPES = st.tuples(st.integers(7, 40), st.integers(7, 40))


@st.composite
def images(draw, bands, side):
    """Noise of any roughness around 5, perhaps on a slope, in terraces, or with unknown cells."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    blur = draw(st.sampled_from([0, 1, 3]))
    values = ndimage.gaussian_filter(random.normal(size=(bands, side, side + 5)), (0, blur, blur))
    values = 5 + values / values.std() + draw(st.sampled_from([0, 0, 0.3])) * np.arange(side + 5)
    if step := draw(st.sampled_from([0, 0, 1, 4])):
        values = step * np.round(values / step)
    gaps = ndimage.gaussian_filter(random.normal(size=values.shape[1:]), draw(st.sampled_from([0, 2])))
    values[-1, gaps < np.quantile(gaps, draw(st.sampled_from([0, 0.05, 0.5])))] = np.nan
    return values.astype(np.float32)


def seed_of_each_cell(segments, top, left, width):
    return np.r_[-1, (segments.seed_rows + top) * width + segments.seed_cols + left][segments.labels]


def assert_tiles_agree_with_whole(method, values, origin, tile_shape):
    height, width = values.shape[-2:]
    margin = method.margin
    whole = seed_of_each_cell(method.segment(values, *origin), 0, 0, width)
    expected = np.pad(whole, margin, constant_values=-1)
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(margin, margin)] * 2, constant_values=np.nan)
    stitched = np.full(expected.shape, -1)
    for top in range(0, height, tile_shape[0]):
        for left in range(0, width, tile_shape[1]):
            window = np.s_[..., top : top + tile_shape[0] + 2 * margin, left : left + tile_shape[1] + 2 * margin]
            segments = method.segment(padded[window], origin[0] + top - margin, origin[1] + left - margin)
            seeds = np.c_[segments.seed_rows, segments.seed_cols] - margin
            is_kept = np.r_[False, ((seeds >= 0) & (seeds < tile_shape)).all(axis=1)][segments.labels]
            assert (stitched[window][is_kept] == -1).all()
            stitched[window][is_kept] = seed_of_each_cell(segments, top - margin, left - margin, width)[is_kept]
    np.testing.assert_array_equal(stitched, expected)


def assert_single_pieces_that_hold_their_seeds(segments):
    labels, seed_rows, seed_cols = segments
    assert labels.dtype == np.int32
    assert labels[seed_rows, seed_cols].tolist() == list(range(1, labels.max() + 1))
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        assert ndimage.label(labels[box] == label)[1] == 1


@settings(max_examples=150)
@given(
    images(bands=1, side=60),
    st.builds(Crowns, st.sampled_from([None, 4.5]), st.floats(1, 6), st.floats(1.5, 12), st.booleans()),
    ORIGINS,
    TILE_SHAPES,
)
def test_crowns_are_the_same_for_any_tiling(image, crowns, origin, tile_shape):
    assert_tiles_agree_with_whole(crowns, image[0], origin, tile_shape)
    segments = crowns.segment(image[0], *origin)
    assert_single_pieces_that_hold_their_seeds(segments)
    rows, cols = np.nonzero(segments.labels)
    crown = segments.labels[rows, cols] - 1
    assert (image[0, rows, cols] >= (crowns.min_value or -np.inf)).all()
    distances = np.hypot(rows - segments.seed_rows[crown], cols - segments.seed_cols[crown])
    assert (distances <= crowns.max_radius_cells + 1e-9).all()


@settings(max_examples=100)
@given(
    images(bands=2, side=70),
    st.builds(Superpixels, st.sampled_from([0.5, 2, 2.7, 3, 4.5, 6]), st.sampled_from([0, 0.3, 1, 5])),
    ORIGINS,
    TILE_SHAPES,
)
def test_superpixels_are_the_same_for_any_tiling_and_cover_the_known_cells(image, superpixels, origin, tile_shape):
    assert_tiles_agree_with_whole(superpixels, image, origin, tile_shape)
    segments = superpixels.segment(image, *origin)
    assert_single_pieces_that_hold_their_seeds(segments)
    np.testing.assert_array_equal(segments.labels > 0, ~np.isnan(image).any(axis=0))


@pytest.mark.parametrize("radius", [1.5, 5, 25])
@pytest.mark.parametrize("is_height", [True, False])
@pytest.mark.parametrize("is_rounded", [True, False])
def test_planted_cones_that_touch_are_recovered(radius, is_height, is_rounded):
    random = np.random.default_rng(0)
    tops = np.round(radius * (2 + 2.4 * np.indices((3, 3)).reshape(2, -1).T + random.uniform(-0.2, 0.2, (9, 2))))
    rows, cols = np.indices((round(9 * radius),) * 2)
    distances = np.hypot(rows - tops[:, :1, None], cols - tops[:, 1:, None]) / radius
    cones = np.where(distances <= 1.25, random.uniform(18, 22, (9, 1, 1)) * (1 - 0.25 * distances), 0)
    canopy = cones.max(axis=0) + random.normal(0, 0.1, rows.shape)
    planted = np.where(canopy > 2, cones.argmax(axis=0), -1)

    segments = Crowns(2, radius, 3 * radius, is_height).segment(canopy.round() if is_rounded else canopy, 0, 0)

    assert sorted(planted[segments.seed_rows, segments.seed_cols]) == list(range(9))
    for label, (row, col) in enumerate(zip(segments.seed_rows, segments.seed_cols, strict=True), start=1):
        found, truth = segments.labels == label, planted == planted[row, col]
        assert np.hypot(*(tops[planted[row, col]] - (row, col))) <= 0.3 * radius
        # Brightness is smoothed more and cut higher, which trims a rim that borders on black.
        assert (found & truth).sum() / (found | truth).sum() > (0.8 if is_height else 0.7)


@pytest.mark.parametrize(("is_height", "share"), [(True, 0.5), (False, 0.6)])
def test_a_crown_ends_at_a_share_of_its_top(is_height, share):
    distances = np.hypot(*(np.indices((101, 101)) - 50))
    labels = Crowns(None, 2, 50, is_height).segment(np.maximum(40 - distances, 0), 0, 0).labels
    assert labels.max() == 1
    assert distances[labels == 1].max() == pytest.approx(40 * (1 - share), abs=0.6)


@pytest.mark.parametrize("radius", [1.5, 4, 10])
def test_level_ground_has_no_crowns(radius):
    crowns = Crowns(None, radius, 3 * radius, is_height=True)
    flat = np.full((90, 90), 7.3, np.float32)
    gappy = np.where(np.random.default_rng(0).random(flat.shape) < 0.1, np.nan, flat)
    for values in (flat, gappy, np.pad(flat, 20), np.zeros_like(flat), flat * np.nan, flat[:1, :1]):
        assert not crowns.segment(values, 0, 0).labels.any()


def test_superpixels_follow_planted_patches():
    random = np.random.default_rng(0)
    sites = random.uniform(0, 120, (12, 2, 1, 1))
    patches = ((np.indices((120, 120)) - sites) ** 2).sum(axis=1).argmin(axis=0)
    values = random.normal(size=(4, 12))[:, patches] + random.normal(0, 0.2, (4, 120, 120))

    def purity(labels):
        cells = np.zeros((labels.max() + 1, 12))
        np.add.at(cells, (labels, patches), 1)
        return cells.max(axis=1).sum() / labels.size

    labels = Superpixels(10, 0.5).segment(values, 0, 0).labels
    assert purity(np.kron(np.arange(144).reshape(12, 12), np.ones((10, 10), int))) < 0.92
    assert purity(labels) > 0.98
    assert labels.max() == pytest.approx(144, rel=0.15)


def test_superpixels_of_a_flat_image_are_the_squares_of_the_whole_grid():
    labels = Superpixels(5, 1).segment(np.zeros((1, 20, 20), np.float32), -10, 15).labels
    np.testing.assert_array_equal(labels, np.kron(np.arange(1, 17).reshape(4, 4), np.ones((5, 5))))


def test_the_margin_is_known_without_loading_numba_or_scipy():
    code = (
        "import sys; from releve.udfs.delineation import Crowns, Superpixels;"
        "Crowns(2, 3, 9, True).margin, Superpixels(5, 1).margin;"
        "sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
