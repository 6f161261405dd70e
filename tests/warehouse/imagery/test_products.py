import math

import numpy as np
import pytest
import tomlkit

from rasters import (
    REFLECTANCE,
    SENTINEL2,
    days,
    described,
    discover,
    first_row,
    flat,
    names,
    noise,
    read,
    save,
    save_as,
    sentinel2_cogs,
    sentinel2_safe,
)  # fmt: skip
from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import rows


def load_pixels(root, files):
    labels = {"path": "labels.gpkg", "class_column": "class"}
    document = {"sensors": {"s": {"files": files}}, "labels": labels, "experiments": {"main": {"sensors": "s"}}}
    (root / "study.toml").write_text(tomlkit.dumps(document))
    workflow = Workflow(Study(root))
    for key in workflow.with_all_they_need([key for key, step in workflow.steps.items() if step.name == "pixels"]):
        workflow.run(key)
    workflow.publish()


def assert_reflectance(values, tolerance=1e-6):
    assert {name: values[name][5, 5] for name in REFLECTANCE} == pytest.approx(REFLECTANCE, abs=tolerance)


def test_sentinel2_agrees_on_both_sides_of_baseline_4(tmp_path):
    folder = tmp_path / "s2"
    sentinel2_safe(folder, "20210601", "0300", added=0)
    sentinel2_safe(folder, "20210611", "0500", added=1000)  # reprocessed
    sentinel2_safe(folder, "20220601", "0400", added=1000, stated=-1000)
    sentinel2_safe(folder, "20220611", "0400", added=0, stated=-1000)  # removed by a provider
    sentinel2_cogs(folder, "20210621", added=0)
    sentinel2_cogs(folder, "20220621", added=0)
    sentinel2_cogs(folder, "20220701", added=1000)
    load_pixels(tmp_path, "s2")
    means = ", ".join(f"avg({name})" for name in REFLECTANCE)
    found = rows(tmp_path, f"select {means} from pixels_s where is_clear group by scene_id")
    assert found == [pytest.approx(tuple(REFLECTANCE.values()), abs=1e-6)] * 7
    flags = rows(tmp_path, "select flag, count(*) from pixels_s where not is_clear group by all order by all")
    assert flags == [("cloud", 28), ("shadow", 28)]


def test_a_safe_folder_gives_the_finest_copy_of_each_band(tmp_path):
    sentinel2_safe(tmp_path, "20220601", "0400", added=1000)
    ((settings, [scene]),) = described(tmp_path).values()
    assert settings.product == ["sentinel2_l2a"] and str(scene.time) == "2022-06-01 10:00:31"
    assert [(band.name, band.frame.cell_size, band.symbol) for band in scene.bands] == [
        ("blue", 10, "B"), ("green", 10, "G"), ("red", 10, "R"), ("nir", 10, "N"),
        ("swir1", 20, "S1"), ("scl", 20, None),
    ]  # fmt: skip
    [picked] = discover(tmp_path, bands={"infrared": "nir"}, offset=0).scenes
    assert names(picked) == ["infrared", "scl"]
    assert (picked.bands[0].symbol, picked.bands[0].scale, picked.bands[0].offset) == ("N", 0.0001, 0)


def test_bands_that_are_not_picked_still_show_that_the_offset_is_gone(tmp_path):
    sentinel2_cogs(tmp_path, "20220621", added=0)
    [scene] = discover(tmp_path, bands=["nir"]).scenes
    assert read(tmp_path, scene)["nir"][5, 5] == pytest.approx(REFLECTANCE["nir"])


def test_a_bright_scene_without_a_baseline_is_noted(tmp_path):
    sentinel2_cogs(tmp_path, "20220621", added=1000)
    assert "offset of -0.1 is inferred" in " ".join(discover(tmp_path).notes)


def test_a_missing_cloud_mask_is_refused_unless_none_is_wanted(tmp_path):
    sentinel2_cogs(tmp_path, "20210601", added=0)
    (sentinel2_cogs(tmp_path, "20210611", added=0) / "SCL.tif").unlink()
    with pytest.raises(StudyError, match=r'20210611_0 lacks the quality band "scl".*quality = \[\]'):
        discover(tmp_path)
    assert [scene.quality for scene in discover(tmp_path, quality=[]).scenes] == [(), ()]


