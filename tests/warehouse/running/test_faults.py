"""Killed runs, full disks and runs at once. benchmarks/soak.py tries every step, with real signals."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from faults import change, computed, maps, results, tables, update
from releve.warehouse.running.execution import execute
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.steps.map import Map
from studies import edit


@pytest.fixture(scope="module")
def clean(built, tmp_path_factory):
    """A clean run after a change, and the folder as a kill before each step of its publishing would have left it."""
    root = shutil.copytree(built, tmp_path_factory.mktemp("clean") / "study")
    change(root)
    left, fsync = [], os.fsync

    def copying(descriptor):
        left.append(shutil.copytree(root, root.parent / str(len(left))))
        fsync(descriptor)

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(os, "fsync", copying)
        update(root)
    return root, left


def test_whenever_a_run_is_killed_readers_have_whole_maps_of_one_model(built, clean):
    root, left = clean
    old, new = maps(built), maps(root)
    assert len(left) > 40 and not old & new
    assert {frozenset(maps(folder)) for folder in left[::4] + left[-3:]} == {frozenset(old), frozenset(new)}


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_the_run_after_a_kill_equals_a_clean_one(clean, share):
    root, left = clean
    folder = left[int(share * len(left))]
    assert not update(folder).failed and results(folder) == results(root)


@pytest.mark.parametrize("room", [1, 25])
def test_the_run_after_a_full_disk_equals_a_clean_one(clean, study, monkeypatch, room):
    change(study)
    writes = iter(range(room))

    def filling(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched, pytest.raises(OSError, match="No space left"):
        patched.setattr(os, "fsync", filling)
        update(study)
    assert tables(study)["map"][0] == 10_800
    assert not update(study).failed and results(study) == results(clean[0])


class Killed(BaseException):
    pass


def count_tiles(monkeypatch, killed_after=None):
    tiles, work_of = [], Map._work

    def counting(step, *arguments):
        work = work_of(step, *arguments)

        def rows_of(tile):
            if len(tiles) == killed_after:
                raise Killed
            tiles.append(tile)
            return work.rows_of(tile)

        return work._replace(rows_of=rows_of)

    monkeypatch.setattr(Map, "_work", counting)
    return tiles


@pytest.mark.parametrize(("trees", "tiles_left"), [(10, 5), (11, 8)])
def test_a_map_resumes_at_its_tile_unless_the_model_has_changed(clean, study, monkeypatch, trees, tiles_left):
    change(study)
    edit(study, main__learners__forest__trees=trees)
    with monkeypatch.context() as patched, pytest.raises(Killed):
        count_tiles(patched, killed_after=3)
        update(study)
    edit(study, main__learners__forest__trees=10)
    tiles = count_tiles(monkeypatch)
    update(study)
    assert len(tiles) == tiles_left and results(study) == results(clean[0])
    assert not list((study / ".releve" / "tiles").rglob("*.arrow"))


def test_of_two_runs_at_once_one_waits_and_finds_the_work_done(clean, study):
    change(study)
    with ThreadPoolExecutor(2) as pool:
        done = list(pool.map(update, [study] * 2))
    assert sorted(bool(computed(own)) for own in done) == [False, True] and results(study) == results(clean[0])


def test_two_processes_publish_side_by_side(built, study):
    shutil.rmtree(study / "warehouse" / "pixels_drone")
    workflow = open_workflow(study)
    outcomes = list(execute(workflow, [step.key for step in workflow.stale()], jobs=2))
    assert {own.key for own in outcomes if own.result != "unchanged"} == {"pixels/drone/2020", "pixels/drone/2021"}
    workflow.publish()
    assert tables(study) == tables(built)
