"""The views of provenance and freshness. They have no files: each holds its few rows itself."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from releve.sql import literal, query
from releve.warehouse.storage.manifest import Entry, Manifest
from releve.warehouse.tables.declaration import Column
from releve.warehouse.tables.records import FRESHNESS, LINEAGE, PROVENANCE

_SEPARATOR = "\x1f"
_UNSAFE = re.compile(f"[\0{_SEPARATOR}]")


def record_queries(manifest: Manifest, shown: Mapping[str, Entry]) -> dict[str, str]:
    digests = {key: entry.digest() for key, entry in shown.items()}
    return {
        PROVENANCE.name: _provenance(manifest, shown, digests),
        LINEAGE.name: _lineage(shown, digests),
        FRESHNESS.name: _freshness(manifest, shown),
    }


def _provenance(manifest: Manifest, shown: Mapping[str, Entry], digests: Mapping[str, str]) -> str:
    results = [
        _identity(key, entry)
        | {"fingerprint": entry.fingerprint, "digest": digests[key]}
        | {"computed_at": entry.computed_at, "setup": entry.setup}
        for key, entry in shown.items()
    ]
    setups = [{"setup": name, **setup} for name, setup in manifest.setups.items()]
    types = _types(PROVENANCE.columns)
    shared = {"setup": "varchar"} | {name: types.pop(name) for name in ("settings", "software")}
    return (
        f"select * exclude (setup) from ({_inline(results, types | {'setup': 'varchar'})}) "
        f"left join ({_inline(setups, shared)}) using (setup)"
    )


def _lineage(shown: Mapping[str, Entry], digests: Mapping[str, str]) -> str:
    links = [
        {"step": key, "upstream": upstream, "is_replaced": digests.get(upstream) != digest}
        for key, entry in shown.items()
        for upstream, digest in (entry.built_on or {}).items()
    ]
    types = {"step": "varchar", "upstream": "varchar", "is_replaced": "boolean"}
    return f"with links as ({_inline(links, types)}) from (\n{query('lineage')})"


def _freshness(manifest: Manifest, shown: Mapping[str, Entry]) -> str:
    behind, rows = manifest.behind or {}, []
    for key in sorted({*manifest.entries, *behind}):
        state, reason = behind.get(key) or (None if manifest.behind is None else "current", None)
        if state == "current" and key not in shown:
            state, reason = "stale", "It came from an older model or map, or one of its files is gone."
        rows.append(_identity(key, manifest.entries.get(key)) | {"state": state, "reason": reason})
    return _inline(rows, _types(FRESHNESS.columns))


def _identity(key: str, entry: Entry | None) -> dict[str, Any]:
    parts = key.split("/")
    *asset, sensor, year = parts if len(parts) > 2 else [*parts, None, None]
    names = {"step": key, "name": asset[-1], "experiment": asset[0] if asset[1:] else None}
    return names | {"sensor": sensor, "year": year, "tables": list(entry.files) if entry else []}


def _types(columns: Iterable[Column]) -> dict[str, str]:
    return {column.name: column.type for column in columns}


def _inline(rows: list[dict[str, Any]], types: Mapping[str, str]) -> str:
    """One text for each column opens sooner than a constant for each value, and needs no extension as JSON would."""
    columns = []
    for name, kind in types.items():
        joined = _SEPARATOR.join(_UNSAFE.sub(" ", "" if row.get(name) is None else str(row[name])) for row in rows)
        columns.append(f"nullif(unnest(string_split({literal(joined)}, '{_SEPARATOR}')), '')::{kind} as {name}")
    return f"select {', '.join(columns)} limit {len(rows)}"
