"""In-memory DuckDB connections that never reach the network."""

import hashlib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
from platformdirs import user_cache_path


def open_duckdb(**config: str | int | bool) -> duckdb.DuckDBPyConnection:
    extensions = user_cache_path("releve") / "duckdb_extensions"
    offline: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "extension_directory": str(extensions),
        # A stray INSTALL then fails here, where it would otherwise download.
        "custom_extension_repository": str(extensions / "none"),
    }
    connection = duckdb.connect(config={**offline, **config})
    connection.execute("set enable_progress_bar = false")
    return connection


def open_study_files(root: Path, **config: str | int | bool) -> duckdb.DuckDBPyConnection:
    """A connection in which the relative paths of a study's views resolve, from any working directory."""
    if "," in str(root):
        # DuckDB would take it for a list of folders.
        link = (
            user_cache_path("releve", ensure_exists=True)
            / f"study-{hashlib.sha256(bytes(root.absolute())).hexdigest()[:20]}"
        )
        with suppress(FileExistsError):
            link.symlink_to(root.absolute(), target_is_directory=True)
        root = link
    return open_duckdb(file_search_path=str(root), **config)


def open_shut_off(**config: str | int | bool) -> duckdb.DuckDBPyConnection:
    """For SQL from a study file, which may be someone else's. It reaches no file and no Python variable."""
    connection = open_duckdb(autoload_known_extensions=False, python_enable_replacements=False, **config)
    # The folder for spilling would stay open, and cannot be changed afterwards.
    return connection.execute("set temp_directory = ''; set enable_external_access = false")


def load_spatial(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Install the spatial extension from its wheel. Merely loading it would make Ibis download another."""
    wheel = files("duckdb_extension_spatial") / f"extensions/v{duckdb.__version__}/spatial.duckdb_extension"
    connection.install_extension(str(wheel))
    connection.execute("load spatial; set global geometry_always_xy = true")
    return connection
