import json
import unicodedata

import geopandas as gpd
import pandas as pd
import pydantic
import pytest
import shapely

from label_files import UTM, load, steps_by_row, write_points, write_shapes
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.loading import STEPS
from releve.warehouse.limits import MAX_CLASSES, MAX_LABELS
from releve.warehouse.settings.labels import LabelSettings


def source_of(folder, header, *rows, name="labels.csv", **settings):
    return {"path": write_points(folder, header, *rows, name=name), "class_column": "class"} | settings


@pytest.mark.filterwarnings("ignore:Field day created as String")
@pytest.mark.parametrize(
    ("suffix", "crs"),
    [
        *((suffix, "EPSG:3035") for suffix in ("gpkg", "shp", "geojson", "parquet", "csv", "xlsx")),
        ("gpkg", UTM),
        ("geojson", "EPSG:4326"),
        ("kml", "EPSG:4326"),
    ],
)
def test_every_format_and_crs_gives_the_same_objects(tmp_path, suffix, crs):
    boxes = [shapely.box(500_000 + x, 5_100_000, 500_050 + x, 5_100_070) for x in (0, 100, 200)]
    columns = {
        "habitat": ["91E0", "Hêtre, l'été", "9130"],
        "plot": [1, None, 2],
        "day": pd.to_datetime(["2021-02-01", "2021-06-30", None]),
        "cover": [0.5, 80, None],
    }
    geometry = gpd.GeoSeries(boxes, crs=UTM).to_crs(crs)
    source = {"path": f"a.{suffix}", "class_column": "HABITAT", "group_column": "plot", "date_column": "day"}
    if suffix in ("csv", "xlsx"):
        table = pd.DataFrame(columns).assign(shape=geometry.to_wkt())
        (table.to_csv if suffix == "csv" else table.to_excel)(tmp_path / source["path"], index=False)
        source["crs"] = crs
    else:
        write_shapes(tmp_path, source["path"], geometry, crs, **columns)
    objects = load(tmp_path, source).objects
    assert objects["class"].tolist() == columns["habitat"]
    assert objects["group"].tolist() == ["1", None, "2"]
    assert objects["date_from"].tolist() == objects["date_to"].tolist() == columns["day"].tolist()
    assert [float(json.loads(text).get("cover", 0)) for text in objects["attributes"]] == [0.5, 80, 0]
    assert objects.crs == UTM
    assert shapely.hausdorff_distance(objects.geometry.array, boxes).max() < 0.005