def test_theia(tmp_path):
    stem = "SENTINEL2A_20220706-090107-511_L2A_T33KWP_C_V1-0"
    for name, code in SENTINEL2.items():
        values = first_row([-10000], round(REFLECTANCE[name] * 10_000), "int16")
        save(tmp_path / stem / f"{stem}_FRE_{code.replace('B0', 'B')}.tif", values)
        save(tmp_path / stem / f"{stem}_SRE_{code.replace('B0', 'B')}.tif", values + 7)
    for mask, cell in (("CLM_R1", 10), ("CLM_R2", 20), ("EDG_R1", 10)):
        save(tmp_path / stem / "MASKS" / f"{stem}_{mask}.tif", first_row([0, 33], 0, "uint8", 120 // cell), cell=cell)
    [scene] = discover(tmp_path).scenes
    values = read(tmp_path, scene)
    assert_reflectance(values)
    assert days([scene]) == ["2022-07-06"] and list(values["flag"][0, :3]) == ["nodata", "cloud", ""]


def test_landsat_5_and_8_are_one_sensor_with_like_bands(tmp_path):
    for stem, numbers in (
        ("LT05_L2SP_190028_20100605_20200823_02_T1", (1, 2, 3, 4, 5)),
        ("LC08_L2SP_190028_20200616_20200823_02_T1", (2, 3, 4, 5, 6)),
    ):
        for value, number in zip(REFLECTANCE.values(), numbers, strict=True):
            save(tmp_path / f"{stem}_SR_B{number}.TIF", flat(round((value + 0.2) / 0.0000275)))
        save(tmp_path / f"{stem}_ST_B6.TIF", flat(44_000))
        save(tmp_path / f"{stem}_QA_PIXEL.TIF", first_row([22280, 23888], 21824))
    _, scenes = described(tmp_path)["landsat"]
    assert days(scenes) == ["2010-06-05", "2020-06-16"]
    for scene in scenes:
        values = read(tmp_path, scene)
        assert_reflectance(values, tolerance=2e-5)
        assert list(values["flag"][0, :3]) == ["cloud", "shadow", ""]


def mod09a1(folder, stored):
    stem = "MOD09A1.A2010105.h18v03.061_sur_refl"
    for name, number in {"red": 1, "nir": 2, "blue": 3, "green": 4, "swir1": 6}.items():
        save(folder / f"{stem}_b0{number}.tif", stored(REFLECTANCE[name]))
    save(folder / f"{stem}_state_500m.tif", first_row([9, 10, 11, 12], 8))


@pytest.mark.parametrize(
    "stored",
    [lambda x: flat(round(x * 1e4), "int16"), lambda x: flat(round(x * 1e4), "float32"), lambda x: flat(x, "float32")],
)
def test_mod09a1_as_geotiffs_is_scaled_once(tmp_path, stored):
    mod09a1(tmp_path, stored)
    [scene] = discover(tmp_path).scenes
    values = read(tmp_path, scene)
    assert_reflectance(values)
    assert days([scene]) == ["2010-04-15"] and list(values["flag"][0, :5]) == ["cloud", "cloud", "", "shadow", ""]


def test_implausible_reflectance_is_refused_until_a_scale_is_given(tmp_path):
    mod09a1(tmp_path, lambda x: flat(round(x * 1e5), "int32"))
    with pytest.raises(StudyError, match=r"b02.tif.*reflectance of 4.2.*Set scale"):
        discover(tmp_path)
    assert_reflectance(read(tmp_path, discover(tmp_path, scale=1e-5).scenes[0]))


def test_mod13q1_in_hdf4_and_as_geotiffs(tmp_path):
    from pyhdf.SD import SD, SDC

    layers = {
        "NDVI": (first_row([0, 0, 0, -3000], 8000, "int16"), SDC.INT16),
        "NIR reflectance": (flat(4200, "int16"), SDC.INT16),
        "VI Quality": (first_row([0, 2**15], 0), SDC.UINT16),
        "pixel reliability": (first_row([3, 1, 2], 0, "int8"), SDC.INT8),
    }
    file = SD(str(tmp_path / "MOD13Q1.A2020161.h18v04.061.2020340000000.hdf"), SDC.WRITE | SDC.CREATE)
    for name, (values, kind) in layers.items():
        save(tmp_path / f"MOD13Q1.061__250m_16_days_{name.replace(' ', '_')}_doy2020177_aid0001.tif", values)
        dataset = file.create(f"250m 16 days {name}", kind, values.shape)
        dataset[:] = values
        dataset.scale_factor = 10_000.0 if kind == SDC.INT16 else 1.0
    grid = "XDim=12\nYDim=12\nUpperLeftPointMtrs=(0,5002400)\nLowerRightMtrs=(2400,5000000)\nProjection=GCTP_SNSOID\n"
    grid += "ProjParams=(6371007.181,0)\n" + "".join(f'DataFieldName="250m 16 days {name}"\n' for name in layers)
    setattr(file, "StructMetadata.0", f"GROUP=GRID_1\n{grid}END_GROUP=GRID_1")
    file.end()
    scenes = discover(tmp_path).scenes
    assert days(scenes) == ["2020-06-09", "2020-06-25"]
    for values in (read(tmp_path, scene) for scene in scenes):
        assert (values["ndvi"][5, 5], values["nir"][5, 5]) == pytest.approx((0.8, 0.42))
        assert list(values["flag"][0, :4]) == ["cloud", "shadow", "snow", ""] and np.isnan(values["ndvi"][0, 3])


def test_the_mod09a1_granule_has_its_published_cloud_and_shadow_counts(tmp_path, shared):
    load_pixels(tmp_path, str(shared / "data" / "modis_mod09a1_granule"))
    counts = "count(*), count_if(flag = 'cloud'), count_if(state & 4 = 4)"
    assert rows(tmp_path, f"select {counts} from pixels_s") == [(4756 + 27 + 35, 27 + 35, 286)]
    assert rows(tmp_path, "select count(*) from pixels_s where is_clear = (state & 7 <> 0)") == [(0,)]


@pytest.mark.parametrize("suffix", [".IMD", ".XML"])
def test_worldview2_is_calibrated_from_its_metadata(tmp_path, suffix):
    image = tmp_path / "12JUL04101530-M2AS-052900000010_01_P001.TIF"
    save(image, np.stack([flat(400)] * 8))
    groups = {
        f"BAND_{code}": {"absCalFactor": 0.01 + number / 1000, "effectiveBandwidth": 0.05}
        for number, code in enumerate(["C", "B", "G", "Y", "R", "RE", "N", "N2"])
    } | {"IMAGE_1": {"satId": "WV02", "firstLineTime": "2012-07-04T10:15:30.500000Z", "meanSunEl": 60}}
    if suffix == ".IMD":
        entry, group, whole = "\t{0} = {1};\n", "BEGIN_GROUP = {0}\n{1}END_GROUP = {0}\n", "{}END;\n"
    else:
        entry, group, whole = "<{0}>{1}</{0}>", "<{0}>{1}</{0}>\n", "<isd><IMD>{}</IMD></isd>"
    text = "".join(
        group.format(name, "".join(entry.format(*pair) for pair in own.items())) for name, own in groups.items()
    )
    if suffix == ".XML":
        text = text.upper().replace("IMAGE_1", "IMAGE")
    image.with_suffix(suffix).write_text('<?xml version="1.0"?>' * (suffix == ".XML") + whole.format(text))
    radiance = 400 * 0.014 / 0.05
    [scene] = discover(tmp_path).scenes
    assert days([scene]) == ["2012-07-04"]
    # The Earth is 1.0167 AU from the Sun on 4 July.
    expected = math.pi * radiance * 1.0167**2 / (1538.85 * math.cos(math.radians(30)))
    assert read(tmp_path, scene)["red"][0, 0] == pytest.approx(expected, rel=1e-3)
    for calibration, value in (("radiance", radiance), ("none", 400)):
        assert read(tmp_path, discover(tmp_path, calibration=calibration).scenes[0])["red"][0, 0] == pytest.approx(
            value
        )
    image.with_suffix(suffix).unlink()
    with pytest.raises(StudyError, match="no metadata with calibration"):
        discover(tmp_path, product="worldview2", year=2012)


def test_an_envi_cube_brings_wavelengths_bad_bands_and_scale(tmp_path):
    cube = noise(4)
    save_as("ENVI", tmp_path / "cube_2020-06-01.bsq", cube)
    with (tmp_path / "cube_2020-06-01.hdr").open("a") as header:
        header.write("wavelength units = Micrometers\nwavelength = {0.55, 0.66,\n0.83, 1.4}\nbbl = {1, 1, 1, 0}\n")
        header.write("reflectance scale factor = 10000\n")
    [scene] = discover(tmp_path).scenes
    assert [(band.wavelength_nm, band.symbol) for band in scene.bands] == [(550, "G"), (660, "R"), (830, "N")]
    np.testing.assert_allclose(read(tmp_path, scene)["b3"], cube[2] / 10_000, rtol=1e-6)


def test_a_new_sensor_is_one_file_in_the_study(tmp_path):
    (tmp_path / "sensors").mkdir()
    product = "recognise = '^KITE'\nscale = 0.001\n[bands]\nred = { match = 'c1' }\nnir = { match = 'c2' }\n"
    (tmp_path / "sensors" / "kite.toml").write_text(product)
    save(tmp_path / "KITE_20200601_c1.tif", flat(40))
    save(tmp_path / "KITE_20200601_c2.tif", flat(420))
    _, [scene] = described(tmp_path)["kite"]
    assert read(tmp_path, scene)["nir"][0, 0] == pytest.approx(0.42)
    with pytest.raises(StudyError, match='Did you mean "kite"'):
        discover(tmp_path, product="kyte")
    (tmp_path / "sensors" / "kite.toml").write_text(product.replace("scale", "scal"))
    with pytest.raises(StudyError, match=r'kite.toml.*Did you mean "scale"'):
        discover(tmp_path)
