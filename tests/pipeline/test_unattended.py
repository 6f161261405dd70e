"""The schedule, the sensor, and the commands of an operator. benchmarks/daemon.py runs them under the real daemon."""

import json
import os
import shutil
import time

import dagster as dg
import pytest

from faults import two_years, update
from releve.pipeline.definitions import study_definitions
from releve.pipeline.history import BY_HAND, close_killed_runs
from releve.pipeline.home import HOME_VARIABLE, dagster_home
from releve.warehouse.errors import StudyError
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.running.settling import StillChangingError
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.pixels import Pixels
from releve.warehouse.study import Study
from studies import contents, edit, image, plots, rows, save_raster, save_shapes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = two_years(tmp_path_factory.mktemp("built"), compute__schedule="0 3 * * mon", compute__settle_seconds=0)
    update(root)
    return root


@pytest.fixture
def study(built, tmp_path):
    return shutil.copytree(built, tmp_path / "study")


@pytest.fixture
def no_export(monkeypatch):
    """The report takes longer than all else here."""
    monkeypatch.setattr("releve.warehouse.running.exporting.export", lambda *_: [])


def test_a_tick_and_a_new_scene_each_rebuild_just_their_partitions_without_a_reload(study, no_export):
    definitions, instance = study_definitions(study), dg.DagsterInstance.from_config(str(dagster_home(study)))
    [schedule], [sensor], [job] = definitions.schedules, definitions.sensors, definitions.jobs
    looking = dg.build_sensor_context(instance)

    def mapped():
        events = job.execute_in_process(instance=instance).get_asset_materialization_events()
        return {event.partition for event in events if event.asset_key.path[-1] in ("pixels", "map")}

    assert isinstance(sensor(looking), dg.SkipReason)
    assert isinstance(schedule(dg.build_schedule_context(instance)), dg.SkipReason)
    save_raster(study / "imagery" / "scene_2021-08-01.tif", image(seed=5))
    assert isinstance(schedule(dg.build_schedule_context(instance)), dg.RunRequest)
    assert mapped() == {"drone|2021"}
    save_raster(study / "imagery" / "scene_2022-08-01.tif", image(seed=6))
    assert isinstance(sensor(looking), dg.RunRequest)
    assert mapped() == {"drone|2022"}
    assert isinstance(sensor(looking), dg.SkipReason)


def test_the_sensor_asks_once_for_each_change_also_where_the_study_is_broken(study):
    [sensor], looking = study_definitions(study).sensors, dg.build_sensor_context(dg.DagsterInstance.ephemeral())
    for change in (lambda: save_shapes(study / "labels.gpkg", plots()[1:]), lambda: edit(study, main__map_years=1999)):
        change()
        assert [type(sensor(looking)) for _ in range(2)] == [dg.RunRequest, dg.SkipReason]


@pytest.mark.parametrize("name", ["imagery/scene_2021-08-01.tif", "labels.gpkg"])
def test_a_file_that_is_being_written_is_waited_for(study, monkeypatch, name):
    edit(study, compute__settle_seconds=60)
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    assert not open_workflow(study, must_be_settled=True).stale()
    (study / name).write_bytes(b"half")
    os.utime(study / name, (later - 59, later - 59))
    with pytest.raises(StillChangingError, match=name):
        open_workflow(study, must_be_settled=True)


def test_a_map_that_looks_at_its_neighbours_depends_on_their_years(tmp_path):
    root = two_years(tmp_path, main__cleaning__steady_years=True)
    for year in (2022, 2023):
        save_raster(root / "imagery" / f"scene_{year}-06-15.tif", image())
    specs = {spec.key.to_user_string(): spec for spec in study_definitions(root).resolve_all_asset_specs()}
    [mapping] = [dep.partition_mapping for dep in specs["main/map"].deps if dep.asset_key.path == ["pixels"]]
    partitions = specs["main/map"].partitions_def
    upstream = mapping.get_upstream_mapped_partitions_result_for_partitions(
        partitions.subset_with_partition_keys(["drone|2021"]), partitions, partitions
    )
    assert set(upstream.partitions_subset.get_partition_keys()) == {"drone|2020", "drone|2021", "drone|2022"}


