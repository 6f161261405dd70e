import numpy as np
import pytest
from affine import Affine

from releve.warehouse.errors import StudyError
from studies import BANDS, TRANSFORM, TRUTH, build, edit, frame, image, rows, save_raster, small_study

DATES = ("2020-03-10", "2020-04-20", "2020-06-01", "2020-07-10", "2020-09-05")
WINDOWS = {"spring": ["03-01", "04-30"], "summer": ["06-01", "07-31"], "autumn": ["09-01", "10-31"]}


def series_study(root, clouds=None, **changes):
    """Returns the clear reflectance as (dates, bands, rows, columns)."""
    small_study(root, years=(), sensors__drone__quality={"band": "cloud"}, sensors__drone__scale=1e-4, **changes)
    values = np.array([image(seed=seed, noise=300) for seed in range(len(DATES))])
    clouds = np.zeros((len(DATES), *TRUTH.shape), bool) if clouds is None else clouds
    for date, own, cloud in zip(DATES, values, clouds, strict=True):
        bands = np.vstack([np.where(cloud, 9000, own), cloud[None]]).astype(np.int16)
        save_raster(root / "imagery" / f"{date}.tif", bands, (*BANDS, "cloud"))
    return np.where(clouds[:, None], np.nan, values * 1e-4)


def features_of(root):
    found = frame(root, 'select features_main.*, "row", col from features_main join samples using (sample_id)')
    return found, (found["row"].to_numpy(), found["col"].to_numpy())


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_features_equal_a_plain_calculation_from_the_files(tmp_path):
    clouds = np.random.default_rng(0).random((len(DATES), *TRUTH.shape)) < 0.25
    features = {
        "bands": ["NIR"],
        "indices": ["ndvi", "SAVI"],
        "constants": {"L": 0.5},
        "windows": WINDOWS,
        "statistics": ["median", "max"],
        "fill": "none",
        "clear_count": True,
        "layers": ["dem", "dem_slope"],
        "custom": {"greening": "ndvi_summer - NDVI_spring", "odd": "ln(greening) + red_summer"},
    }
    clear = series_study(
        tmp_path, clouds, main__features=features, layers__dem={"path": "dem.tif", "kind": "elevation"}
    )
    rise = np.arange(32, dtype=np.float32) * 15
    save_raster(
        tmp_path / "dem.tif", np.tile(rise, (22, 1)), transform=TRANSFORM @ Affine.scale(3) @ Affine.translation(-1, -1)
    )
    build(tmp_path, until="features")
    found, cells = features_of(tmp_path)
    red, nir = clear[:, 2, *cells], clear[:, 3, *cells]
    ndvi = (nir - red) / (nir + red)
    greening = np.nanmedian(ndvi[2:4], axis=0) - np.nanmedian(ndvi[:2], axis=0)
    expected = {
        "nir_spring": np.nanmedian(nir[:2], axis=0),
        "nir_autumn_max": nir[4],
        "ndvi_summer_max": np.nanmax(ndvi[2:4], axis=0),
        "savi_autumn": 1.5 * (nir[4] - red[4]) / (nir[4] + red[4] + 0.5),
        "n_clear": (~np.isnan(nir)).sum(axis=0),
        "dem": (cells[1] + 0.5) * 5 + 7.5,
        "dem_slope": np.full(len(found), np.degrees(np.arctan(0.5 * 0.9996))),
        "greening": greening,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name].astype(float), values, rtol=1e-5, atol=1e-6, err_msg=name)
    assert (found["odd"].isna() == ~(found["greening"] > 0)).all()
    assert not [name for name in found if name.startswith("red")]
    assert rows(tmp_path, "select mean from class_spectra where class = 'heath' and feature = 'nir_spring'") == [
        (pytest.approx(np.nanmean(expected["nir_spring"][found["class"] == "heath"]), rel=1e-5),)
    ]


def test_a_cell_with_too_few_clear_windows_is_nodata(tmp_path):
    clouds = np.zeros((len(DATES), *TRUTH.shape), bool)
    clouds[:, 55, :3], clouds[:4, 56, :4], clouds[2:4, 57, :5] = True, True, True
    series_study(tmp_path, clouds, main__features__windows=WINDOWS)
    build(tmp_path, until="map")
    assert rows(tmp_path, "select reason, count(*) from map where class is null group by all order by all") == [
        ("never_clear", 3), ("too_few_clear_dates", 4),
    ]  # fmt: skip


