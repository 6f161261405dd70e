"""Whether the results are those of today's settings and input files, as far as the last look could tell."""

from releve.warehouse.report.words import series, spaced
from releve.warehouse.storage.manifest import Manifest


def staleness_notice(manifest: Manifest) -> str:
    """Empty if they are."""
    shown = manifest.shown()
    kinds: dict[str, dict[str, None]] = {"Failed": {}, "Out of date": {}, "Not computed yet": {}}
    for key, (state, _) in reversed((manifest.behind or {}).items()):
        parts = key.split("/")
        kind = "Failed" if state == "failed" else "Out of date" if key in shown else "Not computed yet"
        kinds[kind][spaced(parts[-3] if parts[2:] else parts[-1])] = None
    lists = [f"{kind}: {series(names, 4)}." for kind, names in kinds.items() if names]
    if not lists:
        return ""
    return (
        f"This report is not up to date. {' '.join(lists)} What follows may not match today's data, or the settings "
        "under Methods. A full “releve run” renews it."
    )
