import numpy as np
import pytest
from scipy.signal import savgol_filter

from cube_files import FULL_NM, cube, cube_study, load, loaded, said, save_cube, save_envi
from rasters import described, discover, save
from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from studies import box, edit, notes, rows, save_shapes, small_study

SMOOTH = {"drop_water_bands": True, "smooth": {"window": 7, "order": 2}}
VNIR_NM, SWIR_NM = np.arange(400, 1001, 20.0), np.arange(950, 1301, 25.0)
LEVELS = {"dark": 0.05, "grey": 0.3, "white": 0.6}


def within(*ranges):
    return [(low <= FULL_NM) & (high >= FULL_NM) for low, high in ranges]


@pytest.mark.parametrize("order", [slice(None), np.random.default_rng(0).permutation(len(FULL_NM))])
def test_water_bands_go_and_each_run_is_smoothed_alone_in_any_band_order(tmp_path, order):
    values = cube(FULL_NM)
    load(cube_study(tmp_path, values[order], FULL_NM[order], sensors__drone__prepare=SMOOTH | {"drop_nm": [930, 950]}))
    centres, found = loaded(tmp_path)
    runs = within((400, 920), (960, 1320), (1480, 1780), (1980, 2400))
    assert centres.tolist() == FULL_NM[np.any(runs, axis=0)].tolist()
    expected = np.concatenate([savgol_filter(values[run].astype(float), 7, 2, axis=0) for run in runs])
    assert np.abs(found - expected).max() <= 0.501
    assert rows(tmp_path, "select distinct stored_type from scene_bands") == [("int16",)]


def test_a_missing_value_spoils_only_the_bands_that_it_enters(tmp_path):
    values = cube(FULL_NM, dtype="float32")
    values[20, 3, 4] = np.nan
    load(cube_study(tmp_path, values, sensors__drone__prepare={"smooth": {"window": 5}}))
    assert np.argwhere(np.isnan(loaded(tmp_path)[1])).tolist() == [[band, 3, 4] for band in range(18, 23)]


def test_an_envi_header_gives_micrometres_and_bad_bands_that_smoothing_stops_at(tmp_path):
    values, is_good = cube(VNIR_NM), VNIR_NM != 660
    header = {"wavelength": VNIR_NM / 1000, "wavelength_units": "Micrometers", "bbl": is_good * 1}
    save_envi(tmp_path / "imagery" / "cube_2020.bsq", values, **header)
    load(cube_study(tmp_path, sensors__drone__prepare=SMOOTH))
    centres, found = loaded(tmp_path)
    assert centres.tolist() == VNIR_NM[is_good].tolist()
    assert np.abs(found[:13] - savgol_filter(values[:13].astype(float), 7, 2, axis=0)).max() <= 0.501


def test_a_dropped_band_hands_its_symbol_to_a_neighbour(tmp_path):
    cube_study(tmp_path, cube(FULL_NM), sensors__drone__prepare={"drop_nm": [650, 690]})
    assert [band.wavelength_nm for band in Study(tmp_path).sensor("drone").bands.values() if band.symbol == "R"] == [
        640
    ]


def test_broad_bands_are_left_alone_and_check_says_so(tmp_path):
    load(small_study(tmp_path))
    edit(tmp_path, sensors__drone__prepare=SMOOTH)
    assert load(tmp_path) == []
    assert "nothing to do for drop_water_bands and smooth" in said(tmp_path)


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        (None, {"wavelengths": (FULL_NM / 1000).tolist()}),
        (None, {"wavelengths": "table.csv"}),
        ([f"{centre / 1000:g} µm" for centre in FULL_NM], {}),
        ([f"Band {at} ({centre:g} Nanometers)" for at, centre in enumerate(FULL_NM, 1)], {}),
    ],
)
def test_wavelengths_in_any_form(tmp_path, labels, keys):
    save(tmp_path / "cube_2020-06-15.tif", cube(FULL_NM), labels)
    lines = [f"{at};{centre / 1000:.3f}".replace(".", ",") for at, centre in enumerate(FULL_NM, 1)]
    (tmp_path / "table.csv").write_text("\n".join(["Band;Wavelength (µm)", *lines[::-1]]), encoding="utf-8")
    [scene] = discover(tmp_path, **keys).scenes
    assert [band.wavelength_nm for band in scene.bands] == FULL_NM.tolist()


