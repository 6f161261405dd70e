from itertools import pairwise

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import reconstruction

from releve.udfs.descriptors.morphology import Morphology, morphological_profile
from releve.udfs.texture import reconstruction as kernels

CROSS = ndimage.generate_binary_structure(2, 1)
OTB_SETS = {"A": (1, 2, 3, 4, 5), "B": (2, 4, 6, 8, 10)}


def patches(seed, shape=(70, 83)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.clip(128 + 400 * smooth, 0, 255).astype(np.uint8)


def whole_image(descriptor, grey, is_valid):
    return descriptor.compute(np.pad(grey, descriptor.margin), np.pad(is_valid, descriptor.margin), descriptor.names)


def plain_opening(grey, is_valid, radius, reach):
    dy, dx = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    ball = dx**2 + dy**2 <= radius**2 + radius
    marker = ndimage.minimum_filter(np.where(is_valid, grey, 255), footprint=ball, mode="constant", cval=255) * is_valid
    if reach is None:
        return reconstruction(marker, grey * is_valid, footprint=CROSS)
    for _ in range(reach):
        marker = np.minimum(ndimage.maximum_filter(marker, footprint=CROSS, mode="constant"), grey * is_valid)
    return marker.astype(float)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("name", OTB_SETS)
def test_profiles_equal_orfeo_toolbox(shared, name):
    def bands(stem):
        with rasterio.open(shared / "reference" / "otb" / f"{stem}.tif") as raster:
            return raster.read()

    grey, radii = bands("input")[0], OTB_SETS[name]
    outputs = ["derivativeopening", "derivativeclosing", "openingcharacteristics", "closingcharacteristics"]
    expected = np.concatenate([bands(f"mp_{name}_{output}") for output in [*outputs, "classification"]])
    np.testing.assert_array_equal(list(morphological_profile(grey, radii).values()), expected)

    is_valid = np.ones(grey.shape, bool)
    opened, negative = (kernels.openings(image, is_valid, radii, None) for image in (grey, ~grey))
    np.testing.assert_array_equal([opened[radius] for radius in radii], bands(f"mp_{name}_opening"))
    np.testing.assert_array_equal([~negative[radius] for radius in radii], bands(f"mp_{name}_closing"))


@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from([(1, 1), (1, 30), (30, 2), (70, 83)]),
    radii=st.sets(st.integers(1, 9), min_size=2, max_size=3).map(sorted),
    reach=st.none() | st.integers(0, 12),
    invalid_share=st.sampled_from([0, 0.2]),
)
def test_derivatives_equal_a_plain_erosion_and_regrowth(seed, shape, radii, reach, invalid_share):
    grey = patches(seed, shape)
    is_valid = np.random.default_rng(seed).random(shape) >= invalid_share
    features = whole_image(Morphology(tuple(radii), reach), grey, is_valid)
    for side, image in (("opening", grey), ("closing", 255 - grey)):
        opened = {radius: plain_opening(image, is_valid, radius, reach) for radius in radii}
        for smaller, larger in pairwise(radii):
            expected = np.where(is_valid, abs(opened[smaller] - opened[larger]), np.nan)
            np.testing.assert_array_equal(features[f"{side}_derivative_{smaller}_{larger}"], expected)


def test_a_long_reach_equals_the_unbounded_profile():
    grey = patches(1)
    bounded = whole_image(Morphology((1, 3, 6), reach=400), grey, np.ones(grey.shape, bool))
    np.testing.assert_equal(bounded, morphological_profile(grey, (1, 3, 6)))


def test_the_last_cell_of_the_margin_matters():
    descriptor = Morphology((1, 3), reach=4)
    grey = np.zeros((2 * descriptor.margin + 1,) * 2, np.uint8)
    grey[:, :7] = grey[7, 7] = 200
    is_valid = np.ones(grey.shape, bool)
    assert descriptor.compute(grey, is_valid, descriptor.names)["opening_derivative_1_3"].item() == 0
    grey[:, 0] = 0
    assert descriptor.compute(grey, is_valid, descriptor.names)["opening_derivative_1_3"].item() == 200


def test_only_the_openings_asked_for_are_computed(monkeypatch):
    calls, openings = [], kernels.openings
    monkeypatch.setattr(kernels, "openings", lambda *arguments: calls.append(arguments[2]) or openings(*arguments))
    grey = patches(2)
    Morphology((1, 2, 3, 4), reach=3).compute(grey, grey > 0, ["closing_derivative_2_3"])
    assert calls == [{2, 3}]


def test_masked_cells_are_outside_the_image():
    grey = np.ma.array(patches(3))
    grey[:, 40:] = np.ma.masked
    cropped = morphological_profile(grey.data[:, :40])
    for name, values in morphological_profile(grey).items():
        np.testing.assert_array_equal(values[:, :40], cropped[name])
        assert np.isnan(values[:, 40:]).all()


@pytest.mark.parametrize(
    ("grey", "radii", "message"),
    [
        (np.zeros((3, 8, 8), np.uint8), (1, 2), r"\(3, 8, 8\). Give one band"),
        (np.zeros((0, 8), np.uint8), (1, 2), "one band"),
        (np.zeros((8, 8)), (1, 2), "float64. Scale it"),
        *((np.zeros((8, 8), np.uint8), radii, "radii must") for radii in [(3,), (2, 1), (2, 2), (0, 1), (1, 2.5), 5]),
    ],
)
def test_bad_input_is_named(grey, radii, message):
    with pytest.raises(ValueError, match=message):
        morphological_profile(grey, radii)
