import hashlib
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from rasterio.enums import ColorInterp

from rasters import days, described, discover, first_row, flat, names, noise, read, save, save_as, sentinel2_safe
from releve.warehouse.errors import StudyError
from releve.warehouse.imagery import grouping
from releve.warehouse.imagery.describe import describe_imagery
from releve.warehouse.imagery.discovery import find_scenes
from releve.warehouse.imagery.layers import single_band
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_BANDS
from releve.warehouse.settings.sensor import SensorSettings

JUNE = ["2020-06-01", "2020-06-11"]


@pytest.mark.parametrize(
    "pattern", ["{day}_{band}.tif", "{day}/{band}.tif", "{band}/{day}.tif", "Wäld's [a|b], 森/x_{band}_{day}.tif"]
)
def test_files_of_one_date_and_ground_are_bands(tmp_path, pattern):
    for day in JUNE:
        for band in ("NIR", "red", "Blue"):
            save(tmp_path / pattern.format(day=day, band=band), flat(1))
    scenes = discover(tmp_path).scenes
    assert days(scenes) == JUNE and [names(scene) for scene in scenes] == [["blue", "red", "nir"]] * 2


def test_files_on_different_ground_are_scenes_even_if_named_like_bands(tmp_path):
    for number in (1, 2):
        save(tmp_path / f"photo_1958_B{number}.tif", flat(9, "uint8"), east=12 * number)
    assert [(scene.year, names(scene)) for scene in discover(tmp_path).scenes] == [(1958, ["grey"])] * 2


def test_unknown_variables_are_named_by_how_their_files_differ(tmp_path):
    for variable in ("wet", "bright"):
        save(tmp_path / f"site_{variable}_2020-06-01.tif", flat(1))
    assert [names(scene) for scene in discover(tmp_path).scenes] == [["bright", "wet"]]
    assert [names(scene) for scene in discover(tmp_path, bands=["wet"]).scenes] == [["wet"]]
    assert [names(scene) for scene in discover(tmp_path, bands=["grey"]).scenes] == [["grey"], ["grey"]]


def test_two_scenes_on_one_day_stay_two(tmp_path):
    for flight in ("morning", "noon"):
        for band in ("red", "nir"):
            save(tmp_path / "files" / f"{flight}_2020-06-01_{band}.tif", flat(1))
    for band in ("red", "nir"):
        save(tmp_path / "stacks" / f"{band}.tif", noise(3), [JUNE[0], *JUNE])
    assert [names(scene) for scene in discover(tmp_path, "files").scenes] == [["red", "nir"]] * 2
    indices = [[band.index for band in scene.bands] for scene in discover(tmp_path, "stacks").scenes]
    assert indices == [[1, 1], [2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("labels", "keys", "expected"),
    [
        (None, {"dates": JUNE, "bands": ["nir", "red"]}, [[2, 1], [4, 3]]),
        (None, {"dates": JUNE, "bands": ["nir", "red"], "stack_order": "by_band"}, [[3, 1], [4, 2]]),
        (["red_20200611", "red_20200601", "nir_20200601", "nir_20200611"], {}, [[2, 3], [1, 4]]),
        (["red", "nir", "red", "nir"], {"dates": JUNE}, [[1, 2], [3, 4]]),
    ],
)
def test_a_stack_of_dates_and_bands(tmp_path, labels, keys, expected):
    save(tmp_path / "stack.tif", noise(4), labels)
    scenes = discover(tmp_path, **keys).scenes
    assert days(scenes) == JUNE and [names(scene) for scene in scenes] == [["red", "nir"]] * 2
    assert [[band.index for band in scene.bands] for scene in scenes] == expected


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        (None, {"b1": 1, "b2": 2, "b3": 3}),
        (["nir", "", "red"], {"red": 3, "nir": 1}),
        (["b3", "b1"], {"b1": 1, "b3": 3}),
        ({"red": "B03", "nir": 2}, {"red": 3, "nir": 2}),
    ],
)
def test_bands_are_named_picked_and_renamed(tmp_path, bands, expected):
    save(tmp_path / "a_2020.tif", noise(3))
    assert [(band.name, band.index) for band in discover(tmp_path, bands=bands).scenes[0].bands] == list(
        expected.items()
    )


