"""Where things lie in a study folder, and the version of that arrangement."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from releve.warehouse.errors import StudyError

FORMAT_VERSION = 1
WAREHOUSE = Path("warehouse")
MANIFEST = WAREHOUSE / "manifest.json"
CATALOG = WAREHOUSE / "catalog.duckdb"
OUT = Path("out")
WORKING = Path(".releve")
"""Caches, unfinished files and Dagster's history. Deleting it loses no result."""


def check_format(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise StudyError(
            f"{path} has warehouse format {version}, and this Relevé reads format {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Relevé to open it."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to. The file takes the place of `path`, whole, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".unfinished-{uuid4().hex}{path.suffix}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
