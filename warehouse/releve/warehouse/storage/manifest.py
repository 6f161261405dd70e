"""The manifest: for each step and partition, the files that are its current version."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import (
    FORMAT_VERSION,
    MANIFEST,
    MANIFEST_COPY,
    WAREHOUSE,
    check_format,
    refuse_links,
    replacing,
)
from releve.warehouse.storage.locks import PUBLISHING, file_lock

if TYPE_CHECKING:
    from filelock import BaseFileLock

OPENING = f'{{"format": {FORMAT_VERSION},'
"""How each manifest of this format starts."""
_OWN_FILE = re.compile(rf"{WAREHOUSE}(/\w[\w=.-]*)+")


def fingerprint(*parts: Any) -> str:
    """A short digest of settings, dataclasses and plain values."""

    def plain(value: Any) -> Any:
        if hasattr(value, "model_dump"):
            # Leaving defaults out lets a release add a setting without making every study stale.
            return value.model_dump(mode="json", exclude_defaults=True)
        return vars(value) if is_dataclass(value) else repr(value)

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:20]


@dataclass
class Entry:
    fingerprint: str
    """Of everything that the step read."""
    files: dict[str, list[str]] = field(default_factory=dict)
    """By table, relative to the study folder. Each is named after its content."""
    attachments: list[str] = field(default_factory=list)
    """Files that are no table, such as models."""
    rows: dict[str, int] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """What views and later steps need besides the rows, such as a grid."""
    derived_from: dict[str, str] = field(default_factory=dict)
    """The digest of each model or map behind it, however far back."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about this result."""
    built_on: dict[str, str] | None = None
    """The digest of each result that the step read."""
    computed_at: str | None = None
    setup: str | None = None
    """Its settings and software, among the manifest's `setups`."""

    def digest(self) -> str:
        """Of what the step wrote. A rerun with the same result leaves later steps current."""
        return fingerprint(self.files, self.details)

    def paths(self) -> list[str]:
        return [*(path for paths in self.files.values() for path in paths), *self.attachments]

    def is_on_disk(self, root: Path) -> bool:
        return all(os.access(f"{root}/{path}", os.F_OK) for path in self.paths())


class Manifest:
    """Entries are replaced and never changed, so one that is still the same object is still the same result."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.entries: dict[str, Entry] = {}
        self.setups: dict[str, dict[str, str]] = {}
        self.behind: dict[str, list[str]] | None = None
        """The state of each step that was not current at the last look, and the reason. None before any look."""
        self.is_restored = False
        """Read from its copy, since the file itself is lost or damaged."""
        self._stored = b""
        self._texts: dict[str, tuple[Entry, str]] = {}
        refuse_links(root)
        self._read()
        self._keys_at_first = set(self.entries)

    def publish(self, key: str, entry: Entry, setup: dict[str, str]) -> None:
        entry.setup = fingerprint(setup)
        with self.locked():
            self._write(self.entries | {key: entry}, self.setups | {entry.setup: setup}, self.behind)

    def revise(self, entries: dict[str, Entry], behind: dict[str, list[str]]) -> None:
        """For a caller that holds the lock."""
        if (entries, behind) != (self.entries, self.behind) or self.is_restored:
            self._write(entries, self.setups, behind)

    def only(self, keys: Collection[str]) -> dict[str, Entry]:
        """The entries of these steps, and any that a run with a newer view of the study has added meanwhile."""
        return {key: entry for key, entry in self.entries.items() if key in keys or key not in self._keys_at_first}

    def shown(self) -> dict[str, Entry]:
        """For readers: all but what rests on a model or map that has been replaced, so that two are never mixed."""
        sources = {key for entry in self.entries.values() for key in entry.derived_from}
        digests = {key: self.entries[key].digest() for key in sources & self.entries.keys()}
        return {
            key: entry
            for key, entry in sorted(self.entries.items())
            if entry.derived_from.items() <= digests.items() and entry.is_on_disk(self.root)
        }

    def digest(self) -> str:
        return hashlib.sha256(self._stored).hexdigest()

    def save_copy(self) -> None:
        if self._stored:
            with replacing(self.root / MANIFEST_COPY) as path:
                path.write_bytes(self._stored)

    def reload(self) -> None:
        """Takes in what other processes have published, after any clean-up that is under way."""
        with self.locked():
            pass

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from publishing, and takes in what they have published."""
        with self._lock:
            self._read()
            yield

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return file_lock(self.root / PUBLISHING)

    def _read(self) -> None:
        damage = None
        for name in (MANIFEST, MANIFEST_COPY):
            try:
                with suppress(FileNotFoundError):
                    self._take(self.root / name)
                    self.is_restored = name == MANIFEST_COPY
                    return
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                damage = damage or f"{self.root / name} is damaged ({error!r})."
        if damage:
            raise StudyError(f"{damage} Delete it, and `releve run` builds the warehouse again.")

    def _take(self, path: Path) -> None:
        if (stored := path.read_bytes()) == self._stored:
            return
        document = json.loads(stored)
        check_format(document["format"], path)
        entries = {}
        for key, fields in document["entries"].items():
            known = self.entries.get(key)
            entries[key] = known if known and vars(known) == fields else _checked(Entry(**fields), path)
        self.entries, self.setups, self.behind = entries, document.get("setups", {}), document.get("behind")
        self._stored = stored

    def _write(
        self, entries: dict[str, Entry], setups: dict[str, dict[str, str]], behind: dict[str, list[str]] | None
    ) -> None:
        # Encoding every entry anew would make each step's publishing as slow as the warehouse is large.
        for key, entry in entries.items():
            if key not in self._texts or self._texts[key][0] is not entry:
                self._texts[key] = entry, f"{json.dumps(key)}: {json.dumps(vars(entry))}"
        used = {entry.setup for entry in entries.values()}
        setups = {name: setup for name, setup in setups.items() if name in used}
        lines = ",\n".join(self._texts[key][1] for key in entries)
        text = f'{OPENING} "behind": {json.dumps(behind)}, "setups": {json.dumps(setups)}, "entries": {{\n{lines}}}}}'
        with replacing(self.root / MANIFEST) as path:
            path.write_bytes(stored := text.encode())
        self.entries, self.setups, self.behind = entries, setups, behind
        self._stored, self.is_restored = stored, False


def _checked(entry: Entry, manifest: Path) -> Entry:
    """A manifest may be someone else's, and must not bring other files into a view or an export."""
    scenes = [scene["path"] for scene in entry.details.get("scenes", ()) if isinstance(scene, dict) and "path" in scene]
    for path in (*entry.paths(), *scenes):
        if not _OWN_FILE.fullmatch(path):
            raise StudyError(
                f'{manifest} lists "{path}", which is no file of this warehouse. Nothing was changed. Delete '
                f"{manifest.parent}, and `releve run` builds it again."
            )
    return entry