def test_missing_wavelengths_are_noted_or_refused_and_band_numbers_are_none(tmp_path):
    save_envi(tmp_path / "imagery" / "cube_2020.bsq", cube(FULL_NM), wavelength=range(1, len(FULL_NM) + 1))
    assert "nothing is smoothed" in said(cube_study(tmp_path, sensors__drone__prepare=SMOOTH))
    edit(tmp_path, sensors__drone__prepare__drop_nm=[[1340, 1460]])
    assert "needs the wavelength of each band" in said(tmp_path)
    edit(tmp_path, sensors__drone__prepare__drop_nm=[[1.34, 1.46]])
    with pytest.raises(StudyError, match="in nanometres"):
        Study(tmp_path)


def test_cubes_whose_bands_lie_elsewhere_do_not_bind_by_position(tmp_path):
    save_cube(tmp_path / "a_2019.tif", cube(VNIR_NM), VNIR_NM)
    save_cube(tmp_path / "a_2020.tif", cube(VNIR_NM), VNIR_NM[::-1])
    with pytest.raises(StudyError, match=r"400 nm in a_2019\.tif, but at 1000 nm"):
        discover(tmp_path)


def test_two_cameras_join_on_the_finer_grid_and_the_seam_is_not_smoothed(tmp_path):
    vnir, swir = cube(VNIR_NM, 10), cube(SWIR_NM, 3, dtype="uint16")
    save_cube(tmp_path / "imagery" / "vnir_20200615T1000.tif", vnir, VNIR_NM)
    save_cube(tmp_path / "imagery" / "swir_20200615T1001.tif", swir, SWIR_NM, cell=25)
    assert len(described(tmp_path, "imagery")) == 1
    grid = {"crs": "EPSG:32633", "resolution": 10, "origin": [500_000, 5_000_000]}
    load(cube_study(tmp_path, sensors__drone__prepare=SMOOTH, sensors__drone__grid=grid))
    centres, found = loaded(tmp_path)
    assert centres.tolist() == [*VNIR_NM[:-2], *SWIR_NM[1:]]
    assert np.abs(found[:29] - savgol_filter(vnir[:-2].astype(float), 7, 2, axis=0)).max() <= 0.501
    under = [0, 0, 1, 1, 1, 2, 2]
    expected = savgol_filter(swir[1:].astype(float), 7, 2, axis=0)[:, under][:, :, under]
    assert np.abs(found[29:, :7, :7] - expected).max() <= 0.501
    assert np.isnan(found[29:, 7:]).all()


def test_cubes_without_wavelengths_join_by_a_table_each_and_must_share_a_day(tmp_path):
    for name, centres in {"vnir": VNIR_NM, "swir": SWIR_NM}.items():
        save(tmp_path / f"{name}_2020-06-15.tif", cube(centres))
        (tmp_path / f"{name}.csv").write_text("\n".join(["wavelength", *map(str, centres)]))
    [scene] = discover(tmp_path, wavelengths=["swir.csv", "vnir.csv"]).scenes
    assert [band.wavelength_nm for band in scene.bands] == [*VNIR_NM[:-2], *SWIR_NM[1:]]
    (tmp_path / "swir_2020-06-15.tif").rename(tmp_path / "swir_2020-06-20.tif")
    with pytest.raises(StudyError, match="no such cube of its own day"):
        discover(tmp_path, wavelengths=["swir.csv", "vnir.csv"])


