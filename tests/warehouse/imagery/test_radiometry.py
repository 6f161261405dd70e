import numpy as np
import pytest
from affine import Affine
from skimage.exposure import match_histograms

from releve.warehouse.check import check_study
from releve.warehouse.imagery.preparation.radiometry import Histogram, straight_curve
from releve.warehouse.imagery.scene import Band
from releve.warehouse.study import Study
from studies import TRANSFORM, as_array, build, edit, rows, save_raster, small_study

RGB = ("red", "green", "blue")


def photo(seed, low=40, high=200, bands=3):
    return (low + (high - low) * np.random.default_rng(seed).beta(2, 4, (bands, 60, 90))).astype(np.uint8)


def study_of(root, images, **changes):
    small_study(root, years=(), **changes)
    for name, values in images.items():
        save_raster(root / name, values, RGB)
    return root


def grey(root, where="true", sensor="drone"):
    return as_array(root, "grey", f"pixels_{sensor} where {where}")


def test_colour_becomes_luma_and_film_binds_to_it_by_name(tmp_path):
    colour, film = photo(0), photo(1, bands=1).astype(np.uint16)
    images = {"imagery/a_2020.tif": colour, "film/a_1958.tif": film}
    sensors = {"sensors__film": {"files": "film", "prepare": {"grey": True}}, "main__sensors": ["drone", "film"]}
    build(study_of(tmp_path, images, sensors__drone__prepare={"grey": True}, **sensors), "pixels")
    assert np.abs(grey(tmp_path) - np.tensordot([0.299, 0.587, 0.114], colour, 1)).max() <= 0.501
    assert (grey(tmp_path, sensor="film") == film[0]).all()


@pytest.mark.parametrize(("radiometry", "percent"), [("min_max", 0), ("stretch", 2)])
def test_a_stretch_ignores_the_fill_around_the_image(tmp_path, radiometry, percent):
    film = photo(0, bands=1)
    film[:, :5] = 0
    prepare = {"radiometry": radiometry}
    build(
        study_of(tmp_path, {"imagery/a_2020.tif": film}, sensors__drone__prepare=prepare, sensors__drone__fill=0),
        "pixels",
    )
    seen = film[0, 5:].astype(float)
    black, white = np.percentile(seen, [percent, 100 - percent], method="inverted_cdf")
    assert np.abs(grey(tmp_path)[5:] - (255 * (seen - black) / (white - black)).clip(0, 255)).max() <= 0.501
    assert rows(tmp_path, "select n_cells, minimum, maximum from image_statistics") == [
        (55 * 90, seen.min(), seen.max())
    ]
    assert rows(tmp_path, "select distinct typeof(grey) from pixels_drone") == [("UTINYINT",)]


def test_a_constant_image_turns_black_and_a_nearly_constant_one_keeps_its_detail():
    assert straight_curve([7.0] * 1001, 2).at(np.array([7.0])) == 0
    assert straight_curve([7.0] * 1000 + [9.0], 2).at(np.array([7.0, 9.0])).tolist() == [0, 255]


def test_floats_are_counted_in_few_levels_with_exact_ends():
    values = np.random.default_rng(0).normal(0.3, 0.05, 200_000).astype(np.float32)
    histogram = Histogram.of(values, Band("b", "", 1, None, "float32", ""))
    assert len(histogram.levels) < 10_000
    assert histogram.quantiles()[[0, -1]].tolist() == [values.min(), values.max()]
    assert histogram.quantiles()[[20, 500, 980]] == pytest.approx(np.percentile(values, [2, 50, 98]), rel=1e-3)


def test_a_dark_tile_stays_dark_unless_each_scene_is_an_image(tmp_path):
    study_of(tmp_path, {"imagery/a_2020.tif": photo(0, bands=1)}, sensors__drone__prepare={"radiometry": "min_max"})
    save_raster(tmp_path / "imagery/b_2020.tif", photo(1, 40, 70, 1), transform=TRANSFORM @ Affine.translation(90, 0))
    brightest = "select max(grey) from pixels_drone where col >= 90"
    build(tmp_path, "pixels")
    assert rows(tmp_path, brightest)[0][0] < 60
    edit(tmp_path, sensors__drone__prepare__radiometry_per="scene")
    build(tmp_path, "pixels")
    assert rows(tmp_path, brightest) == [(255,)]


def test_old_years_are_matched_to_the_latest_and_follow_it(tmp_path):
    old, new = (255 * (photo(0, bands=1) / 255) ** 0.6).astype(np.uint8), photo(1, 10, 160, 1)
    images = {"imagery/a_1980.tif": old, "imagery/a_2020.tif": new}
    build(study_of(tmp_path, images, sensors__drone__prepare={"radiometry": "match"}), "pixels")
    assert np.abs(grey(tmp_path, "year = 1980") - match_histograms(old[0].astype(float), new[0])).mean() < 1
    assert (grey(tmp_path, "year = 2020") == new[0]).all()
    assert build(tmp_path, "pixels") == []
    save_raster(tmp_path / "imagery/a_2020.tif", new + 50)
    assert "pixels/drone/1980" in build(tmp_path, "pixels")
    assert grey(tmp_path, "year = 1980").mean() == pytest.approx(new.mean() + 50, abs=0.3)


def test_film_is_matched_to_another_sensor_as_that_is_adjusted(tmp_path):
    images = {"imagery/a_2020.tif": photo(0), "film/a_1958.tif": photo(1, 100, 250, 1)}
    film = {"files": "film", "prepare": {"grey": True, "radiometry": "match", "match_to": "drone"}}
    study_of(tmp_path, images, sensors__drone__prepare={"grey": True, "radiometry": "stretch"}, sensors__film=film)
    build(tmp_path, "pixels")
    shares = [5, 25, 50, 75, 95]
    assert np.percentile(grey(tmp_path, sensor="film"), shares) == pytest.approx(
        np.percentile(grey(tmp_path), shares), abs=3
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prepare": {"grey": True}, "bands": ["red", "nir"]}, "needs red, green and blue"),
        ({"prepare": {"radiometry": "match", "match_to": 1999}}, "names 1999, but drone has 2020"),
        ({"prepare": {"radiometry": "match", "match_to": "dron"}}, 'Did you mean "drone"'),
        ({"prepare": {"radiometry": "match", "match_to": "other"}}, "not stored as bytes"),
    ],
)
def test_what_cannot_be_adjusted_is_explained(tmp_path, changes, message):
    small_study(tmp_path, sensors__drone={"files": "imagery", **changes}, sensors__other={"files": "imagery"})
    assert message in " ".join(check_study(Study(tmp_path)).problems)


def test_a_white_roof_is_not_fill_just_because_grey_leaves_out_the_infrared(tmp_path):
    colour = photo(0, bands=4)
    colour[:, 0], colour[:3, 1] = 255, 255
    keys = {"files": "imagery", "fill": 255, "prepare": {"grey": True}}
    build(study_of(tmp_path, {"imagery/a_2020.tif": colour}, sensors__drone=keys), "pixels")
    assert rows(tmp_path, 'select "row", min(grey) from pixels_drone where "row" < 2 group by 1') == [(1, 255)]