@pytest.mark.parametrize(
    ("files", "keys", "expected"),
    [
        (["a_15Jun2020"], {}, ["2020-06-15"]),
        (["a_03-06-2020", "a_25-06-2020"], {}, ["2020-06-03", "2020-06-25"]),
        (["a_20200615_processed_20190101"], {}, ["2020-06-15"]),
        (["flown_030620"], {"date_format": "flown_%d%m%y"}, ["2020-06-03"]),
        (["a_2020_05", "a_2020_06"], {}, ["2020-05-01", "2020-06-01"]),
        (["a_2016", "a_2018"], {"year": 2020}, [2016, 2018]),
        (["stand_1999"], {"year": 2020}, [2020]),
        (["a_20200615"], {"dates": "none", "year": 2013}, [2013]),
        (["a"], {"dates": "2020-06-15"}, ["2020-06-15"]),
    ],
)
def test_dates_in_names(tmp_path, files, keys, expected):
    for file in files:
        save(tmp_path / f"{file}.tif")
    assert days(discover(tmp_path, **keys).scenes) == expected


def test_the_time_of_saving_is_a_date_only_when_asked_for(tmp_path):
    save(tmp_path / "a.tif", tags={"TIFFTAG_DATETIME": "2021:03:04 10:00:00"})
    save(tmp_path / "b.tif", tags={"ACQUISITION_DATE": "2020-06-15"})
    assert days(discover(tmp_path, dates="tags").scenes) == ["2020-06-15", "2021-03-04"]
    with pytest.raises(StudyError, match=r"^a.tif: no date.*year = "):
        discover(tmp_path)
    with pytest.raises(StudyError, match="--year"):
        described(tmp_path)


def test_dates_by_file_from_a_table_and_a_year_that_starts_in_september(tmp_path):
    save(tmp_path / "a.tif")
    save(tmp_path / "b.tif")
    (tmp_path / "flights.csv").write_text("File;Date\nb.tif;25.09.2020\na;01.02.2021\n", encoding="utf-8-sig")
    scenes = discover(tmp_path, dates="flights.csv", year_starts=9).scenes
    assert [(scene.name, scene.year) for scene in scenes] == [("b", 2020), ("a", 2020)]
    assert days(scenes) == ["2020-09-25", "2021-02-01"]


@pytest.mark.parametrize("is_real", [True, False])
def test_alpha_is_a_mask_only_if_it_is_real(tmp_path, is_real):
    values = noise(4, "uint8", 250)
    values[3] = 255 if is_real else values[3]
    values[3, 0, 0] = 0
    save(tmp_path / "a_2020.tif", values)
    with rasterio.open(tmp_path / "a_2020.tif") as file:
        assert file.colorinterp[3] == ColorInterp.alpha
    ((_, [scene]),) = described(tmp_path).values()
    assert names(scene) == ["blue", "green", "red", "nir"][: 4 - is_real]
    assert np.isnan(read(tmp_path, scene)["red"]).sum() == is_real


def test_alpha_beside_five_bands_masks_too(tmp_path):
    bands = ["blue", "green", "red", "red_edge1", "nir"]
    save(tmp_path / "a_2020.tif", np.vstack([noise(5, "uint16"), first_row([0], 65535)[None]]), [*bands, "Alpha"])
    ((_, [scene]),) = described(tmp_path).values()
    assert [band.name for band in scene.bands if not band.is_categorical] == bands
    assert list(read(tmp_path, scene)["flag"][0, :2]) == ["transparent", ""]


def test_a_file_derived_from_a_product_is_read_as_it_is(tmp_path):
    save(tmp_path / "S2_L2A_20220601_ndvi.tif", flat(0.7, "float32"))
    ((_, [scene]),) = described(tmp_path).values()
    assert [(band.name, band.scale, band.offset) for band in scene.bands] == [("ndvi", 1, 0)]


def test_a_list_of_dates_beside_dated_files_does_not_make_them_stacks(tmp_path):
    for day in JUNE:
        save(tmp_path / f"a_{day}.tif", noise(4))
    (tmp_path / "dates.txt").write_text("\n".join(JUNE))
    assert [len(scene.bands) for scene in described(tmp_path)["imagery"][1]] == [4, 4]