def calibrated_study(root, names=tuple(LEVELS), columns=(0, 4, 8)):
    """Two flights under different light. Returns the true reflectance."""
    slope = np.linspace(1, 0.8, len(VNIR_NM))
    truth = cube(VNIR_NM) / 10_000
    for at, level in enumerate(LEVELS.values()):
        truth[:, :3, 4 * at : 4 * at + 3] = level * slope[:, None, None]
    for day, light in {"06-15": 20_000, "07-15": 30_000}.items():
        raw = 900 + truth * light * np.linspace(1, 0.5, len(VNIR_NM))[:, None, None]
        save_cube(root / "imagery" / f"cube_2020-{day}.tif", raw.round().astype("uint16"), VNIR_NM)
    shapes = [box(0, columns[0], 3, 3), box(0, columns[1], 3, 4), box(1, columns[2] + 1).centroid]
    save_shapes(root / "targets.gpkg", [{"target": n, "geometry": s} for n, s in zip(names, shapes)], "EPSG:4326")  # noqa: B905
    (root / "spectra.csv").write_text("Wavelength,Dark,Grey,White,Scan,Note\n1000,4,24,48,901,ok\n400,5,30,60,902,\n")
    cube_study(
        root, sensors__drone__prepare={"empirical_line": {"targets": "targets.gpkg", "reflectance": "spectra.csv"}}
    )
    return truth


def test_an_empirical_line_recovers_reflectance_on_each_date_and_follows_its_table(tmp_path):
    truth = calibrated_study(tmp_path)
    load(tmp_path)
    for month in (6, 7):
        assert np.abs(loaded(tmp_path, where=f"month(date) = {month}")[1] - truth).max() < 2e-4
    first = "select gain, \"offset\", n_targets, r_squared from empirical_lines where band = 'b01' order by date"
    assert rows(tmp_path, first)[0] == pytest.approx((1 / 20_000, -900 / 20_000, 3, 1))
    assert not notes(tmp_path)
    edit(tmp_path, sensors__drone__prepare__empirical_line__reflectance=LEVELS | {"grey": 0.5})
    assert "pixels/drone/2020" in load(tmp_path)
    assert "fit a line badly" in notes(tmp_path)
    gain, offset = np.polyfit([1900, 6900, 12_900], [0.05, 0.5, 0.6], 1)
    assert rows(tmp_path, first)[0][:2] == pytest.approx((gain, offset))


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({"names": ["dark"]}, "only the target dark"),
        ({"columns": (0, 40, 80)}, "grey, white lie off cube_2020-06-15"),
        ({"columns": (0, 4, 80)}, "lie off its images, and are not used: white"),
        ({"names": ["dark", "grew"]}, 'Did you mean "Grey"'),
    ],
)
def test_check_finds_what_is_wrong_with_targets(tmp_path, targets, message):
    calibrated_study(tmp_path, **targets)
    assert message in said(tmp_path)


def test_swapped_targets_and_a_short_table_are_refused(tmp_path):
    calibrated_study(tmp_path, ["white", "grey", "dark"])
    with pytest.raises(StudyError, match="should be brighter are darker"):
        load(tmp_path)
    (tmp_path / "spectra.csv").write_text("nm,dark,grey,white\n400,0.05,0.3,0.6\n900,0.05,0.3,0.6\n")
    assert "no reflectance of dark for b27 (920 nm)" in said(tmp_path)


def test_broad_bands_are_calibrated_from_a_table_by_band(tmp_path):
    targets = [{"target": "beech", "geometry": box(0, 0, 20, 20)}, {"target": "heath", "geometry": box(0, 30, 20, 20)}]
    save_shapes(tmp_path / "targets.gpkg", targets)
    (tmp_path / "panels.csv").write_text("Band,beech,heath\nNIR,0.42,0.24\nRed,0.03,0.11\n")
    line = {"targets": "targets.gpkg", "reflectance": "panels.csv"}
    load(small_study(tmp_path, sensors__drone__bands=["red", "nir"], sensors__drone__prepare={"empirical_line": line}))
    water = rows(tmp_path, "select avg(red), avg(nir) from pixels_drone where col >= 60")
    assert water[0] == pytest.approx((0.025, 0.015), abs=0.002)