def test_spellings_are_one_class_across_files(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Hêtre")
    first = source_of(tmp_path, "class", "BEECH", "3", "3.0", "91E0", "91", "007", "7", "NA", decomposed)
    second = source_of(tmp_path, "class", "None", "Beech", "Beech ", "beech.", "hêtre", "Hêtre", name="b.csv")
    assert load(tmp_path, first, second).objects["class"].tolist() == [
        *("Beech", "3", "3", "91E0", "91", "007", "7", "NA", "Hêtre"),
        *("None", "Beech", "Beech", "Beech", "Hêtre", "Hêtre"),
    ]


def test_the_legend_merges_and_renames(tmp_path):
    source = source_of(tmp_path, "class", "91e0", "91F0", "2.0", "FOREST", "heath")
    labels = load(tmp_path, source, legend={"Alluvial": ["91E0", "91F0"], "Forest": 2})
    assert labels.objects["class"].tolist() == ["Alluvial", "Alluvial", "Forest", "Forest", "heath"]
    with pytest.raises(StudyError, match='"oak" means both "Oak" and "Forest"'):
        load(tmp_path, source, legend={"Oak": [], "Forest": "oak"})


def test_every_row_is_an_object_or_has_a_reason(tmp_path):
    (tmp_path / "a.csv").write_text(
        "lon,lat,class,error,date\n15,46,oak,1,2021-05-01\n15,46,oak,9,unknown\n15,46,oak,1,2019-05-01\n"
        ",46,oak,1,2021-05-01\n15,46,,1,2021-05-01\n15,46,Unknown,1,2021-05-01\n15,46,OAK,2,2021-05-01\n"
        "15,46,oak,1,2021-12-31 18:00\n"
    )
    source = {"path": "a.csv", "class_column": "class", "date_column": "date", "ignore": "unknown"}
    source |= {"where": "error < 5", "dates": ["2021-01-01", "2021-12-31"]}
    labels = load(tmp_path, source_of(tmp_path, "class", "ash"), source)
    assert labels.objects[["object_id", "source", "source_index", "source_row"]].to_numpy().tolist() == [
        [1, "labels.csv", 0, 2],
        [2, "a.csv", 1, 2],
        [9, "a.csv", 1, 9],
    ]
    steps = ["filter", "dates", "no_geometry", "no_class", "no_class", "duplicate"]
    assert labels.dropped["step"].tolist() == steps == sorted(steps, key=STEPS.index)
    assert labels.dropped["object_id"].tolist() == [3, 4, 5, 6, 7, 8]
    assert labels.dropped["reason"].iloc[-1] == "It repeats object 2."
    assert json.loads(labels.objects["attributes"][1]) == {"error": "1"}


def test_a_filter_may_leave_nothing(tmp_path):
    labels = load(tmp_path, source_of(tmp_path, "class", "oak", where="class = 'ash'"))
    assert labels.objects.empty and steps_by_row(labels) == {2: "filter"}


def test_a_test_label_does_not_train_through_its_twin_but_other_years_stay(tmp_path):
    source = source_of(tmp_path, "class", "oak", year=2020)
    labels = load(tmp_path, source, source | {"test_only": True}, source | {"year": 2021})
    assert labels.objects[["object_id", "is_test_only"]].to_numpy().tolist() == [[2, True], [3, False]]
    assert labels.objects["year"].isna().all()


def test_periods_and_years(tmp_path):
    rows = ["a,01/09/2011,01/09/2012,", "a,01/09/2012,31/08/2013,", "a,,,2013.0", "a,,,2011", "a,,,"]
    columns = {"date_column": "from", "end_date_column": "to", "year_column": "year"}
    source = source_of(tmp_path, "class,from,to,year", *rows, **columns, dates=["2012-09-01", "2013-08-31"])
    objects = load(tmp_path, source).objects
    assert objects["date_from"].tolist() == [pd.Timestamp("2012-09-01"), pd.NaT]
    assert objects["date_to"].tolist() == [pd.Timestamp("2013-08-31"), pd.NaT]
    assert objects["year"].tolist() == [pd.NA, 2013]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"class_column": "clas"}, r'no column "clas"\. Did you mean "class"\? Its columns are lon, lat'),
        ({"group_column": "plot"}, 'no column "plot"'),
        ({"class_column": None}, "(?s)Which column.*class: oak"),
        ({"date_column": "year"}, "Name it as year_column"),
        ({"year_column": "to"}, "line 2.*is not a year"),
        ({"date_column": "to", "end_date_column": "from"}, "before the start"),
    ],
)
def test_wrong_columns(tmp_path, settings, message):
    source = source_of(tmp_path, "class,year,from,to", "oak,2021,2021-01-01,2021-06-01", **settings)
    with pytest.raises(StudyError, match=message):
        load(tmp_path, source)


def test_limits(tmp_path):
    with pytest.raises(StudyError, match=f"more than {MAX_CLASSES} classes"):
        load(tmp_path, source_of(tmp_path, "class", *range(MAX_CLASSES + 1)))
    (tmp_path / "big.csv").write_text("lon,lat\n" + "1,2\n" * (MAX_LABELS + 1))
    with pytest.raises(StudyError, match="5,000,001 rows"):
        load(tmp_path, {"path": "big.csv", "class_name": "tree"})


SURVEY = (
    "class,GPS error,code,day,checked,note",
    "Beech,10,91E0,30/06/2021,TRUE,n.d.",
    'oak,"2,5",91,01/07/2021,FALSE,3',
    "d'or; --,NA,007,02/01/2022,,4",
)


