"""Locks between processes. The system frees each when its process ends, however it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from releve.warehouse.storage.layout import WORKING

if TYPE_CHECKING:
    from filelock import BaseFileLock

PUBLISHING = WORKING / "publish.lock"
UPDATING = WORKING / "update.lock"
EXPORTING = WORKING / "export.lock"
COMPUTING = WORKING / "computing"
"""Holds a lock for each step."""


def file_lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(path)


def is_held(path: Path) -> bool:
    from filelock import Timeout

    try:
        with file_lock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def sole_update(root: Path, say: Callable[[str], object]) -> Iterator[None]:
    """A second update waits for the first, and then finds its results."""
    if is_held(root / UPDATING):
        say("Another run is updating this study. Waiting for it to end.")
    with file_lock(root / UPDATING):
        yield
