import csv
from itertools import product

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy

from releve.udfs import glcm_texture
from releve.udfs.descriptors.glcm import NAMES, Glcm

CLOSE = {"rtol": 1e-6, "atol": 1e-6}
OUR_NAME = {
    "inverse_difference_moment": "homogeneity",
    "inertia": "contrast",
    "ic1": "information_correlation_1",
    "ic2": "information_correlation_2",
}


@pytest.fixture
def otb(shared):
    return shared / "reference" / "otb"


def bands(path):
    with rasterio.open(path) as raster:
        return raster.read()


def noise(shape, seed=0, missing=0.3):
    random = np.random.default_rng(seed)
    return np.ma.array(random.integers(0, 256, shape, np.uint8), mask=random.random(shape) < missing)


def set_a(grey, row, column):
    return {name: values[row, column] for name, values in glcm_texture(grey).items()}


def set_b(grey, row, column):
    """Twelve levels over greys 20 to 230, and a window of five rows, made by masking the rows that it does not use."""
    level = (grey.clip(20, 230).astype(int) - 20) * 12 // 211
    image = np.ma.array(np.ceil(level * 256 / 12).astype(np.uint8), mask=True)
    image.mask[max(row - 3, 0) : row + 3] = False
    return {name: values[row, column] for name, values in glcm_texture(image, 3, (2, -1), 12).items()}


def plain_features(image, row, column, radius, offset, levels):
    """Straight from the matrix, or None if it is empty."""
    level = {cell: int(grey) * levels // 256 for cell, grey in np.ma.ndenumerate(image)}
    p = np.zeros((levels, levels))
    for (y, x), own in level.items():
        partner = level.get((y + offset[1], x + offset[0]))
        if max(abs(y - row), abs(x - column)) <= radius and partner is not None:
            p[own, partner] += 1
    if not p.any() or (row, column) not in level:
        return None
    p = (p + p.T) / (2 * p.sum())
    i, j = np.indices(p.shape)
    mean, distance = (i * p).sum(), abs(i - j)
    variance = ((i - mean) ** 2 * p).sum()
    hx, hxy = entropy(p.sum(axis=0)), entropy(p.ravel())
    return {
        "energy": (p**2).sum(),
        "entropy": hxy / np.log(2),
        "correlation": ((i - mean) * (j - mean) * p).sum() / variance if variance else 1,
        "homogeneity": (p / (1 + distance**2)).sum(),
        "contrast": (distance**2 * p).sum(),
        "cluster_shade": ((i + j - 2 * mean) ** 3 * p).sum(),
        "cluster_prominence": ((i + j - 2 * mean) ** 4 * p).sum(),
        "haralick_correlation": ((i * j * p).sum() - mean**2) / variance if variance else 1,
        "mean": mean,
        "variance": variance,
        "dissimilarity": (distance * p).sum(),
        "sum_average": ((i + j) * p).sum(),
        "sum_variance": ((i + j - 2 * mean) ** 2 * p).sum(),
        "sum_entropy": entropy(np.bincount((i + j).ravel(), p.ravel()), base=2),
        "difference_entropy": entropy(np.bincount(distance.ravel(), p.ravel()), base=2),
        "difference_variance": ((distance - (distance * p).sum()) ** 2 * p).sum(),
        "information_correlation_1": (hxy - 2 * hx) / hx if hx else 0,
        "information_correlation_2": np.sqrt(abs(1 - np.exp(-2 * (2 * hx - hxy)))),
    }


@pytest.mark.parametrize(("label", "features_at"), [("A", set_a), ("B", set_b)])
def test_features_match_the_textbook_values(otb, label, features_at):
    [grey] = bands(otb / "input.tif")
    expected = {}
    for line in csv.DictReader((otb / "haralick_points.csv").read_text().splitlines()):
        if line["set"] == label:
            name = OUR_NAME.get(line["feature"], line["feature"])
            expected.setdefault((int(line["row"]), int(line["col"])), {})[name] = float(line["textbook"])
    assert len(expected) == 11
    for cell, values in expected.items():
        assert features_at(grey, *cell) == pytest.approx(values, rel=1e-6, abs=1e-6)


def test_eight_features_match_orfeo_toolbox_in_every_cell(otb):
    features = glcm_texture(bands(otb / "input.tif")[0])
    theirs = np.concatenate([bands(otb / f"haralick_A_{kind}.tif") for kind in ("simple", "advanced")])
    for band in (0, 1, 3, 4, 5, 6, 8, 9):
        assert_allclose(features[NAMES[band]], theirs[band], err_msg=NAMES[band], **CLOSE)


@pytest.mark.parametrize(
    ("radius", "offset", "levels", "missing"),
    [(2, (1, 0), 8, 0.3), (1, (-2, 3), 2, 0.6), (3, (0, -1), 64, 0.1), (10**6, (4, 4), 5, 0.2)],
)
def test_features_match_a_plain_calculation_with_nodata(radius, offset, levels, missing):
    image = noise((7, 9), missing=missing)
    features = glcm_texture(image, radius, offset, levels)
    for cell in np.ndindex(image.shape):
        expected = plain_features(image, *cell, radius, offset, levels) or dict.fromkeys(NAMES, np.nan)
        found = {name: values[cell] for name, values in features.items()}
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-6, nan_ok=True)


