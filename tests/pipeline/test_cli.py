import csv
import io
import json
import shutil
import signal
import subprocess
import sys

import dagster as dg
import geopandas as gpd
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.transform import rowcol

from releve.warehouse.demo.valley import TRUE_CLASSES
from releve.warehouse.steps.models import Models
from studies import TRANSFORM, contents, edit, frame, image, plots, releve, rows, save_raster, save_shapes, small_study


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo") / "valley"
    done = releve("demo", root, "--size", 200)
    assert done.returncode == 0, done.stderr
    return root, done


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("built"))
    assert releve("run", root).returncode == 0
    return root


def test_the_demo_recovers_its_known_change(demo):
    root, done = demo
    assert "Accuracy on places held out from training" in done.stdout and "fine 2019: " in done.stderr
    assert rows(
        root, "select bool_and(overall_accuracy between 0.75 and 0.99), count(*) from accuracy where is_final"
    ) == [(True, 2)]
    truth = pd.read_csv(root / "simulated" / "truth" / "areas.csv").pivot(
        index="class", columns="year", values="area_m2"
    )
    mapped = dict(
        rows(
            root,
            "select class, change_m2 from area_change where experiment = 'main' and zone = 'all' and year_to "
            "- year_from = 4",
        )
    )
    for name, change in (truth[2023] - truth[2019]).drop("quarry").items():
        assert mapped[name] == pytest.approx(change, rel=0.25, abs=0.012 * truth[2019].sum()), name
    assert len(list((root / "out" / "maps").glob("*.tif"))) == 6


def test_the_unsurveyed_quarry_is_outside_the_area_of_applicability(demo):
    root, done = demo
    with rasterio.open(root / "simulated" / "truth" / "classes_2021.tif") as truth:
        cells = frame(root, "from map where experiment = 'main' and year = 2021 and status = 'classified'")
        is_quarry = truth.read(1)[rowcol(truth.transform, cells["x"], cells["y"])] == TRUE_CLASSES.index("quarry") + 1
    is_outside = cells["dissimilarity"] > 1
    assert is_quarry.sum() > 100
    assert is_outside[is_quarry].mean() > 0.8 and is_outside[~is_quarry].mean() < 0.2
    assert "Chosen among" in done.stdout and "Unlike any training sample" in done.stdout and "optimistic" in done.stdout


def test_runs_and_checks_are_recorded_for_the_ui_without_telemetry(demo):
    with dg.DagsterInstance.from_config(str(demo[0] / ".releve" / "dagster")) as instance:
        assert not instance.telemetry_enabled
        assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS}
        assert instance.get_materialized_partitions(dg.AssetKey(["main", "map"])) == {
            "fine|2019",
            "fine|2021",
            "fine|2023",
        }
        metadata = instance.get_latest_materialization_event(
            dg.AssetKey(["main", "accuracy"])
        ).asset_materialization.metadata
        assert {"dagster/row_count", "overall_accuracy", "preview"} <= metadata.keys()
        check = dg.AssetCheckKey(dg.AssetKey(["main", "splits"]), "no_group_on_both_sides")
        assert instance.get_latest_asset_check_evaluation_record(check).evaluation.passed


def test_a_second_run_recomputes_nothing(demo, command):
    before = contents(demo[0] / "warehouse")
    code, out, errors = command("demo", demo[0], "--size", 200)
    assert code == 0 and "nothing was recomputed" in errors and "Mapped area" in out
    assert contents(demo[0] / "warehouse") == before


def test_the_demo_overwrites_nothing(built, command):
    code, _, errors = command("demo", built)
    assert code == 2 and "is not empty" in errors


def without_crs(root):
    gpd.read_file(root / "labels.gpkg").to_file(root / "plots.shp")
    (root / "plots.prj").unlink()
    edit(root, labels__path="plots.shp")


def elsewhere(root):
    save_shapes(
        root / "labels.gpkg",
        [own | {"geometry": shapely.affinity.translate(own["geometry"], 50_000)} for own in plots()],
    )


