"""Keeping `out/` in step with the warehouse. A file that would come out the same is not written again."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from releve.warehouse.errors import StudyError
from releve.warehouse.export.files import VERSION, File
from releve.warehouse.export.maps import class_map_files, other_raster_files, polygon_files
from releve.warehouse.export.results import Results, open_results
from releve.warehouse.export.tables import EXPORTED_TABLES, csv_files, workbook_file
from releve.warehouse.report.staleness import staleness_notice
from releve.warehouse.storage.layout import OUT, WORKING, refuse_links, replacing, walk
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.study import Study

__all__ = ["EXPORTED_TABLES", "REPORT", "export", "export_maps_and_tables"]

REPORT = OUT / "report.html"
_WRITTEN = WORKING / "exports.json"
_WHOLE = "study"
"""Among the files' fingerprints, that of everything from which they come."""


def export(study: Study, polygons: bool = False) -> list[Path]:
    """Returns all exported files, relative to the study folder. `polygons` also outlines large or speckled maps."""
    notice = staleness_notice(study.manifest)
    state = fingerprint(_state(study), notice)

    def files(results: Results) -> Iterator[File]:
        from releve.warehouse.report.page import write_report

        yield from class_map_files(study, results)
        yield from other_raster_files(study, results)
        yield from polygon_files(study, results, even_if_slow=polygons)
        yield from csv_files(results)
        yield workbook_file(results)
        yield File(REPORT, state, lambda path: write_report(path, study, results, notice))

    return _keep_current(study, files, fingerprint(state, polygons))


def export_maps_and_tables(study: Study) -> list[Path]:
    """Only the class maps and the CSV files."""
    return _keep_current(
        study, lambda results: chain(class_map_files(study, results), csv_files(results)), _state(study)
    )


def _state(study: Study) -> str:
    entries = [(entry.digest(), entry.notes) for entry in study.manifest.shown().values()]
    return fingerprint(VERSION, entries, study.settings.model_dump(exclude={"compute"}), study.root.name)


def _keep_current(study: Study, files: Callable[[Results], Iterator[File]], state: str) -> list[Path]:
    root = study.root
    if not study.manifest.entries:
        raise StudyError(f"{root} has no results to export yet. Build them with `releve run`.")
    earlier = json.loads((root / _WRITTEN).read_bytes()) if (root / _WRITTEN).exists() else {}
    present = {Path(entry.path).relative_to(root).as_posix() for entry in walk(root / OUT) if entry.is_file()}
    if earlier.pop(_WHOLE, None) == state and earlier.keys() <= present:
        return list(map(Path, earlier))
    refuse_links(root)
    written: dict[str, str] = {}
    try:
        with open_results(study) as results:
            for file in files(results):
                name, content = file.path.as_posix(), fingerprint(VERSION, file.content)
                if earlier.get(name) != content or name not in present:
                    if not file.is_wanted:
                        continue
                    _write(root, file)
                written[name] = content
    except BaseException:
        # Otherwise a file that was replaced would later pass for its earlier version.
        _record(root, earlier | written)
        raise
    # A map of a year or experiment that is gone must not pass for a current one.
    for name in (earlier.keys() - written.keys()) & present:
        (root / name).unlink()
    _record(root, written | {_WHOLE: state})
    return list(map(Path, written))


def _write(root: Path, file: File) -> None:
    try:
        with replacing(root / file.path) as unfinished:
            file.write(unfinished)
    except PermissionError:
        raise StudyError(
            f"{root / file.path} cannot be replaced. Close it in Excel or QGIS, check that its folder can be written "
            "to, and run `releve export`."
        ) from None


def _record(root: Path, written: dict[str, str]) -> None:
    with replacing(root / _WRITTEN) as unfinished:
        unfinished.write_text(json.dumps(written))
