"""Why steps failed, remembered from one run to the next."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import WORKING, replacing
from releve.warehouse.storage.manifest import Manifest

WHOLE_STUDY = ""
"""In place of a step's key, for a problem that stopped a run before any step."""
_FILE = WORKING / "failures.json"


class Failure(NamedTuple):
    reason: str
    fingerprint: str = ""
    """Of the step when it failed. Once its inputs change it is merely stale."""


def is_expected(error: Exception) -> bool:
    """A fault of the study or of the disk, which a traceback would not help with."""
    import duckdb

    return isinstance(error, StudyError | OSError | duckdb.IOException)


def explain(error: Exception) -> str:
    if isinstance(error, StudyError):
        return str(error)
    if is_expected(error):
        return f"{str(error).rstrip('.')}. Check the path, its permissions and the free space."
    return f"{type(error).__name__}: {error}"


class Failures:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.by_key: dict[str, Failure] = {}
        self._unsaved: dict[str, Failure] = {}
        self.reload()

    def reload(self) -> None:
        saved = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            document = json.loads((self._manifest.root / _FILE).read_bytes())
            saved = {key: Failure(*map(str, fields)) for key, fields in document.items()}
        self.by_key = saved | self._unsaved

    def remember(self, key: str, failure: Failure) -> None:
        self.by_key[key] = self._unsaved[key] = failure
        # The disk may be full, and that is the error to report.
        with suppress(OSError):
            self._save(without=set())

    def forget(self, keys: Iterable[str]) -> None:
        if known := self.by_key.keys() & set(keys):
            self._save(without=known)

    def _save(self, without: set[str]) -> None:
        with self._manifest.locked(), replacing(self._manifest.root / _FILE) as path:
            self.reload()
            self.by_key = {key: failure for key, failure in self.by_key.items() if key not in without}
            path.write_text(json.dumps(self.by_key))
        self._unsaved = {}