def test_an_asset_computes_the_other_years_of_itself_that_it_needs(tmp_path, monkeypatch):
    root, needs = two_years(tmp_path), Pixels.needs

    def with_the_first_year(step):
        first = [step.sibling(Pixels, Partition("drone", 2020))] if step.partition.year > 2020 else []
        return [*needs(step), *first]

    monkeypatch.setattr(Pixels, "needs", with_the_first_year)
    definitions = study_definitions(root)
    dg.Definitions.validate_loadable(definitions)
    options = {"partition_key": "drone|2021", "resources": definitions.resources}
    assert dg.materialize(definitions.assets, selection=["scenes", "pixels"], **options).success
    assert rows(root, "select distinct year from pixels_drone order by year") == [(2020,), (2021,)]


def test_a_backfill_reports_its_bad_partition_and_status_remembers_it(study, command, no_export):
    edit(study, sensors__radar={"files": "radar"})
    save_raster(study / "radar" / "2020-01-01.tif", image()[:1], ["vv"])
    (study / "imagery" / "scene_2021-08-01.tif").write_bytes(b"II*\0")
    code, _, errors = command("backfill", study, "--years", "2000-2030", "--sensors", "drone,radar", "--jobs", 1)
    assert code == 2 and "scenes of drone 2021 failed: imagery/scene_2021-08-01.tif cannot be read" in errors
    assert "Traceback" not in errors and rows(study, "select count(*) from pixels_radar") == [(5400,)]
    assert "main/area_change (stale)" in (study / "out" / "OUT_OF_DATE.txt").read_text()
    code, out, _ = command("status", study, "--format", "json", "--check")
    assert code == 1
    assert {(row["sensor"], row["year"]): row["state"] for row in json.loads(out)} == {
        **{("drone", 2020): "current", ("drone", 2021): "failed", (None, None): "stale"},
        **{("radar", 2020): "current", ("radar", 2021): "empty"},
    }
    assert ["2021", "failed", "empty"] in [line.split() for line in command("status", study)[1].splitlines()]
    (study / "imagery" / "scene_2021-08-01.tif").unlink()
    assert command("run", study)[0] == command("status", study, "--check")[0] == 0
    assert not (study / "out" / "OUT_OF_DATE.txt").exists()


@pytest.mark.parametrize("name", ["run", "backfill", "status", "clean", "export", "check", "sql", "ui"])
def test_every_command_leaves_a_newer_warehouse_untouched(study, command, name):
    (study / "warehouse" / "manifest.json").write_text('{"format": 2}')
    before = contents(study)
    code, _, errors = command(name, study)
    assert code == 2 and "format 2" in errors and contents(study) == before


def test_killed_runs_give_up_their_places_in_the_queue():
    instance, job = dg.DagsterInstance.ephemeral(), dg.GraphDefinition("update").to_job()
    runs = [instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED, tags=tags) for tags in (BY_HAND, {})]
    close_killed_runs(instance, by_hand=False)
    assert [instance.get_run_by_id(run.run_id).status.name for run in runs] == ["STARTED", "FAILURE"]


def test_dagster_settings_that_come_with_a_study_are_set_aside(tmp_path, monkeypatch):
    theirs = "run_launcher: {module: their_module, class: TheirLauncher}"
    (dagster_home(tmp_path) / "dagster.yaml").write_text(theirs)
    home = dagster_home(tmp_path)
    assert "their_module" not in (home / "dagster.yaml").read_text()
    assert (home / "dagster.ignored.yaml").read_text() == theirs
    monkeypatch.setenv(HOME_VARIABLE, str(home))
    assert dagster_home(tmp_path / "another") == home


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"compute__schedule": "weekly"}, "is no cron line"),
        ({"compute__schedule": "0 25 * * *"}, "is no hour"),
        ({"compute__timezone": "Europe/Dublyn"}, 'Did you mean "Europe/Dublin"'),
        ({"compute__cluster": "scheduler"}, "is no cluster"),
    ],
)
def test_a_wrong_setting_is_explained(study, change, message):
    edit(study, **change)
    with pytest.raises(StudyError, match=message):
        Study(study)