def test_a_flat_image_has_defined_features():
    features = glcm_texture(np.full((20, 30), 200, np.uint8))
    ones = dict.fromkeys(["energy", "homogeneity", "correlation", "haralick_correlation"], 1)
    for name, value in (dict.fromkeys(NAMES, 0) | ones | {"mean": 6, "sum_average": 12}).items():
        assert_array_equal(features[name], value, err_msg=name)


@pytest.mark.parametrize("image", [noise((3, 3), missing=0), noise((9, 9), missing=1)], ids=["tiny", "all masked"])
def test_an_image_without_a_pair_gives_nan(image):
    assert np.isnan(list(glcm_texture(image).values())).all()


@settings(max_examples=25, deadline=None)
@given(
    glcm=st.builds(Glcm, st.integers(1, 9), st.tuples(st.integers(-4, 4), st.integers(-4, 4)).filter(any), st.just(8)),
    tile=st.tuples(st.integers(30, 150), st.integers(30, 150)),
    names=st.lists(st.sampled_from(NAMES), min_size=1, unique=True),
    seed=st.integers(0, 100),
)
def test_any_tiles_and_any_choice_of_features_give_the_same_bits(glcm, tile, names, seed):
    image = noise((140, 150), seed)
    whole = glcm_texture(image, glcm.radius, glcm.offset, glcm.levels)
    grey, is_valid = np.pad(image.data, glcm.margin), np.pad(~image.mask, glcm.margin)
    height, width = tile
    for top, left in product(range(0, 140, height), range(0, 150, width)):
        reach = np.s_[top : top + height + 2 * glcm.margin, left : left + width + 2 * glcm.margin]
        part = glcm.compute(grey[reach], is_valid[reach], names)
        assert list(part) == names
        for name in names:
            assert_array_equal(part[name], whole[name][top : top + height, left : left + width], strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grey_uint8": np.zeros((4, 4))}, "float64. Scale it"),
        ({"grey_uint8": np.zeros((4, 4, 3), np.uint8)}, "one band"),
        ({"grey_uint8": np.zeros((0, 4), np.uint8)}, "one band"),
        ({"radius": 0}, "radius"),
        ({"radius": 2.5}, "radius"),
        ({"offset": (0, 0)}, "offset"),
        ({"offset": 4}, "offset"),
        ({"offset": (1.5, 1)}, "offset"),
        ({"levels": 1}, "2 to 64"),
        ({"levels": 256}, "2 to 64"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        glcm_texture(**{"grey_uint8": np.zeros((4, 4), np.uint8)} | arguments)
