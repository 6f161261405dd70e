"""Where things lie in a study folder, and the version of that arrangement."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from releve.warehouse.errors import StudyError

FORMAT_VERSION = 1
WAREHOUSE = Path("warehouse")
MANIFEST = WAREHOUSE / "manifest.json"
MANIFEST_COPY = WAREHOUSE / "manifest.copy.json"
"""The manifest as the catalog last showed it, which stands in for a lost one."""
CATALOG = WAREHOUSE / "catalog.duckdb"
OUT = Path("out")
WORKING = Path(".releve")
"""Caches, unfinished files and Dagster's history. Deleting it loses no result."""
FINISHED_TILES = WORKING / "tiles"
OLD_CATALOGS = WORKING / "catalogs"
UNFINISHED = ".unfinished-"


def check_format(version: object, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise StudyError(
            f"{path} has warehouse format {version}, and this Relevé reads format {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Relevé to open it."
        )


def refuse_links(root: Path) -> None:
    """A study may be someone else's, and a link among the folders that are written to could lead anywhere."""
    written = [root / name for name in (WAREHOUSE, OUT, WORKING, "reference")]
    links = [path for path in written if path.is_symlink()] or [
        Path(entry.path) for folder in written for entry in walk(folder) if entry.is_symlink()
    ]
    if links:
        raise StudyError(
            f"{links[0]} is a link to {links[0].readlink()}, and Relevé writes nothing through a link. Nothing was "
            "changed. Remove it, or put the real files in its place. To use another disk, move the whole study there."
        )


def walk(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    """All that is in a folder, each subfolder after its content. Links are listed and not followed."""
    # Another run may be removing its own working files.
    with suppress(FileNotFoundError, NotADirectoryError):
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                yield from walk(entry.path)
            yield entry


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write to. The file takes the place of `path`, whole, if the block succeeds."""
    with drafting(path.parent, path.suffix) as draft:
        yield draft
        put_in_place(draft, path)


@contextmanager
def drafting(folder: Path, suffix: str) -> Iterator[Path]:
    """A name that nothing reads. Whatever is still there when the block ends is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{UNFINISHED}{uuid4().hex}{suffix}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    # Without this, a power cut could leave the new name with none of its content.
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
