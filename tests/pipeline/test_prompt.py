import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from releve.pipeline.prompt import Prompt, split_statements
from releve.pipeline.query import print_query
from releve.warehouse.running.opening import open_workflow
from studies import build, edit, plots, rows, save_shapes, small_study

NOTE = "out of date or failed. See `releve status` or the table freshness."


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("prompt"))
    build(root)
    return root


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")


@pytest.fixture(autouse=True)
def own_history(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@pytest.fixture
def typed(monkeypatch, capsys):
    """Types lines at a prompt that prints CSV. A function among them is called between two lines."""

    def session(root, *lines):
        waiting = list(lines)

        def read(_):
            while waiting and callable(waiting[0]):
                waiting.pop(0)()
            if not waiting:
                raise EOFError
            return waiting.pop(0)

        monkeypatch.setattr("builtins.input", read)
        Prompt(root, "csv").run()
        printed, errors = capsys.readouterr()
        return printed.rstrip().splitlines()[1:], errors

    return session


def press_ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("text", "statements", "rest"),
    [
        ("select 'é水'; select 2; -- done", ["select 'é水';", "select 2;"], ""),
        ("select 1; select", ["select 1;"], " select"),
        ("select 1 -- not yet;", [], "select 1 -- not yet;"),
        ("select 'it''s;", [], "select 'it''s;"),
        ('select 1 as "a;b";', ['select 1 as "a;b";'], ""),
        ("select 1; /* open;", ["select 1;"], " /* open;"),
        ("  ", [], ""),
    ],
)
def test_only_a_bare_semicolon_ends_a_statement(text, statements, rest):
    assert split_statements(text) == (statements, rest)


def test_errors_and_ctrl_c_end_only_the_statement(built, typed):
    lines = ["from mapp;", ".tabels", ".format xml", ".describe", "select 1,", press_ctrl_c, "select count(*) as n"]
    printed, errors = typed(built, *lines, "from map;", ".format JSON", "select 2 as m;", ".quit", "select 3;")
    assert printed == ["n", "5400", "Results are printed as json.", "[", '{"m": 2}', "]"]
    for message in ("mapp does not exist", 'Did you mean ".tables"?', "table, csv, json", "Give a name"):
        assert message in errors
    assert NOTE not in errors


def test_descriptions_are_shown_whole(built, typed):
    printed, _ = typed(built, ".help", ".tables", ".macros", ".describe Predictions;", ".describe kappa_z")
    shown = " ".join(" ".join(printed).split())
    described = "select comment from duckdb_columns() where table_name = 'predictions' union all "
    for (comment,) in rows(built, described + "select comment from duckdb_views() where not internal"):
        assert comment in shown
    assert shown.count("kappa_z(kappa, variance, other_kappa, other_variance) The Z statistic") == 2


def test_every_view_column_and_macro_is_described(built):
    for listed in ("duckdb_views()", "duckdb_columns()", "duckdb_functions()"):
        described = rows(built, f"select comment, own from {listed} as own where database_name = 'warehouse'")
        assert described and [own for comment, own in described if not comment] == []


def test_completion(built):
    complete = Prompt(built, "table").completions
    assert complete(".", "de") == ["describe"] and complete(".format ", "") == ["csv", "json", "table"]
    assert complete(".describe ", "PIX") == ["pixels_drone", "pixels_drone_within"]
    assert complete("select ", "predict_") == ["predict_main"] and complete("from ", "estimate_ar") == [
        "estimate_areas"
    ]
    assert complete("from zones select ", "area_") == ["area_change", "area_m2"]
    assert "area_to_m2" in complete("select ", "area_")


def test_a_newer_catalog_brings_its_models_and_keeps_the_users_tables(copy, typed):
    def relabel():
        save_shapes(copy / "labels.gpkg", [own | {"class": own["class"].upper()} for own in plots()])
        build(copy)

    asked = "select min(class) as a, min(predict_main(f)) as b from features_main as f;"
    lines = ["create table mine as select st_area(geometry) as m2 from objects limit 1;", asked, "begin;", asked]
    printed, errors = typed(copy, *lines, relabel, asked, "commit;", asked, "from mine;")
    assert printed[1::2] == ["beech,beech", "beech,beech", "beech,beech", "BEECH,BEECH", "900.0"]
    assert errors.count("newer results") == 1 and "Error" not in errors


def test_results_that_are_behind_are_noted_apart_from_the_rows(copy, capsys):
    edit(copy, main__decision__min_confidence=0.9)
    open_workflow(copy).publish()
    [(count,)] = rows(copy, "select count(*) from freshness where state = 'stale'")
    print_query(copy, "create table one as select 1 as n; from one", "csv")
    assert capsys.readouterr() == ("n\n1\n", f"Note: {count} results are {NOTE}\n")


def test_in_a_terminal(built, tmp_path):
    keyboard, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("releve"), "sql", built, "--format", "csv"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)

        def press(keys):
            os.write(keyboard, keys)
            shown = b""
            while not shown.endswith(b"releve> "):
                shown += os.read(keyboard, 4096)
            return shown

        try:
            press(b"")
            assert b"5400" in press(b"select count(*)\nfrom pixels_d\t;\n")
            assert b"5400" in press(b"\x1b[A\n")
            os.write(keyboard, b".quit\n")
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(keyboard)
    assert "select count(*) from pixels_drone" in (tmp_path / "releve" / "sql_history").read_text()