def test_two_scenes_of_one_day_are_one_observation_in_which_the_clear_one_counts(tmp_path):
    clouds = np.zeros((len(DATES), *TRUTH.shape), bool)
    clouds[4, :30] = True
    clear = series_study(tmp_path, clouds, main__features={"windows": WINDOWS, "clear_count": True})
    later = np.vstack([image(seed=9), np.zeros((1, *TRUTH.shape), np.int16)])
    save_raster(tmp_path / "imagery" / "2020-09-05T101500.tif", later, (*BANDS, "cloud"))
    build(tmp_path, until="features")
    found, cells = features_of(tmp_path)
    np.testing.assert_allclose(found["nir_autumn"], np.where(clouds[4], later[3] * 1e-4, clear[4, 3])[cells], rtol=1e-6)
    assert set(found["n_clear"]) == {5}


def test_the_least_cloudy_days_are_chosen_once_and_shared_out(tmp_path):
    clouds = np.zeros((len(DATES), *TRUTH.shape), bool)
    clouds[1, :30], clouds[3, 50:] = True, True
    features = {
        "least_cloudy": {"days": 3, "between": ["04-01", "09-30"]},
        "windows": ["early", "late"],
        "fill": "mean",
    }
    clear = series_study(tmp_path, clouds, main__features=features)
    build(tmp_path, until="features")
    assert rows(tmp_path, "select day_of_year, is_chosen from days") == [
        (111, False),
        (153, True),
        (192, True),
        (249, True),
    ]
    found, cells = features_of(tmp_path)
    np.testing.assert_allclose(found["nir_early"], clear[2:4, 3, *cells].mean(axis=0), rtol=1e-5)
    save_raster(tmp_path / "imagery" / "2020-05-05.tif", np.vstack([image(), 0 * image()[:1]]), (*BANDS, "cloud"))
    assert "main/days" not in build(tmp_path, until="features")


def test_a_joined_sensor_is_resampled_onto_the_grid(tmp_path):
    root = small_study(tmp_path, sensors__radar={"files": "radar"}, main__features__joined_sensors="radar")
    fine = np.random.default_rng(0).random((120, 180), dtype=np.float32)
    save_raster(root / "radar" / "2020-01-01.tif", fine, ["vv"], TRANSFORM @ Affine.scale(0.5))
    build(root, until="features")
    found, cells = features_of(root)
    np.testing.assert_allclose(found["radar_vv"], fine.reshape(60, 2, 90, 2).mean(axis=(1, 3))[cells], rtol=1e-5)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({"bands": ["nri"]}, 'names "nri", which is not there. Did you mean "nir"'),
        ({"indices": ["NDMI"]}, "NDMI .* needs S1.* The bands are blue, green, red, nir"),
        ({"indices": ["EVI"]}, "needs reflectance from 0 to 1, but .*int16 without a scale"),
        ({"indices": ["NIRvP"]}, r"constants = \{ PAR = "),
        ({"custom": {"ratio": "nir / rde"}}, 'no column rde. Did you mean "red"'),
        ({"custom": {"ratio": "no_such_function(nir)"}}, "cannot be computed.*no_such_function"),
        ({"custom": {"nir": "red"}}, 'two columns named "nir"'),
        ({"custom": {"text": "(select content from read_text('study.toml'))"}}, "single expression"),
        ({"bands": []}, "makes 0 features"),
        ({"windows": {"spring": ["4-31", "05-31"]}}, '"4-31" is not a day of the year'),
        ({"indexes": ["NDVI"]}, 'experiments.main.features, unknown key "indexes". Did you mean "indices"'),
    ],
)
def test_mistakes_are_found_before_any_work(tmp_path, features, message):
    edit(small_study(tmp_path), main__features=features)
    with pytest.raises(StudyError, match=message):
        build(tmp_path)
    assert not (tmp_path / "warehouse").exists()


def test_picking_bands_keeps_the_cloud_mask(tmp_path):
    series_study(tmp_path, np.random.default_rng(0).random((len(DATES), *TRUTH.shape)) < 0.25)
    edit(tmp_path, sensors__drone__quality=None, sensors__drone__bands=["red", "nir"])
    build(tmp_path, until="pixels")
    assert rows(tmp_path, "select avg(is_clear::int) from pixels_drone") == [(pytest.approx(0.75, abs=0.02),)]
