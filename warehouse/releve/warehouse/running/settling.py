"""Input files as they stood when a run began, and waiting for those that are still being copied."""

import glob
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from releve.warehouse.inputs import InputFiles

T = TypeVar("T")


class StillChangingError(Exception):
    """No mistake of the user's: the answer is to look again later."""


class SettledInputs(InputFiles):
    """Every file that any step reads passes through here, so none has to be listed."""

    def __init__(self, root: Path, settle_seconds: float) -> None:
        super().__init__(root)
        self.settle_seconds = settle_seconds
        self._digests: dict[str, str] = {}

    def digest(self, path: str | Path) -> str:
        """The first answer holds, so a file that is saved during a run is left to the next one."""
        if str(path) not in self._digests:
            self._digests[str(path)] = super().digest(path)
        return self._digests[str(path)]

    def remember(self, path: str | Path, fact: str, find_out: Callable[[], T]) -> T:
        if not self.settle_seconds:
            return super().remember(path, fact, find_out)
        file = self.path(path)

        def once_settled() -> T:
            for part in file.rglob("*") if file.is_dir() else file.parent.glob(f"{glob.escape(file.stem)}.*"):
                self.require_settled(part)
            return find_out()

        self.require_settled(file)
        return super().remember(path, fact, once_settled)

    def require_settled(self, file: Path) -> None:
        with suppress(FileNotFoundError):
            status = file.stat()
            # A copy may be given its original's time of modification, but not its time of change.
            age = min(abs(time.time() - when) for when in (status.st_mtime, status.st_ctime))
            if age < self.settle_seconds:
                raise StillChangingError(
                    f"{self.text(file)} may still be being copied. Waiting until it has not changed for "
                    f"{self.settle_seconds:g} s."
                )
