"""The catalog: a DuckDB file of views and macros, built anew and swapped in by rename."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from releve.sql import identifier, literal, macros
from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import (
    CATALOG,
    FORMAT_VERSION,
    MANIFEST,
    OLD_CATALOGS,
    WAREHOUSE,
    WORKING,
    replacing,
)
from releve.warehouse.storage.manifest import OPENING, Entry, Manifest, fingerprint

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_STAMP = WORKING / "catalog_stamp"
_VERSION = 2
"""Raised when the same manifest comes to give another catalog."""


def attach_catalog(connection: "DuckDBPyConnection", root: Path) -> None:
    """As the database `warehouse`. A catalog that is lost, damaged or from elsewhere is built again from the manifest.

    Someone else's catalog is never opened, since its views could read any file.
    """
    if not (_is_of_this_format(root) and _stamped_content(root)):
        manifest = Manifest(root)
        if not manifest.entries:
            raise StudyError(f"{root} has no results yet. Give a study's folder, and build it with `releve run`.")
        if not os.access(root / WAREHOUSE, os.W_OK):
            _build(connection, ":memory:", manifest, manifest.shown())
            return
        refresh_catalog(manifest)
    # Connecting to the file itself would hand out the old catalog while another connection has it open.
    connection.execute(f"attach {literal(str(root / CATALOG))} as warehouse (read_only)")


def refresh_catalog(manifest: Manifest) -> None:
    """Make the catalog show what the manifest lists. Readers of the old one keep it until they reconnect."""
    from releve.warehouse.engine import open_study_files
    from releve.warehouse.tables import TABLES

    root = manifest.root
    with manifest.locked():
        shown = manifest.shown()
        content = fingerprint(manifest.digest(), list(shown), macros(), TABLES)
        if _stamped_content(root) == content:
            return
        with replacing(root / CATALOG) as path, open_study_files(root) as connection:
            _build(connection, str(path), manifest, shown)
            connection.execute("detach warehouse")
            manifest.save_copy()
            _keep_track_of_readers(root)
        with replacing(root / _STAMP) as path:
            path.write_text(f"{_identity(root)} {content}")


def _is_of_this_format(root: Path) -> bool:
    with suppress(OSError), (root / MANIFEST).open("rb") as file:
        return file.read(len(OPENING)) == OPENING.encode()
    return False


def _identity(root: Path) -> str:
    """Of the file itself and the code that built it. No copy or archive carries this along."""
    status = (root / CATALOG).lstat()
    return f"{_VERSION}-{status.st_ino}-{status.st_ctime_ns}-{status.st_size}"


def _stamped_content(root: Path) -> str | None:
    """What the catalog was built from, if it is the very file that was built here."""
    with suppress(OSError, ValueError):
        identity, content = (root / _STAMP).read_text().split()
        return content if identity == _identity(root) else None
    return None


def _keep_track_of_readers(root: Path) -> None:
    """A second name for the outgoing catalog lets the clean-up see whether anyone still has it open."""
    (root / OLD_CATALOGS).mkdir(exist_ok=True)
    # Where there is none yet, or the disk has no hard links, the grace period alone spares readers.
    with suppress(OSError):
        (root / OLD_CATALOGS / f"{time.time_ns()}.duckdb").hardlink_to(root / CATALOG)


def _build(connection: "DuckDBPyConnection", path: str, manifest: Manifest, shown: dict[str, Entry]) -> None:
    from releve.warehouse.storage.records import record_queries
    from releve.warehouse.storage.rectangles import rectangle_macros
    from releve.warehouse.storage.views import declaration, empty_query, view_queries
    from releve.warehouse.tables import ALWAYS_IN_THE_CATALOG

    queries = {table.name: empty_query(table) for table in ALWAYS_IN_THE_CATALOG}
    queries |= view_queries(shown.values()) | record_queries(manifest, shown)
    # Older storage versions cannot name the CRS of a geometry column.
    connection.execute(f"attach {literal(path)} as warehouse (storage_version 'v1.5.0'); use warehouse; begin")
    connection.execute(f"create macro warehouse_format() as {FORMAT_VERSION}")
    connection.execute("comment on macro warehouse_format is 'The version of the arrangement of the warehouse.'")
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
    connection.execute(";".join([*rectangle_macros(shown.values()), "commit", "use memory"]))
