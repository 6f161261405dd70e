"""Exporting beside other runs, with a warning for those who only ever see out/."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from releve.warehouse.export.folder import export
from releve.warehouse.storage.layout import OUT, UNFINISHED, replacing, walk
from releve.warehouse.storage.locks import EXPORTING, file_lock
from releve.warehouse.study import Study

WARNING = OUT / "OUT_OF_DATE.txt"


def export_results(study: Study, polygons: bool = False) -> list[Path]:
    with sole_export(study):
        return export(study, polygons)


@contextmanager
def sole_export(study: Study) -> Iterator[None]:
    """Of the latest results, and without what a killed export left."""
    with file_lock(study.root / EXPORTING):
        study.manifest.reload()
        for entry in walk(study.root / OUT):
            if entry.name.startswith(UNFINISHED) and entry.is_file():
                Path(entry.path).unlink()
        _warn(study)
        yield


def _warn(study: Study) -> None:
    manifest = study.manifest
    behind = [
        f"{key} ({state}): {reason}" for key, (state, reason) in (manifest.behind or {}).items() if state != "missing"
    ]
    if not behind:
        (study.root / WARNING).unlink(missing_ok=True)
        return
    heading = "These results do not match the study's inputs, and nor do the files here that come from them.\n"
    with replacing(study.root / WARNING) as path:
        path.write_text("\n".join([heading, *behind, ""]), encoding="utf-8")
