"""The files that a study reads, and what is remembered about each until it changes."""

import contextlib
import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from releve.warehouse.errors import StudyError, did_you_mean
from releve.warehouse.imagery.errors import UnusableImageryError
from releve.warehouse.parallel import in_order

T = TypeVar("T")

CACHE_VERSION = 1
"""Raised when anything remembered changes its shape or meaning."""

# Files beside a file that change its meaning. {name} is its whole name, {stem} the name without the suffix.
_RASTER_SIDECARS = ("{name}.aux.xml", "{name}.msk", "{stem}.wld")
_SIDECARS = {
    ".shp": ("{stem}.dbf", "{stem}.prj", "{stem}.cpg"),
    ".gpkg": ("{name}-wal",),
    ".tif": (*_RASTER_SIDECARS, "{stem}.tfw"),
    ".tiff": (*_RASTER_SIDECARS, "{stem}.tfw"),
    ".jp2": (*_RASTER_SIDECARS, "{stem}.j2w"),
    ".jpg": (*_RASTER_SIDECARS, "{stem}.jgw"),
    ".png": (*_RASTER_SIDECARS, "{stem}.pgw"),
    ".asc": (*_RASTER_SIDECARS, "{stem}.prj"),
    **dict.fromkeys(
        ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".envi"),
        (*_RASTER_SIDECARS, "{stem}.hdr", "{name}.hdr", "{stem}.prj"),
    ),
}
_STATISTICS = re.compile(rb'<Histograms>.*?</Histograms>|<MDI key="STATISTICS_.*?</MDI>', re.DOTALL)
_EMPTY_FRAMEWORK = re.compile(rb"</?(PAMDataset|PAMRasterBand|Metadata)\b[^>]*>|\s")


class InputFiles:
    """Finds a study's files, and spares reading those that have the same size and time as before."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self._cache_file = self.root / ".releve" / "inputs.json"
        self._prefix = f"{self.root}{os.sep}"
        self._entries: dict[str, dict[str, Any]] = {}
        self._is_changed = False
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            self._entries = json.loads(self._cache_file.read_bytes())[f"version {CACHE_VERSION}"]

    def path(self, text: str | Path) -> Path:
        """The file that the study file means by this text."""
        return self.root / Path(text).expanduser()

    def text(self, path: str | Path) -> str:
        """How to write a path so that it still holds after the study folder is moved."""
        return str(path).removeprefix(self._prefix).replace(os.sep, "/")

    def digest(self, path: str | Path) -> str:
        """Identifies the content of a file and its sidecars, or of a folder, whatever it is called."""
        return self.remember(path, "digest", lambda: _content_digest(_parts(str(self.path(path)))))

    def digests(self, paths: Iterable[str], threads: int) -> dict[str, str]:
        """As `digest`, with the files that are new or changed read side by side."""
        known = {path: self._entry(path).get("digest", "") for path in dict.fromkeys(paths)}
        new = [path for path, digest in known.items() if not digest]
        return (known | dict(zip(new, in_order(self.digest, new, threads), strict=True))) if new else known

    def remember(self, path: str | Path, fact: str, find_out: Callable[[], T]) -> T:
        """A fact about a file, in JSON's types, found out again only once the file or a sidecar changes."""
        return self._fact(self._entry(path), fact, find_out)

    def remember_remote(self, url: str, fact: str, find_out: Callable[[], T]) -> T:
        """A fact about a published file, which is taken never to change."""
        return self._fact(self._entries.setdefault(url, {}), fact, find_out)

    def missing(self, path: str | Path) -> StudyError:
        """The error for a path that leads nowhere, with the nearest name at the step where it goes astray."""
        lost = self.path(path)
        while not lost.parent.exists():
            lost = lost.parent
        names = [other.name for other in lost.parent.glob("*")]
        hint = did_you_mean(lost.name, names) or f" Paths are relative to the study folder, {self.root}."
        return StudyError(f"{self.text(path)} does not exist.{hint}")

    def save(self) -> None:
        """Keeps what was found out for the next run, if the study folder can be written to."""
        if not self._is_changed:
            return
        draft = self._cache_file.with_name(f"inputs.{uuid.uuid4().hex}.tmp")
        with contextlib.suppress(OSError):
            draft.parent.mkdir(exist_ok=True)
            draft.write_text(json.dumps({f"version {CACHE_VERSION}": self._entries}))
            draft.replace(self._cache_file)
            self._is_changed = False

    def _entry(self, path: str | Path) -> dict[str, Any]:
        """What is remembered about the file as it is now."""
        whole = str(self.path(path))
        parts = _parts(whole)
        if not parts:
            raise self.missing(path)
        stamp = [[role, status.st_size, status.st_mtime_ns] for role, (_, status) in parts.items()]
        entry = self._entries.get(self.text(whole))
        if entry is None or entry["stamp"] != stamp:
            entry = self._entries[self.text(whole)] = {"stamp": stamp}
        return entry

    def _fact(self, entry: dict[str, Any], fact: str, find_out: Callable[[], T]) -> T:
        if fact not in entry:
            entry[fact] = find_out()
            self._is_changed = True
        return entry[fact]


def _parts(path: str) -> dict[str, tuple[str, os.stat_result]]:
    """The files that make up one input, by a role that does not depend on its name. None if it is missing."""
    # Plain strings, since pathlib would take most of the time of a run with nothing to do.
    stem, suffix = os.path.splitext(path)  # noqa: PTH122
    candidates = {"": path}
    if os.path.isdir(path):  # noqa: PTH112
        inside = sorted(file for file in Path(path).rglob("*") if file.is_file())
        candidates = {file.relative_to(path).as_posix(): str(file) for file in inside}
    for role in _SIDECARS.get(suffix.lower(), ()):
        head, _, tail = role.partition("}")
        base = path if head == "{name" else stem
        is_upper = suffix.isupper() and os.access(base + tail.upper(), os.F_OK)
        candidates[role] = base + (tail.upper() if is_upper else tail)
    parts = {role: (file, os.stat(file)) for role, file in candidates.items() if os.access(file, os.F_OK)}  # noqa: PTH116
    return parts if os.access(path, os.F_OK) else {}


def _content_digest(parts: dict[str, tuple[str, os.stat_result]]) -> str:
    digest = hashlib.sha256()
    for role, (file, status) in parts.items():
        try:
            # Merely viewing a file in QGIS leaves statistics, or an empty write-ahead log, beside it.
            if role.endswith(".aux.xml"):
                meaning = _STATISTICS.sub(b"", Path(file).read_bytes())
                if _EMPTY_FRAMEWORK.sub(b"", meaning):
                    digest.update(re.sub(rb"<Metadata>\s*</Metadata>|\s", b"", meaning))
            elif status.st_size:
                with Path(file).open("rb") as content:
                    digest.update(role.encode() + hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise UnusableImageryError(
                f"{file} cannot be read: {error.strerror}. Check its permissions.", file
            ) from error
    return digest.hexdigest()[:32]
