"""The catalog: a DuckDB file of views and macros, built anew and swapped in by rename."""

from pathlib import Path

from releve.sql import identifier, literal, macros
from releve.warehouse.storage.layout import CATALOG, FORMAT_VERSION, WORKING, replacing
from releve.warehouse.storage.manifest import Manifest, fingerprint
from releve.warehouse.storage.views import declaration, empty_query, view_queries
from releve.warehouse.tables import ALWAYS_IN_THE_CATALOG

_STAMP = WORKING / "catalog_stamp"


def refresh_catalog(manifest: Manifest) -> None:
    """Make the catalog show what the manifest lists. Readers of the old one keep it until they reconnect."""
    root = manifest.root
    with manifest.locked():
        if (root / CATALOG).exists() and (root / _STAMP).exists() and (root / _STAMP).read_text() == _stamp(manifest):
            return
        with replacing(root / CATALOG) as path:
            _build(manifest, path)
        (root / _STAMP).write_text(_stamp(manifest))


def _stamp(manifest: Manifest) -> str:
    """Changes with the entries, with a release's macros, and when someone else has put a catalog there."""
    return fingerprint(
        [entry.digest() for entry in manifest.shown().values()], macros(), (manifest.root / CATALOG).stat().st_mtime_ns
    )


def _build(manifest: Manifest, path: Path) -> None:
    from releve.warehouse.engine import open_study_files

    queries = {table.name: empty_query(table) for table in ALWAYS_IN_THE_CATALOG}
    queries |= view_queries(manifest.shown().values())
    with open_study_files(manifest.root) as connection:
        # Older storage versions cannot name the CRS of a geometry column.
        connection.execute(f"attach {literal(str(path))} as building (storage_version 'v1.5.0'); use building; begin")
        connection.execute(f"create macro warehouse_format() as {FORMAT_VERSION}")
        for macro in macros():
            connection.execute(macro)
        for name, query in queries.items():
            table, view = declaration(name), identifier(name)
            described = {column.name: column.description for column in table.columns}
            statements = [f"comment on view {view} is {literal(table.description)}"]
            connection.execute(f"create view {view} as {query}")
            for column in connection.sql(f"from {view}").columns if table.more_columns else described:
                description = literal(described.get(column, table.more_columns))
                statements.append(f"comment on column {view}.{identifier(column)} is {description}")
            connection.execute(";".join(statements))
        connection.execute("commit; use memory; detach building")
