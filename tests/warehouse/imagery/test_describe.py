"""Real imagery, as it lies. Expected values are those of the data's README."""

import pytest

from rasters import days, described, discover, names, read

RGB = ["blue", "green", "red"]
MODIS = ["blue", "red", "nir", "evi", "mir", "ndvi", "doy"]


@pytest.mark.parametrize(
    ("pattern", "year", "count", "first", "bands", "fill"),
    [
        ("naip_chesapeake/train_image.tif", 2013, 1, 2013, [*RGB, "nir"], None),
        ("naip_claremont_dates/images", None, 90, 2016, [*RGB, "nir"], None),
        ("modis_mato_grosso/*.tif", None, 137, "2007-09-14", MODIS, None),
        ("uav_victoria_dunes/*/mar_*.tif", None, 9, "2018-06-01", RGB, 0),
        ("uav_victoria_dunes/orthos_1m/leo_*", None, 6, "2018-06-06", RGB, 0),
        ("aerial_yangambi_1958", None, 25, 1958, ["grey"], None),
        ("uav_kootenay_chm", 2016, 1, 2016, RGB, 0),
        ("neon_osbs_crowns/RemoteSensing/RGB", 2019, 39, 2019, RGB, None),
    ],
)
def test_a_set_is_one_sensor(tmp_path, shared, pattern, year, count, first, bands, fill):
    ((settings, scenes),) = described(tmp_path, shared / "data" / pattern, year=year).values()
    assert (len(scenes), days(scenes)[0], settings.fill) == (count, first, fill)
    assert all(names(scene) == bands for scene in scenes)
    assert not any(band.has_mask or band.scale != 1 for scene in scenes for band in scene.bands)
    assert {band.name for band in scenes[0].bands if band.is_categorical} == {"doy"} & set(bands)


def test_slovenia_is_a_masked_series_and_five_scenes(tmp_path, shared):
    found = described(tmp_path, *sorted((shared / "data" / "sentinel2_slovenia").rglob("*.tif")))
    (settings, series), (_, scenes) = found["sentinel2_slovenia"], found["sentinel2_l1c"]
    assert [rule.band for rule in settings.quality] == ["clm"]
    assert (len(series), days(series).count("2015-12-08"), len(scenes), len(scenes[0].bands)) == (68, 2, 5, 13)
    assert sum((read(tmp_path, scene)["flag"] == "cloud").all() for scene in series) == 20
    bands = read(tmp_path, scenes[0])
    ndvi = (bands["nir"] - bands["red"]) / (bands["nir"] + bands["red"])
    assert ndvi == pytest.approx(read(tmp_path, series[0])["ndvi"], abs=1e-5)
    assert 0.1 < bands["nir"].mean() < 0.5


def test_neon_is_a_scaled_cube_with_wavelengths_and_photographs(tmp_path, shared):
    found = described(tmp_path, shared / "data" / "neon_osbs_crowns", year=2019)
    assert list(found) == ["hsi", "rgb"]
    _, scenes = found["hsi"]
    bands = scenes[0].bands
    assert (len(scenes), len(bands), bands[0].scale) == (39, 369, 0.0001)
    assert (bands[0].wavelength_nm, bands[-1].wavelength_nm) == pytest.approx((382.7, 2476.6), abs=0.1)
    assert next(band.wavelength_nm for band in bands if band.symbol == "R") == pytest.approx(660, abs=3)


def test_kyritz_loads_as_it_is_and_as_six_dates(tmp_path, shared):
    folder = shared / "data" / "sentinel2_kyritz_heath"
    _, [scene] = described(tmp_path, folder, sensor="Heath S2")["heath_s2"]
    assert (scene.year, [band.index for band in scene.bands]) == (2018, list(range(1, 55)))
    bands = [*RGB, "red_edge1", "red_edge2", "red_edge3", "nir", "swir1", "swir2"]
    scenes = discover(
        tmp_path, str(folder), bands=bands, dates=[f"2018-0{month}-01" for month in range(3, 10)][:6]
    ).scenes
    assert [scene.bands[6].index for scene in scenes] == [7, 16, 25, 34, 43, 52] and names(scenes[0]) == bands