def test_settings_apply_to_measured_bands_and_not_to_quality_bands(tmp_path):
    save(
        tmp_path / "a_2020.tif",
        np.stack([first_row([0, 7], 100), flat(50), first_row([0, 0, 70], 7)]),
        ["red", "nir", "p"],
    )
    keys = {"scale": {"red": 0.01}, "offset": 1, "nodata": 7, "quality": {"band": "P", "above": 40}}
    values = read(tmp_path, discover(tmp_path, **keys).scenes[0])
    np.testing.assert_array_equal(
        [values[name][0, :4] for name in ("red", "nir", "p")], [[1, np.nan, 2, 2], [51] * 4, [0, 0, 70, 7]]
    )
    assert list(values["flag"][0, :4]) == ["", "", "cloud", ""]


def test_an_undeclared_fill_is_noted_written_by_init_and_nodata_in_layers(tmp_path):
    save(tmp_path / "a_2020.tif", first_row([-9999], 30.5, "float32"))
    assert "set nodata = -9999" in discover(tmp_path).notes[0]
    assert described(tmp_path)["imagery"][0].nodata == [-9999]
    save(tmp_path / "b_2020.tif", flat(-5, "float32"), east=12)
    assert [tile.nodata for tile in single_band("*.tif", InputFiles(tmp_path))] == [(-9999,), ()]
    with pytest.raises(StudyError, match="no band 2"):
        single_band("*.tif", InputFiles(tmp_path), band=2)


def test_a_lacking_band_is_noted_and_files_in_other_units_are_refused(tmp_path):
    save(tmp_path / "a_2020.tif", noise(2), ["red", "nir"])
    save(tmp_path / "a_2021.tif", noise(1), ["red"])
    assert discover(tmp_path).notes == ["Scenes such as a_2021 lack nir, which stay empty there."]
    save(tmp_path / "a_2022.tif", noise(2, "float32", 0.5), ["red", "nir"])
    with pytest.raises(StudyError, match="units differ"):
        discover(tmp_path)
    assert len(discover(tmp_path, exclude="*2022*").scenes) == 2