def with_another_type_and_unit(root):
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image().astype("float32") * 257)


def with_another_unit(root):
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image() // 100 + 1)


def with_a_layer_elsewhere(root):
    save_raster(root / "soil.tif", image()[0], transform=TRANSFORM @ Affine.translation(9000, 0))
    edit(root, layers__soil={"path": "soil.tif", "kind": "continuous"})


def with_degrees_for_metres(root):
    edit(root, sensors__drone__grid={"crs": "EPSG:4326", "resolution": 10, "origin": [0, 90]})


def truncated(root):
    path = next((root / "imagery").iterdir())
    path.write_bytes(path.read_bytes()[:20_000])


@pytest.mark.parametrize(
    ("spoil", "phrases"),
    [
        (without_crs, ["plots.shp has no coordinate system", "crs = "]),
        (elsewhere, ["labels.gpkg miss the imagery", "labels:  x 550,030 to 550,810", "imagery: x 500,000 to 500,900"]),
        (lambda root: edit(root, labels__class_column="species"), ["labels.gpkg", '"species"', "class"]),
        (lambda root: save_shapes(root / "labels.gpkg", plots()[:6]), ["labels.gpkg", 'single class, "beech"']),
        (truncated, ["scene_2020-06-15.tif", "download it again"]),
        (lambda root: edit(root, labels__year=2015), ["trains on 2020", "hold for 2015"]),
        (lambda root: edit(root, main__map_years=2019), ["map_years", "2019", "imagery is from 2020"]),
        (lambda root: edit(root, main__learners={"forrest": {}}), ['Did you mean "forest"']),
        (lambda root: edit(root, main__learners={"forest": {"trees": 0}}), ["trees of forest", "from 1 to"]),
        (lambda root: edit(root, validation__folds="five"), ["validation.folds is 'five'"]),
        (lambda root: edit(root, experiments={"../up": {"sensors": "drone"}}), ['"../up" cannot be a name']),
        (lambda root: edit(root, area={"path": "nowhere.gpkg"}), ["nowhere.gpkg does not exist"]),
        (with_another_type_and_unit, ["scene_2021-06-15.tif", "their units differ", "gdal_edit -scale"]),
        (with_another_unit, ["drone 2020 and drone 2021, which are in different units"]),
        (with_a_layer_elsewhere, ["soil.tif) misses the imagery", "x 590,000 to 590,900"]),
        (lambda root: edit(root, main__masks={"town": "nir = 'urban'"}), ["town = nir = 'urban'", "are numbers"]),
        (lambda root: edit(root, main__decision__accept_votes=5), ["accept_votes is 5", "has 1 model"]),
        (with_degrees_for_metres, ["resolution", "units of its crs"]),
        (lambda root: (root / "study.toml").write_text("[sensors"), ["study.toml is not valid TOML"]),
    ],
)
def test_a_mistake_is_explained_and_leaves_the_warehouse_as_it_was(built, tmp_path, command, spoil, phrases):
    root = shutil.copytree(built, tmp_path / "study")
    spoil(root)
    before = contents(root / "warehouse")
    for name in ("check", "run"):
        code, _, errors = command(name, root)
        assert code == 2
        assert [phrase for phrase in phrases if phrase not in errors] == [], errors
    assert contents(root / "warehouse") == before


def test_check_lists_several_problems_at_once(built, tmp_path, command):
    root = shutil.copytree(built, tmp_path / "study")
    edit(root, labels__class_column="species", main__features__indices="NDVY")
    _, out, errors = command("check", root)
    assert "Sensor drone: 1 scene in 2020" in out and "species" in errors and "NDVY" in errors


