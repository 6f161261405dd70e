"""Cleaning up, recovering, provenance, and warehouses of other versions."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import sklearn

from faults import computed, tables, update
from releve.warehouse.access import open_catalog
from releve.warehouse.errors import StudyError
from releve.warehouse.storage.cleanup import clean_up
from releve.warehouse.storage.locks import COMPUTING, file_lock
from releve.warehouse.storage.manifest import Manifest
from studies import contents, edit, image, rows, save_raster

READER = """
import duckdb
db = duckdb.connect("warehouse/catalog.duckdb", read_only=True)
print(flush=True)
input()
print(db.sql("select count(nir) from pixels_drone").fetchone()[0])
"""


def replace_a_scene(root):
    [old] = (root / "warehouse" / "pixels_drone" / "year=2021").rglob("*.parquet")
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image(seed=5))
    edit(root, compute__grace_hours=2)
    update(root)
    return old


def test_superseded_files_outlive_the_grace_period_an_open_reader_and_a_running_step(study, monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", READER], cwd=study, text=True, **pipes) as reader:
        reader.stdout.readline()
        old = replace_a_scene(study)
        assert old.exists() and not clean_up(Manifest(study), 2).removed
        later = time.time() + 2.1 * 3600
        monkeypatch.setattr(time, "time", lambda: later)
        assert old.relative_to(study).as_posix() in clean_up(Manifest(study), 2).being_read
        assert reader.communicate("\n")[0].strip() == "10800"
    with file_lock(study / COMPUTING / "step.lock"):
        assert clean_up(Manifest(study), 2).is_put_off and old.exists()
    before = tables(study)
    assert clean_up(Manifest(study), 2, dry_run=True).removed and old.exists()
    assert clean_up(Manifest(study), 2).removed and not old.parent.exists()
    assert tables(study) == before


def test_only_releves_own_leftovers_are_removed(study):
    leftovers = [
        f"warehouse/map/.unfinished-{'a' * 32}.parquet",
        ".releve/spill-1/block.tmp",
        ".releve/tiles/a/0.arrow",
    ]
    others = ["warehouse/notes.txt", "warehouse/map/mine.parquet", f"reference/{'a' * 20}.csv", f"out/{'a' * 20}.tif"]
    for name in (*leftovers, *others):
        (study / name).parent.mkdir(exist_ok=True, parents=True)
        (study / name).write_text("x")
    assert sorted(clean_up(Manifest(study), 0).removed) == sorted(leftovers)
    assert [name for name in (*leftovers, *others) if (study / name).exists()] == others


@pytest.mark.parametrize("name", ["catalog.duckdb", "manifest.json"])
@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:99])])
def test_a_lost_or_damaged_catalog_or_manifest_is_rebuilt_without_computing(built, study, name, spoil):
    spoil(study / "warehouse" / name)
    assert rows(study, "select count(class) from map") == [(10_800,)]
    assert computed(update(study)) == [] and Manifest(study).entries == Manifest(built).entries
    assert not Manifest(study).is_restored


def test_nothing_is_removed_where_no_manifest_says_what_is_current(study):
    for path in (study / "warehouse").glob("manifest*"):
        path.unlink()
    before = contents(study / "warehouse")
    assert not clean_up(Manifest(study), 0).removed and contents(study / "warehouse") == before


def test_sql_leads_from_a_map_to_its_model_settings_samples_scenes_and_software(study):
    behind = "from lineage as l join provenance as p on p.step = l.upstream where l.step = 'main/map/drone/2021'"
    trees = "settings ->> '$.experiments.main.learners.forest.trees'"
    [(parameters, version)] = rows(
        study, f"""select {trees}, software ->> 'scikit-learn' {behind} and name = 'models'"""
    )
    assert json.loads(parameters) in (10, [10]) and version == sklearn.__version__
    assert rows(study, f"select count(*) from samples semi join ({behind} and name = 'samples') using (year)") == [
        (162,)
    ]
    assert rows(study, f"select year {behind} and is_direct and name = 'pixels'") == [(2021,)]
    assert rows(study, f"select bool_or(is_replaced) {behind}") == [(False,)]
    save_raster(study / "imagery" / "scene_2021-06-15.tif", image(seed=5))
    update(study, years=["2020"])
    assert rows(study, f"select p.step {behind} and is_direct and is_replaced") == [("pixels/drone/2021",)]


def test_the_manuals_queries_give_rows(study):
    page = (Path(__file__).parents[3] / "docs" / "operations.md").read_text().replace("fine/2023", "drone/2021")
    with open_catalog(study) as db:
        statements = db.extract_statements(";".join(re.findall(r"```sql(.*?)```", page, re.DOTALL)))
        answers = [db.execute(statement).fetchall() for statement in statements]
    assert [len(own) for own in answers] == [6, 0, 1, 162, 1]


def test_a_warehouse_from_before_provenance_and_some_columns_opens_whole(study):
    path = study / "warehouse" / "manifest.json"
    first_fields = ("fingerprint", "files", "attachments", "rows", "details", "derived_from", "notes")
    entries = json.loads(path.read_bytes())["entries"]
    path.write_text(
        json.dumps({"format": 1, "entries": {key: {f: own[f] for f in first_fields} for key, own in entries.items()}})
    )
    for key, table, column in (("scenes/drone/2020", "scenes", "width"), ("main/accuracy", "accuracy", "kappa")):
        file = study / entries[key]["files"][table][0]
        pq.write_table(pq.ParquetFile(file).read().drop_columns(column), file)
    assert rows(study, "select year, width from scenes order by year") == [(2020, None), (2021, 90)]
    assert rows(study, "select distinct kappa, typeof(kappa) from accuracy") == [(None, "DOUBLE")]
    assert rows(study, "select distinct settings, state from provenance join freshness using (step)") == [(None, None)]
    assert computed(update(study)) == []
    assert rows(study, "select count(*) > 0 from lineage where upstream = 'main/models'") == [(True,)]


def test_a_newer_format_is_not_replaced_by_the_copy_of_an_older_manifest(study):
    (study / "warehouse" / "manifest.json").write_text('{"entries": [], "format": 2}')
    with pytest.raises(StudyError, match="format 2"):
        rows(study, "from map")