@pytest.mark.parametrize(
    ("condition", "lines"),
    [
        ('"gps error" < 5', [3]),
        ("gps_error is null", [4]),
        ("code = '91'", [3]),
        ("class in ('BEECH', 'Oak')", [2, 3]),
        ("class = 'd''or; --' -- a comment", [4]),
        ("class like 'Be%'", [2]),
        ("day >= '2021-07-01'", [3, 4]),
        ("year(day) = 2021 and not checked", [3]),
        ("lon > 15.0005", [3, 4]),
    ],
)
def test_conditions(tmp_path, condition, lines):
    kept = load(tmp_path, source_of(tmp_path, *SURVEY, where=condition)).objects
    assert kept["source_row"].tolist() == lines
    objects = load(tmp_path, source_of(tmp_path, *SURVEY, test_where=condition)).objects
    assert objects.loc[objects["is_test_only"], "source_row"].tolist() == lines


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("gps_eror < 5", 'Did you mean "GPS error"'),
        ('class = "oak"', "single quotes"),
        ("note < 5", 'line 2: "n.d." in column "note" is not a number'),
        ("lon", "not true or false"),
        ("true; select 1", "Write one condition"),
        ("true) or (false", "Write one condition"),
        ("lon > 0 limit 1", "Write one condition"),
        ("count(*) > 1", "cannot be applied"),
        ("exists (from read_csv('{folder}/labels.csv'))", "it calls a table function"),
    ],
)
def test_wrong_conditions(tmp_path, condition, message):
    with pytest.raises(StudyError, match=message):
        load(tmp_path, source_of(tmp_path, *SURVEY, where=condition.format(folder=tmp_path)))


def test_a_class_from_a_second_table(tmp_path):
    (tmp_path / "stems.csv").write_text(
        "Tree;class;plot;height\n1.0;;P1;9\n1;oak;P1;9\n1;OAK;P1;9\n2;oak;P1;9\n2;ash;P1;9\n"
        "4;91E0;p1;9\n4;91F0;p1;9\n5;oak;P2;1\n;oak;P2;9\n"
    )
    join = {"path": "stems.csv", "on": "id", "table_on": "tree"}
    source = source_of(tmp_path, "id", 1, 2, 3, 4, 5, "", join=join, group_column="plot")
    labels = load(tmp_path, source | {"where": "coalesce(height, 9) > 2"}, legend={"wet": ["91E0", "91F0"]})
    assert labels.objects[["class", "group"]].to_numpy().tolist() == [["oak", "P1"], ["wet", "P1"]]
    assert steps_by_row(labels) == {3: "class_conflict", 4: "no_class", 6: "filter", 7: "no_class"}
    assert labels.dropped["reason"][0] == 'Its id "2" has several classes in stems.csv: oak, ash.'
    with pytest.raises(StudyError, match=r'No "id" of labels.csv \(1, 2, 3'):
        load(tmp_path, source | {"join": join | {"table_on": "plot"}})


def test_settings_name_every_file():
    sites = {"habitats": "h.csv", "region": {"path": "r.gpkg"}}
    settings = LabelSettings(path="a.b.SHP", join={"path": "j.xlsx", "on": "id"}, sites=sites)
    parts = [f"a.b.{part}" for part in ("SHP", "SHX", "DBF", "PRJ", "CPG")]
    assert settings.files() == [*parts, "j.xlsx", "h.csv", "r.gpkg"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"class_column": "a", "class_name": "b"}, "both give the class"),
        ({"dates": ["2020-01-01", "2021-01-01"]}, "needs date_column"),
        ({"dates": ["2021-01-01", "2020-01-01"], "year_column": "y"}, "backwards"),
        ({"x_column": "x"}, "both x_column and y_column"),
        ({"encoding": "western"}, "not a text encoding"),
    ],
)
def test_contradictory_settings(settings, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        LabelSettings(path="a.csv", **settings)


def test_neon_species_join_gives_the_published_tree_counts(shared):
    join = {"path": "Field/train_data.csv", "on": "indvdID"}
    source = {
        "path": "ITC/train_OSBS.shp",
        "class_column": "taxonID",
        "group_column": "indvdID",
        "join": join,
    }
    trees = load(shared / "data/neon_osbs_crowns", source, crs="EPSG:32617").objects.groupby("class")["group"]
    assert trees.nunique().nlargest(4).to_dict() == {"PIPA2": 295, "QULA2": 71, "QUGE2": 18, "PIEL": 6}
