"""Opening a warehouse to read it. A connection is a snapshot, and never blocks a run."""

from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from releve.sql import identifier, literal
from releve.warehouse.engine import open_study_files
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.storage.catalog import attach_catalog


def open_catalog(root: Path) -> duckdb.DuckDBPyConnection:
    """Tables that the user creates go to memory."""
    connection = open_study_files(root)
    show_latest_catalog(connection, root)
    return connection


def show_latest_catalog(connection: duckdb.DuckDBPyConnection, root: Path) -> None:
    """What the user has created in memory stays."""
    connection.execute("use memory; detach database if exists warehouse")
    attach_catalog(connection, root)
    connection.execute("set search_path = 'memory.main,warehouse.main'")


def mirror_views(connection: duckdb.DuckDBPyConnection) -> None:
    """Repeat each view in memory, where Ibis looks, without the CRS in its geometry type, which Ibis refuses."""
    views = connection.execute(
        "select table_name, bool_or(data_type ilike 'geometry%') from duckdb_columns() "
        "where database_name = 'warehouse' and not internal group by table_name"
    )
    for name, has_geometry in views.fetchall():
        plain = " replace (st_geomfromwkb(st_aswkb(geometry)) as geometry)" if has_geometry else ""
        connection.execute(
            f"create view memory.main.{identifier(name)} as select *{plain} from warehouse.{identifier(name)}"
        )


def add_predict_functions(connection: duckdb.DuckDBPyConnection, root: Path) -> None:
    """predict_<experiment>(row) and confidence_<experiment>(row), which bind a row's columns by name."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from releve.warehouse.modelling.ensemble import Ensemble
    from releve.warehouse.settings.experiment import DecisionSettings
    from releve.warehouse.storage.manifest import Manifest
    from releve.warehouse.tables.learning import MODELS

    entries = Manifest(root).entries
    stored = {key.partition("/")[0]: entry.details for key, entry in entries.items() if MODELS.name in entry.files}

    @cache
    def ensemble(experiment: str, model: str | None) -> Ensemble:
        details = stored[experiment]
        if own := [member for member in details["members"] if member[0] == model]:
            return Ensemble.load(root, details | {"members": own, "best": 0})
        if model is not None:
            names = listing(member[0] for member in details["members"])
            raise StudyError(f'{experiment} has no model "{model}". Its models are {names}.')
        return Ensemble.load(root, details)

    def classify(experiments: Any, models: Any, rows: Any) -> Any:
        if len(pc.unique(models)) > 1:
            raise StudyError("The model of a predict function must be the same in all rows.")
        chosen, plain = ensemble(experiments[0].as_py(), models[0].as_py()), DecisionSettings()
        if any(member.sees_images for member in chosen.members):
            raise StudyError(f"The models of {experiments[0]} look at images, and a row holds none. See its map.")
        features = pc.list_flatten(rows).to_numpy(zero_copy_only=False).reshape(len(rows), -1)
        decision = chosen.combine(chosen.ask_each(features, plain), features, plain)
        answers = [pa.array(chosen.classes).take(decision.classes), pa.array(decision.confidence)]
        return pa.StructArray.from_arrays(answers, ["class", "confidence"])

    types: list[Any] = [
        connection.sqltype(name)
        for name in ("varchar", "varchar", "float[]", "struct(class varchar, confidence float)")
    ]
    options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
    connection.create_function("_classify", classify, types[:3], types[3], **options)
    for experiment, details in stored.items():
        features = ", ".join(f"_row.{identifier(name)}::float" for name in details["features"])
        for function, field in (("predict", "class"), ("confidence", "confidence")):
            connection.execute(
                f"create macro memory.main.{identifier(f'{function}_{experiment}')}(_row, model := null) as "
                f"_classify({literal(experiment)}, model, [{features}]).{field}"
            )


def remove_predict_functions(connection: duckdb.DuckDBPyConnection) -> None:
    macros = connection.execute(
        "select function_name from duckdb_functions() where database_name = 'memory' "
        "and regexp_matches(function_name, '^(predict|confidence)_') and contains(macro_definition, '_classify(')"
    )
    for (name,) in macros.fetchall():
        connection.execute(f"drop macro memory.main.{identifier(name)}")
    connection.remove_function("_classify")
