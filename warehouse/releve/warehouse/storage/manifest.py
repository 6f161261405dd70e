"""The manifest: for each step and partition, the files that are its current version."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import FORMAT_VERSION, MANIFEST, WORKING, check_format, replacing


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

    def digest(self) -> str:
        """Of what the step wrote. A rerun with the same result leaves later steps current."""
        return fingerprint(self.files, self.details)

    def is_on_disk(self, root: Path) -> bool:
        paths = [*(path for paths in self.files.values() for path in paths), *self.attachments]
        return all((root / path).exists() for path in paths)


class Manifest:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.entries: dict[str, Entry] = {}
        self._read()

    def publish(self, key: str, entry: Entry) -> None:
        with self.locked():
            self.entries[key] = entry
            self._write()

    def keep_only(self, keys: Collection[str]) -> None:
        """Forget what the study no longer asks for. The files stay, for readers of the old catalog."""
        if self.entries.keys() - keys:
            with self.locked():
                self.entries = {key: entry for key, entry in self.entries.items() if key in keys}
                self._write()

    def shown(self) -> dict[str, Entry]:
        """For readers: all but what rests on a model or map that has been replaced, so that two are never mixed."""
        digests = {key: entry.digest() for key, entry in self.entries.items()}
        return {
            key: self.entries[key]
            for key in sorted(self.entries)
            if self.entries[key].derived_from.items() <= digests.items()
        }

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes from publishing, and takes in what they have published."""
        from filelock import FileLock

        with FileLock(self.root / WORKING / "publish.lock"):
            self._read()
            yield

    def _read(self) -> None:
        path = self.root / MANIFEST
        if not path.exists():
            return
        try:
            document = json.loads(path.read_bytes())
            check_format(document["format"], path)
            self.entries = {key: Entry(**entry) for key, entry in document["entries"].items()}
        except (ValueError, KeyError, TypeError) as error:
            raise StudyError(
                f"{path} is damaged ({error!r}). Delete it, and `releve run` builds the warehouse again."
            ) from None

    def _write(self) -> None:
        entries = {key: vars(entry) for key, entry in self.entries.items()}
        with replacing(self.root / MANIFEST) as path:
            path.write_text(json.dumps({"format": FORMAT_VERSION, "entries": entries}), encoding="utf-8")
