"""The study file, loaders, table declarations, storage, catalog and exports."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ibis.backends.duckdb import Backend

__all__ = ["connect"]


def connect(study_dir: Path | str) -> "Backend":
    """An Ibis backend on a snapshot of a study's warehouse, with its macros, models and spatial functions."""
    import ibis

    from releve.warehouse.access import add_predict_functions, mirror_views, open_catalog
    from releve.warehouse.engine import load_spatial

    root = Path(study_dir).resolve()
    connection = load_spatial(open_catalog(root))
    mirror_views(connection)
    add_predict_functions(connection, root)
    return ibis.duckdb.from_connection(connection)
