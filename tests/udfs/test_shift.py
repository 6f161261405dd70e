import numpy as np
import pytest
from scipy import ndimage

from releve.udfs.shift import measure_shift


def fields(seed, brightness_seed):
    """Patches whose places depend on one seed, and whose brightness on the other."""
    random = np.random.default_rng(seed)
    _, nearest = ndimage.distance_transform_edt(random.random((200, 200)) > 0.004, return_indices=True)
    own = np.random.default_rng(brightness_seed)
    return ndimage.gaussian_filter(own.random((200, 200))[*nearest], 0.8) + own.normal(0, 0.005, (200, 200))


@pytest.mark.parametrize("moved", [(0, 0), (0.3, -0.2), (-0.7, 1.4), (6, -3.5)])
def test_a_shift_is_found_through_a_change_of_season_and_a_cloud(moved):
    image = ndimage.shift(fields(0, 2), moved, mode="reflect")
    image[30:80, 100:170] = np.nan
    assert measure_shift(fields(0, 1), image) == pytest.approx(np.negative(moved), abs=0.15)


@pytest.mark.parametrize("image", [fields(5, 2), np.ones((200, 200)), np.full((200, 200), np.nan)])
def test_no_shift_is_claimed_without_shared_pattern(image):
    assert measure_shift(fields(0, 1), image) is None