@pytest.mark.parametrize(
    ("file", "keys", "message"),
    [
        ("a_03-06-2020", {}, "day or the month first"),
        ("a_2020", {"files": "*.jp2"}, "No raster matches"),
        ("a_2020", {"files": "a_2021.tif"}, 'Did you mean "a_2020.tif"'),
        ("a_2020", {"files": []}, "one of files, stac and from_sensor"),
        ("a_2020", {"dates": [*JUNE, "2020-07-01"]}, "2 bands, which do not divide among the 3 dates"),
        ("a_2020", {"dates": "nams"}, "no date, no file"),
        ("a_2020", {"bands": ["red", "x'; drop"]}, "cannot name a band"),
        ("a_2020", {"bands": ["red", "green", "nir", "swir1"]}, "the files have b1, b2"),
        ("a_2020", {"wavelengths": [500, 600, 700]}, "3 values for 2 bands"),
        ("a_2020", {"scale": {"red": 2}}, "measured bands are b1, b2"),
        ("a_2020", {"quality": {"band": "scl"}}, 'lacks the quality band "scl"'),
        ("a_2020", {"product": "mod13q1"}, "no band that its product describes"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, file, keys, message):
    save(tmp_path / f"{file}.tif")
    with pytest.raises(StudyError, match=message):
        discover(tmp_path, **keys)


def test_a_missing_crs_is_refused_until_it_is_given(tmp_path):
    save(tmp_path / "a_2020.tif", crs=None)
    with pytest.raises(StudyError, match=r"a_2020.tif has no coordinate system.*500,000"):
        discover(tmp_path)
    assert discover(tmp_path, crs="EPSG:32633").scenes[0].bands[0].frame.crs == "EPSG:32633"


@pytest.mark.parametrize(("driver", "suffix"), [("GTiff", "tif"), ("JP2OpenJPEG", "jp2"), ("ENVI", "bsq")])
def test_a_truncated_file_is_refused(tmp_path, driver, suffix):
    path = tmp_path / f"a_2020.{suffix}"
    save_as(driver, path, np.tile(noise(2), (1, 8, 8)))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(StudyError, match=f"a_2020.{suffix} cannot be read.*truncated"):
        discover(tmp_path)


def test_limits_are_refused_before_any_file_is_hashed(tmp_path, monkeypatch):
    monkeypatch.setattr(InputFiles, "digest", None)
    monkeypatch.setattr(grouping, "MAX_SCENES", 1)
    save(tmp_path / "wide_2020.tif", noise(MAX_BANDS + 1))
    save(tmp_path / "long.tif", noise(2), JUNE)
    size = '<VRTDataset rasterXSize="200000" rasterYSize="200000"><GeoTransform>0,1,0,9,0,-1</GeoTransform>'
    (tmp_path / "huge_2020.vrt").write_text(f'{size}<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>')
    for files, message in (("wide*", "2,001 bands"), ("long*", "2 scenes"), ("huge*", "200,000 x 200,000 cells")):
        with pytest.raises(StudyError, match=message):
            discover(tmp_path, files)


def test_rediscovery_opens_no_raster_and_no_table(tmp_path):
    sentinel2_safe(tmp_path / "s2", "20220601", "0400", added=1000, stated=-1000)
    save(tmp_path / "ndvi.tif", noise(2))
    (tmp_path / "timeline").write_text("\n".join(JUNE))
    script = """
import pathlib, sys
from releve.warehouse.imagery.discovery import InputFiles, SensorSettings, find_scenes
inputs = InputFiles(pathlib.Path())
for keys in ({"files": "s2"}, {"files": "ndvi.tif", "dates": "timeline"}):
    print(find_scenes("s", SensorSettings(**keys), inputs))
inputs.save()
print(sorted({"rasterio", "pandas"} & set(sys.modules)))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).splitlines() for _ in "12"
    )
    assert first[:-1] == second[:-1] and (first[-1], second[-1]) == ("['pandas', 'rasterio']", "[]")


@pytest.mark.parametrize(("step", "years"), [(2, [2001, 2002, 2003]), (1000, [2019] * 3)])
def test_numbers_are_years_only_where_ground_is_revisited(tmp_path, step, years):
    for number in (1, 2, 3):
        save(tmp_path / f"site_{2000 + number}.tif", east=number * step)
    assert [scene.year for scene in discover(tmp_path, year=2019).scenes] == years


def test_too_many_scenes_are_refused_before_they_are_opened(tmp_path, monkeypatch):
    monkeypatch.setattr("releve.warehouse.imagery.grouping.MAX_SCENES", 2)
    save(tmp_path / "a_2020.tif")
    for name in "cd":
        (tmp_path / f"{name}_2020.tif").touch()
    with pytest.raises(StudyError, match="limit of 2 with 3 scenes"):
        discover(tmp_path)


def test_the_year_given_to_init_leaves_images_their_own(tmp_path):
    save(tmp_path / "2018" / "north.tif")
    save(tmp_path / "2021" / "south.tif", east=1000)
    sensors, notes = describe_imagery(["."], InputFiles(tmp_path), year=2021)
    assert sensors["imagery"].year is None and any("not from --year" in note for note in notes)
    assert days(described(tmp_path, year=2021)["imagery"][1]) == [2018, 2021]
    assert discover(tmp_path, year=2021).notes == ["The numbers in 2018 are not taken as years, since year is 2021."]


def test_a_layers_crs_replaces_a_wrong_one(tmp_path):
    save(tmp_path / "dem.tif", noise(1), crs="EPSG:32632")
    [given] = single_band("dem.tif", InputFiles(tmp_path), crs="EPSG:32633")
    [own] = single_band("dem.tif", InputFiles(tmp_path), default_crs="EPSG:32633")
    assert (given.frame.crs, own.frame.crs) == ("EPSG:32633", "EPSG:32632")


def test_each_file_is_hashed_once_and_only_when_new(tmp_path, monkeypatch):
    for day in JUNE:
        save(tmp_path / f"{day}.tif")
    hashed, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, name: hashed.append(file.name) or file_digest(file, name))
    inputs = InputFiles(tmp_path)
    first, second = (find_scenes("test", SensorSettings(files="."), inputs, threads=2) for _ in range(2))
    assert first == second and len(hashed) == 2
