import numpy as np
import pytest

from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from studies import TRUTH, build, edit, rows, save_raster, small_study

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
GROUND = {
    "conifer": [200, 350, 220, 1900, 850, 400],
    "meadow": [400, 850, 550, 4600, 2400, 1200],
    "water": [500, 550, 350, 150, 60, 40],
    "built": [1500, 1700, 1900, 2200, 2300, 2200],
    "bare": [800, 1200, 1700, 2300, 3500, 3000],
    "shadow": [80, 130, 80, 800, 350, 150],
}


def scene(**strips):
    """Conifers and meadow, with rows of other ground."""
    kinds = np.minimum(TRUTH, 1)
    for name, own in strips.items():
        kinds[own] = list(GROUND).index(name)
    random = np.random.default_rng(0)
    values = np.array(list(GROUND.values()))[kinds] * random.uniform(0.9, 1.1, (*kinds.shape, 1))
    return (values + random.normal(0, 10, values.shape)).astype(np.int16).transpose(2, 0, 1)


def sunlit_study(root, *scenes, setting=True):
    small_study(root, years=(), sensors__drone__scale=1e-4, main__features__sunlit_vegetation=setting)
    for day, values in enumerate(scenes, 10):
        save_raster(root / "imagery" / f"2020-06-{day}.tif", values, BANDS)
    return root


def test_ground_is_masked_for_its_reason_where_that_holds_on_most_dates(tmp_path):
    lasting = {"water": 50, "built": slice(52, 54), "bare": slice(54, 57)}
    scenes = scene(**lasting, shadow=slice(2, 10)), scene(**lasting, shadow=slice(4, 8)), scene()
    root = sunlit_study(tmp_path, *scenes)
    edit(root, main__masks={"water": "nir > 9"})
    build(root, "map")
    masked = (
        """select reason, min("row"), max("row"), count(*) from map where status = 'masked' group by 1 order by 2"""
    )
    assert rows(root, masked) == [
        ("shadow", 4, 7, 360), ("water", 50, 50, 90), ("built", 52, 53, 180), ("bare", 54, 56, 270),
    ]  # fmt: skip
    assert rows(root, "select step, sum(n_cells) from label_problems group by 1") == [("mask shadow", 18)]
    # Two kinds of vegetation are bimodal in every index, and still left alone.
    assert rows(root, "select source, count(*) from mask_thresholds where day(date) = 12 group by 1") == [
        ("left_alone", 8)
    ]


def test_thresholds_can_be_fixed_even_without_a_scale(tmp_path):
    root = sunlit_study(tmp_path, scene(bare=slice(0, 6)), setting={"indices": "NDVI", "thresholds": {"NDVI": 0.5}})
    edit(root, sensors__drone__scale=None)
    build(root, "mask_thresholds")
    assert rows(root, "select index_name, reason, threshold, source, masked_share from mask_thresholds") == [
        ("ndvi", "not_vegetation", 0.5, "fixed", 0.1)
    ]
    edit(root, main__features__sunlit_vegetation=True)
    with pytest.raises(StudyError, match=r"needs reflectance from 0 to 1.*scale = 0.0001"):
        _ = Study(root).experiments["main"].plan


def test_floats_that_are_not_reflectance_are_refused(tmp_path):
    root = sunlit_study(tmp_path, scene().astype(np.float32))
    edit(root, sensors__drone__scale=1)
    with pytest.raises(StudyError, match="needs reflectance from 0 to 1, but drone holds about"):
        build(root, "mask_thresholds")
