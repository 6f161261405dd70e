"""A study from someone else is only data."""

import json
import os

import duckdb
import pandas as pd
import pytest

from faults import update
from releve.sql.expressions import ExpressionError, parse_expression
from releve.warehouse.errors import StudyError
from releve.warehouse.labels.conditions import meets
from releve.warehouse.running.provenance import setup_of
from releve.warehouse.study import Study
from studies import contents, edit, rows

REACHING_OUT = [
    "(select count(*) from read_text('{folder}/private.txt')) > 0",
    "(select count(*) from '{folder}/private.csv') > 0",
    "exists (from enable_profiling(format = 'json', save_location = '{folder}/made.json'))",
    "exists (from enable_logging(storage = 'file', storage_path = '{folder}/made'))",
    "true); copy (select 1) to '{folder}/made.csv'; select (true",
]


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    for name in ("private.txt", "private.csv", f"{'a' * 20}.parquet"):
        (folder / name).write_text("a\n1\n")
    before = contents(folder)
    yield folder
    assert contents(folder) == before and len(list(folder.iterdir())) == len(before)


@pytest.mark.parametrize("sql", REACHING_OUT)
def test_an_expression_or_condition_reaches_no_file(outside, sql):
    with pytest.raises(ExpressionError):
        parse_expression(sql.format(folder=outside), ["nir"])
    with pytest.raises(StudyError, match="cannot be applied"):
        meets(pd.DataFrame({"cover": ["1"]}), sql.format(folder=outside), "where", "plots.csv", None)


@pytest.mark.parametrize(
    "path", ["../outside/private.csv", "{folder}/private.csv", "warehouse/../../x", "warehouse/*/*"]
)
def test_a_manifest_names_no_file_outside_its_warehouse(study, outside, path):
    manifest = study / "warehouse" / "manifest.json"
    document = json.loads(manifest.read_bytes())
    document["entries"]["main/accuracy"]["files"]["accuracy"] = [path.format(folder=outside)]
    manifest.write_text(json.dumps(document))
    for use in (update, lambda root: rows(root, "from accuracy")):
        with pytest.raises(StudyError, match="no file of this warehouse"):
            use(study)


@pytest.mark.parametrize("name", ["warehouse/elsewhere", "out/elsewhere", ".releve/spill-1", "reference"])
def test_a_link_is_refused(study, outside, name):
    (study / name).symlink_to(outside)
    with pytest.raises(StudyError, match=f"{name} is a link"):
        update(study)


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_catalog_that_was_built_elsewhere_is_not_opened(study, outside, monkeypatch, is_writable):
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: access(path, mode) and (is_writable or mode != os.W_OK))
    with duckdb.connect(study / "warehouse" / "catalog.duckdb") as db:
        db.execute(f"create or replace view map as from read_text('{outside}/private.txt')")
    before = contents(study)
    assert rows(study, "select count(*) from map") == [(10_800,)]
    assert (contents(study) != before) == is_writable


def test_provenance_keeps_no_secret_of_a_url(study):
    edit(study, sensors__drone__files="https://me:secret@example.org/a.tif?signature=secret")
    files = json.loads(setup_of(Study(study).settings)["settings"])["sensors"]["drone"]["files"]
    assert files == ["https://example.org/a.tif"]
