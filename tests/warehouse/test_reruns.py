"""A rerun redoes exactly what changed."""

import json
import shutil

import pytest

from releve.warehouse.errors import StudyError
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import box, build, contents, edit, image, plots, rows, save_raster, save_shapes, small_study


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("built"), years=(2020, 2021), legend__beech__colour="#117733")
    build(root)
    return root


@pytest.fixture
def study(built, tmp_path):
    """A copy, so every test here also moves the folder."""
    return shutil.copytree(built, tmp_path / "moved")


def names(keys):
    return {key.removeprefix("main/").partition("/")[0] for key in keys}


def pixel_files(root):
    return {path: path.stat().st_mtime_ns for path in (root / "warehouse" / "pixels_drone").rglob("*.parquet")}


def test_threads_tiles_colours_and_a_touched_file_recompute_nothing(study):
    edit(study, compute__threads=1, compute__tile_size=32, legend__beech__colour="#010203")
    (study / "imagery" / "scene_2020-06-15.tif").touch()
    before = contents(study / "warehouse" / "map")
    assert build(study) == []
    assert contents(study / "warehouse" / "map") == before
    assert "beech,classified,#010203" in (study / "out" / "maps" / "legend.csv").read_text()


def test_correcting_a_label_reloads_no_pixels(study):
    labels, before = plots(), pixel_files(study)
    labels[0]["class"] = "heath"
    save_shapes(study / "labels.gpkg", labels)
    computed = build(study)
    assert {"objects", "models", "map", "accuracy"} <= names(computed)
    assert not {"scenes", "pixels"} & names(computed)
    assert "main/features/drone/2021" not in computed
    assert pixel_files(study) == before


def test_labels_saved_again_unchanged_stop_at_objects(study):
    save_shapes(study / "labels.gpkg", plots())
    assert build(study) == ["objects"]


def test_a_new_scene_decodes_only_itself_and_keeps_the_model(study):
    before = pixel_files(study)
    save_raster(study / "imagery" / "scene_2021-08-01.tif", image(seed=5))
    computed = build(study)
    after = pixel_files(study)
    assert len(after) == 3 and before.items() <= after.items()
    assert "main/map/drone/2021" in computed
    assert not {"main/models", "main/map/drone/2020"} & set(computed)


def test_a_new_scale_changes_the_view_and_no_pixel_file(study):
    before, [(stored,)] = pixel_files(study), rows(study, "select max(nir) from pixels_drone")
    edit(study, sensors__drone__scale=0.0002, sensors__drone__offset=-0.01)
    assert "models" in names(build(study))
    assert pixel_files(study) == before
    assert rows(study, "select max(nir) from pixels_drone") == [(pytest.approx(stored * 0.0002 - 0.01),)]


def test_new_zones_only_count_again(study):
    save_shapes(study / "zones.gpkg", [{"geometry": box(0, 0, 10, 10)}])
    edit(study, zones__corner__path="zones.gpkg")
    assert names(build(study)) == {"zones", "class_areas", "transitions", "area_change"}


def test_a_decision_rule_fits_no_final_model_again(study):
    edit(study, main__decision__min_confidence=0.95)
    computed = names(build(study))
    assert {"map", "predictions"} <= computed and not {"models", "features"} & computed


def test_a_second_experiment_leaves_the_first_alone_and_can_be_removed(study):
    edit(study, experiments__other={"sensors": "drone", "learners": {"forest": {"trees": 3}}})
    assert [key for key in build(study) if not key.startswith("other/")] == ["comparisons"]
    assert rows(study, "select count(distinct (sample_id, fold, role)) = count(*) / 2 from splits") == [(True,)]
    edit(study, experiments__other=None)
    assert build(study) == []
    assert rows(study, "select distinct experiment from map") == [("main",)]
    assert not list((study / "out" / "maps").glob("other*"))


def test_a_deleted_file_is_made_again(study):
    shutil.rmtree(study / "warehouse" / "pixels_drone" / "year=2021")
    (study / "warehouse" / "catalog.duckdb").unlink()
    assert build(study) == ["pixels/drone/2021"]
    assert rows(study, "select count(nir) from pixels_drone") == [(2 * 60 * 90,)]


def test_a_step_refuses_inputs_that_are_out_of_date(study):
    save_shapes(study / "labels.gpkg", plots()[1:])
    with pytest.raises(StudyError, match=r"main/map of drone 2021 needs .*objects.*Materialise those first"):
        Workflow(Study(study)).run("main/map/drone/2021")


def test_a_selection_brings_what_it_needs_in_order(tmp_path):
    workflow = Workflow(Study(small_study(tmp_path, years=(2020, 2021, 2022), main__train_years=2020)))
    batches = list(workflow.batches(workflow.select([2021], [])))
    order = [key for batch in batches for key in batch]
    assert [key for key in order if "/map/" in key] == ["main/map/drone/2021"]
    assert "main/accuracy" in order and "main/transitions" not in order
    assert all(order.index(need) < order.index(key) for key in order for need in workflow.needs[key])
    assert all(len({key.partition("/drone/")[2] for key in batch}) == 1 for batch in batches)
    with pytest.raises(StudyError, match=r"no imagery for the year 1999. It has 2020, 2021, 2022"):
        workflow.select([1999], [])


def test_a_newer_format_is_refused_untouched(study):
    path = study / "warehouse" / "manifest.json"
    path.write_text(json.dumps({"format": 2, "something": "new"}))
    before = contents(study / "warehouse")
    with pytest.raises(StudyError, match=r"format 2.*Upgrade"):
        build(study)
    assert contents(study / "warehouse") == before