def test_init_writes_a_study_that_runs_and_never_overwrites_one(tmp_path, command, monkeypatch):
    small_study(tmp_path, years=(2019, 2020))
    monkeypatch.chdir(tmp_path)
    arguments = ["init", "new", "--imagery", *sorted((tmp_path / "imagery").iterdir()), "--labels", "labels.gpkg"]
    code, out, errors = command(*arguments)
    assert code == 0 and "classes: beech (6), heath (6), water (6)" in out
    assert "Labels without a date in labels.gpkg are taken to hold in 2020" in errors
    assert command("run", "new", "--year", 2019)[0] == 0
    assert rows(tmp_path / "new", "select distinct year from map") == [(2019,)]
    code, _, errors = command(*arguments)
    assert code == 2 and "already exists" in errors


def test_init_takes_several_label_files_and_a_second_table_and_maps_no_partial_year(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for date in ("2019-08-20", "2019-09-10", "2020-04-15", "2020-05-20", "2020-08-15", "2020-09-20"):
        save_raster(tmp_path / "imagery" / f"{date}.tif", image())
    for name, part in (("north_2020.gpkg", range(0, 18, 2)), ("south_2020.gpkg", range(1, 18, 2))):
        save_shapes(tmp_path / name, [{"tree": n, "geometry": plots()[n]["geometry"]} for n in part])
    pd.DataFrame({"Tree": range(18), "taxon": [own["class"] for own in plots()]}).to_csv("stems.csv", index=False)
    labels = ["--labels", "north_2020.gpkg", "south_2020.gpkg", "--label-table", "stems.csv"]
    code, out, errors = command("init", "new", "--imagery", "imagery", *labels)
    assert code == 0 and "beech (6), heath (6), water (6)" in out and "maps 2020:" in out
    assert "only part of the season in 2019" in errors


def test_a_run_of_one_year_never_shows_maps_of_two_models(tmp_path, command):
    root = small_study(tmp_path, years=(2020, 2021))
    assert command("run", root)[0] == 0
    edit(root, legend__land__codes=["beech", "heath"])
    assert "out of date" in command("export", root)[2]
    code, _, errors = command("run", root, "--year", 2020)
    assert code == 0 and "came from an older model or map are left out" in errors
    assert rows(root, "select distinct year, class from class_areas order by all") == [(2020, "land"), (2020, "water")]
    assert rows(root, "select count(*) from area_change") == [(0,)]
    assert [path.name for path in (root / "out" / "maps").glob("*.tif")] == ["main_drone_2020.tif"]


def test_an_interrupted_run_ends_quietly_and_the_next_one_finishes(tmp_path, command, monkeypatch):
    root = small_study(tmp_path)
    with monkeypatch.context() as patched:
        patched.setattr(Models, "compute", lambda *_: signal.raise_signal(signal.SIGINT))
        code, _, errors = command("run", root)
    assert code == 130 and "Traceback" not in errors
    assert command("run", root)[0] == 0 and rows(root, "select count(class) from map") == [(5400,)]


def test_sql_in_each_format(built, command):
    asked = (
        "select class, count(*) as n from features_main as f where predict_main(f) = class group by all order by all"
    )
    expected = [{"class": name, "n": 54} for name in ("beech", "heath", "water")]
    assert json.loads(command("sql", built, asked, "--format", "json")[1]) == expected
    assert json.loads(command("sql", built, "select 1 as n, 2 as n", "--format", "json")[1]) == [{"n": 1, "n_1": 2}]
    as_csv = command(
        "sql", built, "select geometry, st_area(geometry) as area from objects limit 1", "--format", "csv"
    )[1]
    [row] = csv.DictReader(io.StringIO(as_csv))
    assert row["geometry"].startswith("POLYGON") and float(row["area"]) == 900
    assert "class_areas" in releve("sql", built).stdout
    code, _, errors = command("sql", built, "from mapp")
    assert code == 2 and "mapp does not exist" in errors


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "{root}", "from accuracy"], ["run", "{root}"]])
def test_quick_commands_load_no_heavy_library(built, arguments):
    command = [sys.executable, "-X", "importtime", "-c", "from releve.pipeline.cli import main; main()"]
    done = subprocess.run(
        [*command, *(own.format(root=built) for own in arguments)], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"sklearn", "numba", "dagster", "pandas", "ibis"}
