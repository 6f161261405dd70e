import csv
import json
import subprocess
from collections import Counter
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import openpyxl
import pytest
import rasterio
import rasterio.features
import shapely
from affine import Affine
from scipy import ndimage

from awkward_names import NAMES
from releve.warehouse.errors import StudyError
from releve.warehouse.export import maps, polygons
from releve.warehouse.export.folder import EXPORTED_TABLES, export, export_maps_and_tables
from releve.warehouse.grid import Window
from releve.warehouse.study import Study
from studies import TRANSFORM, TRUTH, as_array, build, edit, image, rows, save_raster, small_study

VALIDATOR = ["/usr/bin/python3", "-Im", "osgeo_utils.samples.validate_cloud_optimized_geotiff", "--full-check=yes"]


def read(root, name):
    with rasterio.open(root / "out" / "maps" / name) as file:
        assert (file.transform, file.crs.to_epsg(), file.shape) == (TRANSFORM, 32633, (60, 90))
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        return file.read(1, masked=True)


def times(root):
    return {path: path.stat().st_mtime_ns for path in (root / "out").rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def wide_map(tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("wide"))
    far = TRANSFORM @ Affine.translation(1500, 1000)
    save_raster(root / "imagery" / "far_scene_2020-06-15.tif", image(), transform=far)
    build(root)
    return root / "out" / "maps" / "main_drone_2020.tif"


def test_overviews_hold_classes_in_their_places(wide_map):
    with rasterio.open(wide_map) as file:
        assert file.overviews(1) == [2, 4]
        whole = file.read(1)
    assert (whole[1000:, 1500:] == TRUTH + 1).all()
    with rasterio.open(wide_map, overview_level=1) as file:
        assert (file.read(1) == whole[::4, ::4]).all()


def test_gdal_validates_the_layout(wide_map):
    try:
        checked = subprocess.run([*VALIDATOR, wide_map], capture_output=True, text=True, check=False)
    except FileNotFoundError:
        checked = None
    if checked is None or "No module named" in checked.stderr:
        pytest.skip("needs the system's python3-gdal")
    assert "is a valid cloud optimized GeoTIFF" in checked.stdout and "warning" not in checked.stdout


@pytest.mark.parametrize("measure", ["confidence", "dissimilarity"])
def test_measures_are_the_maps_in_hundredths(exported, measure):
    expected = as_array(exported, f"round(100 * {measure})", "map where year = 2021")
    found = read(exported, f"{measure}/main_drone_2021.tif").astype(float).filled(np.nan)
    np.testing.assert_array_equal(found, expected)
    assert np.isnan(expected[58:]).all() and len(np.unique(expected[:58])) > 1


def test_the_change_raster_counts_as_the_transitions_do(exported):
    change = read(exported, "change/main_2020_to_2021.tif")
    names = ElementTree.parse(exported / "out/maps/change/main_2020_to_2021.tif.aux.xml").findall(".//Category")
    expected = rows(
        exported,
        "select case kind when 'shift' then 'became ' || class_to when 'stable' then 'unchanged' "
        "when 'disturbance' then 'was classified, now rejected' when 'recovery' then 'was rejected, now classified' "
        "else 'rejected in both years' end, sum(n_cells) from transitions where zone = 'all' group by all",
    )
    assert Counter(names[value].text for value in change.compressed()) == dict(expected)
    assert {f"became {NAMES['water']}", "was classified, now rejected"} <= dict(expected).keys()


def test_styles_give_each_class_its_name_and_the_rasters_colour(exported):
    style = ElementTree.parse(exported / "out/maps/main_drone_2021.qml")
    with rasterio.open(exported / "out/maps/main_drone_2021.tif") as file:
        colours = file.colormap(1)
    entries = {entry.get("label"): entry for entry in style.findall(".//paletteEntry")}
    assert entries.keys() == {*NAMES.values(), "rejected", "masked"}
    assert all(own.get("color") == "#" + bytes(colours[int(own.get("value"))][:3]).hex() for own in entries.values())
    assert {category.get("value") for category in style.findall(".//category")} == entries.keys()


def test_polygons_are_the_class_map(exported):
    shapes = gpd.read_file(exported / "out/maps/polygons/main_drone_2021.gpkg")
    burnt = rasterio.features.rasterize(
        zip(shapes.geometry, shapes["value"], strict=True), (60, 90), transform=TRANSFORM
    )
    assert (burnt == read(exported, "main_drone_2021.tif").filled(0)).all()
    assert set(shapes["class"].dropna()) == set(NAMES.values()) and shapes.crs.to_epsg() == 32633
    assert (shapes.area == 100 * shapes["n_cells"]).all()


@pytest.mark.parametrize("strip_rows", [1, 7, 100])
def test_patches_are_whole_across_strips(monkeypatch, strip_rows):
    cells = np.random.default_rng(1).choice(3, (40, 30), p=[0.1, 0.65, 0.25]).astype(np.uint8)
    cells[18:27] = 0
    extent, windows = Window(-5, -8, 40, 30), [Window(-5, -8, 18, 30), Window(22, -8, 13, 30)]
    monkeypatch.setattr(polygons, "STRIP_CELLS", 30 * strip_rows)
    batches = list(polygons.outlines(lambda window: cells[window.slices_in(extent._replace(height=200))], windows))
    found = [(value, shape) for batch in batches for value, shape in zip(*batch, strict=True)]
    expected = [(value, n) for value in (1, 2) for n in np.bincount(ndimage.label(cells == value)[0].ravel())[1:]]
    assert sorted((value, shape.area) for value, shape in found) == sorted(expected)
    assert all(shape.is_valid and shape.geom_type == "Polygon" for _, shape in found)
    assert shapely.union_all([shape for _, shape in found]).bounds == (-8, -5, 22, 35)


def test_slow_polygons_wait_to_be_asked_for_and_then_stay(copy, monkeypatch):
    monkeypatch.setattr(maps, "_QUICK_CELLS", 100)
    outlined = copy / "out/maps/polygons/main_drone_2020.gpkg"
    outlined.unlink()
    assert "--polygons" in maps.polygon_notes(export(Study(copy)))[0] and not outlined.exists()
    assert maps.polygon_notes(export(Study(copy), polygons=True)) == []
    assert maps.polygon_notes(export(Study(copy))) == [] and outlined.exists()


def test_the_workbook_holds_the_csv_files_with_numbers_as_numbers_and_names_as_text(exported):
    workbook = openpyxl.load_workbook(exported / "out/tables/tables.xlsx")
    assert set(workbook.sheetnames) == {
        "contents",
        "columns",
        *(path.stem for path in exported.glob("out/tables/*.csv")),
    }
    header, *cells = workbook["class_areas"].rows
    with (exported / "out/tables/class_areas.csv").open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    columns = {title.value: [row[n] for row in cells] for n, title in enumerate(header)}
    assert [cell.value for cell in columns["area_m2"]] == pytest.approx([float(line["area_m2"]) for line in lines])
    assert {(cell.value, cell.data_type) for cell in columns["class"] if cell.value} == {
        (name, "s") for name in NAMES.values()
    }


def test_bulky_tables_are_not_exported():
    names = {table.name for table in EXPORTED_TABLES}
    assert {"accuracy", "label_problems", "diversity", "area_estimates"} <= names
    assert not {"map", "samples", "predictions", "splits", "objects", "units", "pixels_<sensor>"} & names


def test_only_what_changed_is_written_again(copy):
    before = times(copy)
    export(Study(copy))
    assert times(copy) == before
    edit(copy, legend={NAMES["heath"]: {"colour": "#010203"}})
    export(Study(copy))
    changed = {path.relative_to(copy / "out").as_posix() for path, time in times(copy).items() if time != before[path]}
    assert {"report.html", "maps/main_drone_2020.tif", "maps/change/main_2020_to_2021.qml"} <= changed
    assert not [name for name in changed if name.startswith(("tables", "maps/confidence"))]


def test_nothing_outside_out_is_touched(copy, tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    kept = [theirs / "thesis.txt", copy / "out" / "notes.txt"]
    for path in kept:
        path.write_text("mine")
    (copy / ".releve/exports.json").write_text(json.dumps({"out/../../theirs/thesis.txt": "", str(kept[0]): ""}))
    study = Study(copy)
    study.manifest.entries["main/map/drone/2020"].details["experiment"] = "../../../theirs/map"
    assert all(path.parent.name in ("maps", "tables") for path in export_maps_and_tables(study))
    (copy / "out/maps/confidence").rename(tmp_path / "moved")
    (copy / "out/maps/confidence").symlink_to(theirs)
    with pytest.raises(StudyError, match="is a link"):
        export(study)
    assert list(theirs.iterdir()) == kept[:1] and all(path.read_text() == "mine" for path in kept)
