"""Removing superseded files, and what killed runs left. Only names that Relevé gives are ever removed."""

import json
import math
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from releve.warehouse.storage.catalog import refresh_catalog
from releve.warehouse.storage.layout import (
    FINISHED_TILES,
    OLD_CATALOGS,
    UNFINISHED,
    WAREHOUSE,
    WORKING,
    replacing,
    walk,
)
from releve.warehouse.storage.locks import COMPUTING, is_held
from releve.warehouse.storage.manifest import Manifest, fingerprint

_SUPERSEDED = WORKING / "superseded.json"
_VERSION = re.compile(r"[0-9a-f]{20}\.\w+")
_DRAFT = re.compile(rf"({re.escape(UNFINISHED)}|\.)[0-9a-f]{{32}}[.\w]*")
_SECONDS_IN_AN_HOUR = 3600


@dataclass
class CleanUp:
    """Sizes in bytes, by path."""

    removed: dict[str, int] = field(default_factory=dict)
    in_grace: dict[str, int] = field(default_factory=dict)
    being_read: dict[str, int] = field(default_factory=dict)
    is_put_off: bool = False
    """A step is being computed, and may be about to publish a file that is not listed yet."""


def finished_tiles(root: Path, key: str) -> Path:
    """Where an unfinished run of a step keeps them."""
    return root / FINISHED_TILES / fingerprint(key)


def clean_up(manifest: Manifest, grace_hours: float, dry_run: bool = False) -> CleanUp:
    """Brings the catalog up to date first. A file's grace period starts when it is first found not to be listed."""
    root, done = manifest.root, CleanUp()
    with manifest.locked():
        # Without a manifest, nothing says which files are the current ones.
        if not manifest.entries:
            return done
        refresh_catalog(manifest)
        done.is_put_off = any(is_held(path) for path in (root / COMPUTING).glob("*.lock"))
        now, earlier, oldest_reader = time.time(), _superseded(root), _oldest_open_catalog(root)
        unlisted, drafts = _spare_files(manifest)
        since = {path: earlier.get(path, now) for path in unlisted}
        for path, size in unlisted.items():
            if now - since[path] < grace_hours * _SECONDS_IN_AN_HOUR:
                done.in_grace[path] = size
            elif since[path] >= oldest_reader:
                done.being_read[path] = size
            else:
                drafts[path] = size
        done.removed = {} if done.is_put_off else drafts
        for path in () if dry_run else done.removed:
            _remove(root, path)
            since.pop(path, None)
        if since != earlier:
            with replacing(root / _SUPERSEDED) as draft:
                draft.write_text(json.dumps(since))
    return done


def _spare_files(manifest: Manifest) -> tuple[dict[str, int], dict[str, int]]:
    """Whole files that nothing lists, and unfinished ones."""
    root = manifest.root
    listed = {path for entry in manifest.entries.values() for path in entry.paths()}
    unlisted: dict[str, int] = {}
    drafts: dict[str, int] = {}

    def add(entry: os.DirEntry[str], found: dict[str, int]) -> None:
        path = entry.path[len(str(root)) + 1 :].replace(os.sep, "/")
        if path not in listed and entry.is_file(follow_symlinks=False):
            with suppress(FileNotFoundError):
                found[path] = entry.stat().st_size

    for entry in walk(root / WAREHOUSE):
        if _VERSION.fullmatch(entry.name):
            add(entry, unlisted)
        elif _DRAFT.fullmatch(entry.name):
            add(entry, drafts)
    # A killed run's tiles are kept until their step is done. A spill folder may belong to an export that is under way.
    awaited = {finished_tiles(root, key) for key in manifest.behind or ()}
    for folder in {*(root / FINISHED_TILES).glob("*"), *(root / WORKING).glob("spill-*")} - awaited:
        for entry in walk(folder):
            add(entry, unlisted)
    for entry in os.scandir(root / WORKING):
        if _DRAFT.fullmatch(entry.name) or entry.name.endswith(".tmp"):
            add(entry, unlisted)
    return unlisted, drafts


def _superseded(root: Path) -> dict[str, float]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {path: float(when) for path, when in json.loads((root / _SUPERSEDED).read_bytes()).items()}
    return {}


def _oldest_open_catalog(root: Path) -> float:
    """When it was replaced. Every DuckDB client holds a lock on a database for as long as it has it open."""
    import fcntl

    replaced = [math.inf]
    for path in (root / OLD_CATALOGS).glob("[0-9]*.duckdb"):
        try:
            with path.open("r+b") as file:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            replaced.append(int(path.stem) / 1e9)
        else:
            path.unlink()
    return min(replaced)


def _remove(root: Path, path: str) -> None:
    (root / path).unlink(missing_ok=True)
    with suppress(OSError):
        for folder in Path(path).parents[:-2]:
            (root / folder).rmdir()
