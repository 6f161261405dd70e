import csv
import shutil
import subprocess
import sys

import geopandas as gpd
import pytest
import rasterio

from releve.warehouse import connect
from releve.warehouse.access import open_catalog
from releve.warehouse.tables import TABLES
from studies import BANDS, box, build, edit, frame, image, plots, rows, save_raster, save_shapes, small_study

NAMES = {"beech": "O'Brien's \"oak\", | beech'); drop view map; --", "heath": "=1+1", "water": "<b>вода</b> 水"}
ODD_BANDS = ("it's", 'a "b", c|d', "красный", "nir")
# It takes 30 labels.
MAY_BE_EMPTY = {"correlogram"}
STOCK_CLIENT = """
import duckdb
db = duckdb.connect("warehouse/catalog.duckdb", read_only=True, config={"autoload_known_extensions": False})
for (name,) in db.sql("select view_name from duckdb_views() where not internal").fetchall():
    print(name, len(db.sql(f"from {name} limit 5").fetchall()))
print("macro", len(db.sql("from accuracy_of('confusion')").fetchall()))
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """A study full of awkward names, built in one folder and opened in another."""
    labels = [own | {"class": NAMES[own["class"]]} for own in plots()] + [
        {"class": "=1+1", "geometry": box(row, 70)} for row in (-9, 30)
    ]
    root = small_study(tmp_path_factory.mktemp("first"), labels, years=(), main__decision__min_confidence=0.8)
    for year in (2020, 2021):
        save_raster(root / "imagery" / f"it's, é|水 {year}-06-15.tif", image(seed=year, noise=500), ODD_BANDS)
    build(root)
    return shutil.move(root, tmp_path_factory.mktemp("second") / "it's year=1 moved")


def test_every_view_has_rows_in_a_stock_duckdb(moved):
    listed = subprocess.run([sys.executable, "-c", STOCK_CLIENT], cwd=moved, capture_output=True, text=True, check=True)
    counts = dict(line.split() for line in listed.stdout.splitlines())
    assert {"pixels_drone", "features_main", "objects", "map", "transitions", "macro"} <= counts.keys()
    assert {name for name, count in counts.items() if count == "0"} <= MAY_BE_EMPTY


def test_every_table_opens_through_connect_from_another_folder(moved):
    backend = connect(moved)
    assert len(backend.list_tables()) > 20
    for name in set(backend.list_tables()) - MAY_BE_EMPTY:
        assert len(backend.table(name).limit(3).execute()) == backend.table(name).limit(3).to_pyarrow().num_rows > 0
    assert backend.table("objects").geometry.area().max().execute() == 900
    assert sorted(backend.table("pixels_drone").year.value_counts().execute()["year"]) == [2020, 2021]


def test_views_are_as_declared_and_described(moved):
    columns = frame(
        moved, "select table_name, column_name, comment from duckdb_columns() where database_name = 'warehouse'"
    )
    assert columns["comment"].notna().all()
    for name, own in columns.groupby("table_name"):
        if name in TABLES:
            assert own["column_name"].tolist() == [column.name for column in TABLES[name].columns]
            keys = ", ".join(f'"{key}"' for key in TABLES[name].keys)
            assert rows(moved, f"select count(*) = count(distinct ({keys})) from {name}") == [(True,)]


@pytest.mark.parametrize("table", ["objects", "samples", "zones"])
def test_geopandas_reads_the_shapes_with_their_crs(moved, table):
    shapes = [gpd.read_parquet(path) for path in (moved / "warehouse" / table).rglob("*.parquet")]
    assert {own.crs.to_epsg() for own in shapes} == {32633}
    assert any(own.intersects(box(0, 0, 60, 90)).any() for own in shapes)


def test_awkward_names_stay_text(moved):
    assert {name for (name,) in rows(moved, "select class from map where class is not null")} == set(NAMES.values())
    assert frame(moved, "from features_main").columns[-4:].sort_values().tolist() == [
        "a_b_c_d",
        "it_s",
        "nir",
        "красный",
    ]
    with (moved / "out" / "tables" / "class_areas.csv").open(encoding="utf-8") as file:
        assert {row["class"] for row in csv.DictReader(file)} == {NAMES["beech"], "'=1+1", NAMES["water"], ""}
    with rasterio.open(moved / "out" / "maps" / "main_drone_2020.tif") as file:
        assert file.tags(1)["class_1"] == NAMES["water"]
        assert any(name.endswith(".aux.xml") for name in file.files)


def test_a_stored_model_answers_in_sql_as_in_the_map(moved):
    agreement = connect(moved).sql(
        "select count(*) as n, bool_and(predict_main(p) = m.class) as same_class, "
        "max(abs(confidence_main(p) - m.confidence)) as gap "
        'from pixels_drone as p join map as m using (year, "row", col) where m.class is not null'
    )
    n, same_class, gap = agreement.execute().iloc[0]
    assert n > 5000 and same_class and gap < 0.0051


def test_an_open_reader_keeps_its_snapshot_and_blocks_no_run(tmp_path):
    root = small_study(tmp_path)
    build(root)
    with open_catalog(root) as reader:
        save_shapes(root / "labels.gpkg", plots()[:12])
        edit(root, main__features__bands=list(BANDS[2:]))
        build(root)
        classes = "select count(distinct class) from map"
        assert (reader.sql(classes).fetchall(), rows(root, classes)) == ([(3,)], [(2,)])
