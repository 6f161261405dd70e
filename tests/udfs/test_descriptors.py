import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from skimage.feature import local_binary_pattern
from skimage.filters import gabor_kernel

from releve.udfs.descriptors.binary_patterns import BinaryPatterns
from releve.udfs.descriptors.gabor import Gabor
from releve.udfs.descriptors.gradients import OrientedGradients
from releve.udfs.descriptors.local import LocalStatistics
from releve.udfs.descriptors.morphology import Morphology

every_descriptor = pytest.mark.parametrize(
    "descriptor",
    [
        Morphology((1, 2, 4), reach=3),
        LocalStatistics(4),
        BinaryPatterns(2, 3),
        OrientedGradients(3, 6),
        Gabor((2.5, 4), 3),
    ],
    ids=lambda descriptor: type(descriptor).__name__,
)
NOISE = np.random.default_rng(0).integers(0, 256, (40, 47), dtype=np.uint8)


def inner_features(descriptor, grey, is_valid=None):
    return descriptor.compute(grey, np.ones(grey.shape, bool) if is_valid is None else is_valid, descriptor.names)


def windows(array, radius):
    return sliding_window_view(array, (2 * radius + 1,) * 2)


def test_local_statistics_equal_numpy_on_the_valid_cells():
    is_valid = NOISE % 5 > 0
    cells = windows(np.where(is_valid, NOISE, np.nan), 3)
    features = inner_features(LocalStatistics(3), NOISE, is_valid)
    for name, statistic in (("mean", np.nanmean), ("spread", np.nanstd)):
        expected = np.where(is_valid[3:-3, 3:-3], statistic(cells, axis=(2, 3)), np.nan)
        np.testing.assert_allclose(features[name], expected, rtol=1e-6)


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_binary_patterns_equal_scikit_image(radius):
    # No level occurs twice, so no point ties with its centre.
    grey = np.random.default_rng(radius).permutation(256).astype(np.uint8).reshape(16, 16)
    patterns = local_binary_pattern(grey, 8, radius, "uniform")[radius:-radius, radius:-radius]
    expected = [windows(patterns == code, 2).mean(axis=(2, 3)) for code in range(10)]
    np.testing.assert_allclose(list(inner_features(BinaryPatterns(radius, 2), grey).values()), expected, rtol=1e-6)


def test_oriented_gradients_equal_a_weighted_histogram():
    down, right = (ndimage.sobel(NOISE.astype(float), axis)[1:-1, 1:-1] for axis in (0, 1))
    angles, magnitudes = windows(np.degrees(np.arctan2(down, right)), 4), windows(np.hypot(down, right), 4)
    features = np.stack(list(inner_features(OrientedGradients(4, 8), NOISE).values()), axis=-1)
    for cell in np.ndindex(features.shape[:2]):
        histogram, _ = np.histogram((angles[cell] + 11.25) % 180, 8, (0, 180), weights=magnitudes[cell])
        np.testing.assert_allclose(features[cell], histogram / histogram.sum(), atol=1e-5)


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_gabor_equals_a_plain_convolution_about_the_local_mean(angle):
    kernel = gabor_kernel(1 / 4, np.radians(angle), sigma_x=2.24, sigma_y=2.24, n_stds=6)
    cut = len(kernel) // 2 - 7
    kernel = kernel[cut:-cut, cut:-cut]
    mean = signal.convolve2d(NOISE, abs(kernel) / abs(kernel).sum(), "valid")
    expected = abs(signal.convolve2d(NOISE, kernel, "valid") - mean * kernel.sum())
    np.testing.assert_allclose(inner_features(Gabor((4,), 4), NOISE)[f"gabor_4_{angle}"], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("descriptor", "strongest"), [(Gabor((3, 6), 4), "gabor_6_45"), (OrientedGradients(5, 4), "gradient_45")]
)
def test_names_give_the_direction_across_stripes(descriptor, strongest):
    rows, columns = np.indices((30, 30))
    stripes = (128 + 100 * np.sin((rows + columns) / np.sqrt(2) * 2 * np.pi / 6)).astype(np.uint8)
    features = inner_features(descriptor, stripes)
    assert max(features, key=lambda name: features[name].mean()) == strongest


@every_descriptor
@settings(max_examples=15)
@given(seed=st.integers(0, 999), height=st.integers(1, 30), width=st.integers(5, 30), data=st.data())
def test_values_depend_on_neither_the_tiles_nor_the_names_asked_nor_what_nodata_holds(
    descriptor, seed, height, width, data
):
    random = np.random.default_rng(seed)
    grey = random.integers(0, data.draw(st.sampled_from([3, 256])), (24, 31), dtype=np.uint8)
    is_valid = np.ones(grey.shape, bool)
    is_valid[:6] = random.random((6, 31)) > 0.3
    names = data.draw(st.lists(st.sampled_from(descriptor.names), min_size=1, unique=True))
    grey, padded_valid = np.pad(grey, descriptor.margin), np.pad(is_valid, descriptor.margin)
    whole = inner_features(descriptor, grey, padded_valid)
    assert all((np.isfinite(values) == is_valid).all() for values in whole.values())

    grey = np.where(padded_valid, grey, random.integers(0, 256, grey.shape, dtype=np.uint8))
    for top in range(0, 24, height):
        for left in range(0, 31, width):
            tile = np.s_[top : top + height + 2 * descriptor.margin, left : left + width + 2 * descriptor.margin]
            features = descriptor.compute(grey[tile], padded_valid[tile], names)
            assert list(features) == names
            for name, values in features.items():
                np.testing.assert_array_equal(values, whole[name][top : top + height, left : left + width], strict=True)


@every_descriptor
@pytest.mark.parametrize("shape", [(5, 6), (30, 30)], ids=["smaller than the window", "larger"])
def test_flat_ground_has_no_texture_even_beside_nodata(descriptor, shape):
    is_valid = np.ones(shape, bool)
    is_valid[10:14, 8:20] = False
    grey = is_valid * np.uint8(201)
    features = inner_features(descriptor, np.pad(grey, descriptor.margin), np.pad(is_valid, descriptor.margin))
    for name, values in features.items():
        assert values.dtype == np.float32
        assert set(values[is_valid]) == {{"mean": 201, "pattern_8": 1}.get(name, 0)}, name


@every_descriptor
@pytest.mark.parametrize("is_centre_valid", [True, False])
def test_a_lone_cell_has_values_and_an_empty_tile_has_none(descriptor, is_centre_valid):
    is_valid = np.pad([[is_centre_valid]], descriptor.margin)
    features = inner_features(descriptor, is_valid * np.uint8(9), is_valid)
    assert all(np.isfinite(values).item() == is_centre_valid for values in features.values())


def test_a_new_descriptor_is_one_module(tmp_path):
    source = Path(inspect.getfile(LocalStatistics)).read_text(encoding="utf-8")
    (tmp_path / "another.py").write_text(source.replace('f"local', 'f"another'), encoding="utf-8")
    script = f"""
import releve.udfs.descriptors
releve.udfs.descriptors.__path__.append({str(tmp_path)!r})
from releve.warehouse.settings.texture import TextureSettings
print(*(word for word, _ in TextureSettings(another={{"radii": 3}}, gabor={{}}).descriptors()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "gabor another7\n"
