import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from releve.udfs.patch_images import mirror_into_gaps, patch_texture, texture_names

NOISE = gaussian_filter(np.random.default_rng(0).normal(size=(3, 1, 25, 25)), 1, axes=(2, 3))
IMAGES = (60 + 50 * NOISE).astype(np.uint8)
NAMES = texture_names(25)


def test_texture_agrees_with_scikit_image_on_each_patch_alone():
    found = patch_texture(IMAGES, NAMES)
    assert list(found) == NAMES
    for patch, (image,) in enumerate(IMAGES):
        levels = np.clip(128 + 48 * (image - image.mean()) / image.std(), 0, 255).astype(np.uint8)
        along = graycomatrix(levels[1:-1, 1:] // 32, [1], [0], 8, symmetric=True)
        down = graycomatrix(levels[1:, 1:-1] // 32, [1], [np.pi / 2], 8, symmetric=True)
        for name in ("contrast", "homogeneity", "correlation"):
            expected = (graycoprops(along, name) + graycoprops(down, name)).item() / 2
            assert found[f"glcm1_{name}"][patch] == pytest.approx(expected, rel=1e-5)
        patterns = local_binary_pattern(levels, 8, 1, "uniform")[1:-1, 1:-1]
        assert found["lbp1_pattern_4"][patch] == pytest.approx((patterns == 4).mean(), abs=0.005)


def test_only_the_grey_statistics_follow_exposure():
    dark, bright = patch_texture(IMAGES, NAMES), patch_texture(2 * IMAGES, NAMES)
    for name in NAMES:
        np.testing.assert_allclose(bright[name], dark[name] * (2 if name.startswith("grey") else 1), rtol=1e-5)


@pytest.mark.parametrize("side", [6, 7, 12, 50])
def test_a_black_patch_has_every_feature(side):
    found = patch_texture(np.zeros((1, 3, side, side), np.uint8), texture_names(side))
    assert np.isfinite(list(found.values())).all()


def test_gaps_take_only_known_pixels():
    is_gap = NOISE[0, 0] > -0.1
    image = np.where(is_gap, 255, IMAGES[0])
    mirror_into_gaps(image, is_gap)
    np.testing.assert_array_equal(image[:, ~is_gap], IMAGES[0][:, ~is_gap])
    assert {*image.ravel()} == {*IMAGES[0][:, ~is_gap].ravel()}
