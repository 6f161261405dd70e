import json

import pytest
import shapely

from label_files import UTM, write_shapes
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.geometry import repair
from releve.warehouse.labels.shapes import read_shapes
from releve.warehouse.settings.labels import VectorSettings

POINT = shapely.Point(340_912, 5_100_000)


def read(folder, path, **settings):
    return read_shapes(VectorSettings(path=path, **settings), folder, "[area]")


def read_text(folder, text, **settings):
    (folder / "plots.csv").write_text(text, encoding="utf-8")
    return read(folder, "plots.csv", **settings)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Lat;Long\n46,125;15,500\n", {}),
        ("Longitude (°E),Latitude (°N)\n15.5,46.125\n", {}),
        ("X,Y\n15.5,46.125\n", {"crs": "EPSG:4326"}),
        ("x,y,lon,lat\n1000,2000,15.5,46.125\n", {}),
        ("b,a\n46.125,15.5\n", {"crs": "EPSG:4326", "x_column": "A", "y_column": "B"}),
        ("id,geometry\n1,POINT Z (15.5 46.125 7)\n", {"crs": "EPSG:4326"}),
    ],
)
def test_coordinates_in_tables(tmp_path, text, settings):
    shapes = read_text(tmp_path, text, **settings)
    assert shapes.geometry.to_wkt().to_dict() == {2: "POINT (15.5 46.125)"}
    assert shapes.crs == "EPSG:4326"


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("longitude,latitude\n340912,5100000\n", {}, r"look projected\. Set crs under \[area\]"),
        ("easting,northing\n340912,5100000\n", {}, r"no coordinate system\.\nIts coordinates \(x 340,912"),
        ("x,y\n15.5,46.1\n", {}, 'like degrees.*crs = "EPSG:4326"'),
        ("lon,lat\n15.5,46.1\n", {"crs": UTM}, "has degrees"),
        ("lon,lat\n15.5,46.1\n15.5,46.1\n15.5,461\n", {}, 'line 4: "15.5, 461.0" is not a longitude'),
        ("lon,lat\n-37.8,144.9\n", {}, "swapped"),
        ("lon,lat\n15.5,46.1\n", {"x_column": "lat", "y_column": "lon"}, "Swap them"),
        ("lon,lat\n15°30'E,46.1\n", {}, "line 2.*not a number"),
        ("a,b\n1,2\n", {}, "no coordinate columns.*a, b"),
        ("wkt\nPOINT (1 2)\nPOINT (1\n", {"crs": UTM}, "line 3.*not a shape"),
        ("lon,lat\n15.5,46.1\n", {"crs": "UTM33"}, "not a known coordinate system"),
        ("lon,lat\n", {}, "has no rows"),
        ("lon,lat\nNA,NA\n", {}, "no row with a usable shape"),
    ],
)
def test_doubtful_coordinates_are_refused(tmp_path, text, settings, message):
    with pytest.raises(StudyError, match=message):
        read_text(tmp_path, text, **settings)


def test_projected_numbers_under_degree_names_load_once_the_crs_is_given(tmp_path):
    assert read_text(tmp_path, "lon,lat\n340912,5100000\n", crs=UTM).geometry.tolist() == [POINT]


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize(
    ("name", "message"),
    [("a.shp", r"\(a.prj is missing\)"), ("a.gpkg", "no coordinate system"), ("a.geojson", "look projected")],
)
def test_a_missing_crs_must_be_given(tmp_path, name, message):
    write_shapes(tmp_path, name, [POINT], crs=None)
    with pytest.raises(StudyError, match=message):
        read(tmp_path, name)
    assert read(tmp_path, name, crs=UTM).crs == UTM


def test_one_of_several_layers_must_be_chosen(tmp_path):
    for layer in ("plots", "roads"):
        write_shapes(tmp_path, "a.gpkg", [POINT], layer=layer, kind=[layer])
    with pytest.raises(StudyError, match="several layers: plots, roads"):
        read(tmp_path, "a.gpkg")
    assert read(tmp_path, "a.gpkg", layer="Roads")["kind"].tolist() == ["roads"]


@pytest.mark.parametrize("name", ["a.gpkg", "a.parquet", "a.xlsx", "a.shp", "a.geojson"])
def test_missing_and_damaged_files(tmp_path, name):
    with pytest.raises(StudyError, match="does not exist"):
        read(tmp_path, name)
    (tmp_path / name).write_bytes(b"cut short")
    with pytest.raises(StudyError, match=f"{name} cannot be read"):
        read(tmp_path, name)


def test_geojson_values_of_mixed_types_become_text(tmp_path):
    point = {"type": "Point", "coordinates": [15, 46]}
    features = [
        {"type": "Feature", "geometry": point, "properties": {"code": code}} for code in (9130, "91E0", "007", None)
    ]
    (tmp_path / "a.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert read(tmp_path, "a.json")["code"].tolist() == ["9130", "91E0", "007", ""]


@pytest.mark.parametrize(
    ("broken", "repaired"),
    [
        (
            "POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))",
            "MULTIPOLYGON (((0 0, 1 1, 0 2, 0 0)), ((2 0, 2 2, 1 1, 2 0)))",
        ),
        ("POLYGON ((0 0, 1 0, 5 0, 1 0, 1 1, 0 0))", "POLYGON ((0 0, 1 0, 1 1, 0 0))"),
        ("GEOMETRYCOLLECTION (POINT (9 9), LINESTRING (0 0, 1 1))", "LINESTRING (0 0, 1 1)"),
        ("MULTIPOINT Z ((1 2 3))", "POINT (1 2)"),
        ("POLYGON ((0 0, 1 1, 2 2, 0 0))", None),
        ("GEOMETRYCOLLECTION EMPTY", None),
    ],
)
def test_repair_keeps_the_dimension(broken, repaired):
    assert repair([shapely.from_wkt(broken)])[0] == shapely.normalize(shapely.from_wkt(repaired))
