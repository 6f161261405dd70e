import numpy as np
import pytest

from cube_files import FULL_NM, cube, cube_study, load, loaded, said, save_cube
from rasters import save
from releve.warehouse.study import Study
from studies import build, edit, rows, small_study

FINE_NM = np.arange(400, 1001, 2.0)


def derived(**keys):
    return {"sensors__other": {"from_sensor": "drone", **keys}}


def test_sentinel2_bands_are_gaussian_means_with_names_and_symbols(tmp_path):
    values = cube(FINE_NM, 3)
    load(cube_study(tmp_path, values, FINE_NM, **derived(response="sentinel2", bands=["nir", "red"])))
    bands = Study(tmp_path).sensor("other").bands
    assert {name: (band.symbol, band.wavelength_nm) for name, band in bands.items()} == {
        "red": ("R", 664.6),
        "nir": ("N", 832.8),
    }
    weights = [np.exp(-0.5 * ((FINE_NM - at) / (width / 2.3548)) ** 2) for at, width in [(664.6, 31), (832.8, 106)]]
    assert np.abs(loaded(tmp_path, "other")[1] - [np.average(values, 0, own) for own in weights]).max() < 2


@pytest.mark.parametrize(
    "response",
    [
        {"red": [650, 40]},
        "Band,Centre (nm),FWHM\nRed,650,40\n",
        "band,centre,width\nred,0.65,0.04\n",
        "wavelength,Red\n620,0\n630,1\n670,1\n680,0\n",
    ],
)
def test_any_symmetric_response_reads_a_straight_spectrum_at_its_centre(tmp_path, response):
    if isinstance(response, str):
        (tmp_path / "camera.csv").write_text(response)
    values = np.tile((3 * FULL_NM).astype("int16")[:, None, None], (1, 2, 2))
    load(cube_study(tmp_path, values, **derived(response="camera.csv" if isinstance(response, str) else response)))
    assert rows(tmp_path, "select distinct red from pixels_other") == [(1950,)]


@pytest.mark.parametrize("size_m", [50, 25])
def test_coarser_cells_are_area_averages_across_tiles(tmp_path, size_m):
    values = cube([1, 2], 260)
    save(tmp_path / "imagery" / "a_2020.tif", values, ["red", "nir"])
    load(cube_study(tmp_path, **derived(cell_size_m=size_m)))
    ratio, halves = size_m // 5, values.repeat(2, 1).repeat(2, 2)
    expected = halves.reshape(2, -1, ratio, 520 // ratio, ratio).mean(axis=(2, 4))
    assert np.abs(loaded(tmp_path, "other")[1] - expected).max() <= 0.501
    assert rows(tmp_path, "select min(x) from pixels_other") == [(500_000 + size_m / 2,)]


def test_clouds_stay_out_of_an_average_and_a_cloudy_centre_flags_its_cell(tmp_path):
    values = np.zeros((2, 3, 6), "int16")
    values[0], values[:, 0, 0], values[:, 1, 4] = 100, (9000, 1), (9000, 1)
    save(tmp_path / "imagery" / "a_2020.tif", values, ["red", "cloud"])
    load(cube_study(tmp_path, **derived(cell_size_m=30)))
    assert rows(tmp_path, "select red, flag from pixels_other order by col") == [(100, None), (100, "cloud")]


def test_it_follows_its_source_and_is_redone_only_when_that_changes(tmp_path):
    keys = derived(range_nm=[400, 1000], cell_size_m=20)
    load(cube_study(tmp_path, cube(FULL_NM), **keys))
    assert load(tmp_path) == []
    edit(tmp_path, sensors__drone__prepare={"smooth": {}, "drop_nm": [400, 450], "radiometry": "min_max"})
    save_cube(tmp_path / "imagery" / "cube_2021-06-15.tif", cube(FULL_NM, seed=1), FULL_NM)
    assert {"pixels/other/2020", "pixels/other/2021"} <= set(load(tmp_path))
    (centres, fine), (own_centres, coarse) = (loaded(tmp_path, name, "year = 2021") for name in ("drone", "other"))
    assert own_centres.tolist() == list(range(460, 1001, 20))
    expected = fine[np.isin(centres, own_centres)].reshape(-1, 6, 2, 6, 2).mean(axis=(2, 4))
    assert np.abs(coarse - expected).max() <= 0.501
    edit(tmp_path, sensors__other__cell_size_m=30)
    assert not [key for key in load(tmp_path) if "drone" in key]


def test_an_experiment_maps_a_simulated_sensor(tmp_path):
    build(small_study(tmp_path, **derived(bands=["red", "nir"], cell_size_m=30), main__sensors="other"))
    areas = rows(tmp_path, "select count(*) from map where status = 'classified' group by class")
    assert areas == [(200,)] * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"response": "sentinel2"}, "not enough for swir1 (1614 nm), swir2 (2202 nm) of other. What it does not"),
        ({"response": "sentinel2", "bands": ["red", "swir1"]}, "swir1 (1614 nm) of other. Change bands"),
        ({"response": "sentinel2", "bands": ["redd"]}, 'Did you mean "red"'),
        ({"response": "sentinel-2"}, 'Did you mean "sentinel2"'),
        ({"range_nm": [1500, 2500]}, "No band lies in range_nm"),
        ({"cell_size_m": 5}, "can only be coarser"),
        ({"scale": 2}, "cannot have scale"),
        ({"from_sensor": "other"}, "runs in a circle"),
        ({"from_sensor": "drones"}, 'Did you mean "drone"'),
    ],
)
def test_what_cannot_be_simulated_is_explained(tmp_path, keys, message):
    assert message in said(cube_study(tmp_path, cube(FINE_NM[::10], 6), FINE_NM[::10], **derived(**keys)))
