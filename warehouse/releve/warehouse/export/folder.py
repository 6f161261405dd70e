"""Keeping `out/` in step with the warehouse. A file that would come out the same is not written again."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from releve.warehouse.errors import StudyError
from releve.warehouse.export.geotiff import write_class_names, write_geotiff
from releve.warehouse.export.legend import LegendEntry, legend_of
from releve.warehouse.export.spreadsheet import write_csv
from releve.warehouse.storage.layout import OUT, WORKING, replacing
from releve.warehouse.storage.manifest import Entry, fingerprint
from releve.warehouse.storage.maps import StoredMap
from releve.warehouse.storage.views import view_queries
from releve.warehouse.study import Study
from releve.warehouse.tables import analysis, inputs, learning, maps, survey, validation

_WRITTEN = WORKING / "exports.json"
EXPORTED_TABLES = (
    validation.ACCURACY, validation.CLASS_ACCURACY, validation.ACCURACY_BY_YEAR, validation.CONFUSION, maps.CLASS_AREAS,
    maps.UNCLASSIFIED_AREAS, maps.AREA_CHANGE, maps.MERGED_AREA_CHANGE, maps.TRANSITIONS,
    learning.CLASS_SPECTRA, inputs.LABEL_PROBLEMS, inputs.LABEL_STEPS, validation.MERGED_ACCURACY, maps.CLASS_SHARES,
    validation.COMPARISONS, analysis.IMPORTANCE, analysis.BEST_SUBSETS, analysis.ACCURACY_CURVE,
    validation.REVIEW_QUEUE, survey.PLOT_PHASES, survey.HABITAT_INDICATORS, learning.SELECTED_FEATURES,
)  # fmt: skip


def export(study: Study) -> list[Path]:
    """Returns all exported files, relative to the study folder."""
    root = study.root
    if not study.manifest.entries:
        raise StudyError(f"{root} has no results to export yet. Build them with `releve run`.")
    earlier = json.loads((root / _WRITTEN).read_bytes()) if (root / _WRITTEN).exists() else {}
    written = {}
    for path, content, write in _files(study):
        written[path.as_posix()] = content
        if earlier.get(path.as_posix()) != content or not (root / path).exists():
            with replacing(root / path) as unfinished:
                write(unfinished)
    # A map of a year or experiment that is gone must not pass for a current one.
    for file in (root / OUT).glob("*/*"):
        if file.relative_to(root).as_posix() in earlier.keys() - written.keys():
            file.unlink()
    if written != earlier:
        with replacing(root / _WRITTEN) as unfinished:
            unfinished.write_text(json.dumps(written))
    return list(map(Path, written))


def _files(study: Study) -> Iterator[tuple[Path, str, Callable[[Path], object]]]:
    """Each file, a fingerprint of its content, and how to write it."""
    entries = list(study.manifest.shown().values())
    mapped = [entry for entry in entries if maps.MAP.name in entry.files]
    classes = [name for entry in mapped for name, _, _ in entry.details["outcomes"] if name is not None]
    legend = legend_of(classes, study.settings.legend)
    for entry in mapped:
        path = OUT / "maps" / Path("{experiment}_{sensor}_{year}.tif".format(**entry.details)).name
        yield path, fingerprint(entry.digest(), legend), partial(_write_map, study, entry, legend)
        yield path.with_suffix(".tif.aux.xml"), fingerprint(legend), partial(write_class_names, legend=legend)
        for source in entry.files.get(maps.OBJECT_MAP.name, ()):
            yield path.with_suffix(".gpkg"), source, partial(_write_geopackage, study.root / source, path.stem)
            yield path.with_suffix(".parquet"), source, partial(shutil.copyfile, study.root / source)
    if mapped:
        header = ["value", "class", "status", "colour"]
        yield OUT / "maps" / "legend.csv", fingerprint(legend), partial(write_csv, header=header, rows=legend)
    for table in EXPORTED_TABLES:
        if own := [entry for entry in entries if table.name in entry.files]:
            content = fingerprint([entry.files[table.name] for entry in own])
            yield OUT / "tables" / f"{table.name}.csv", content, partial(_write_table, study, own, table.name)


def _write_map(study: Study, entry: Entry, legend: list[LegendEntry], path: Path) -> None:
    write_geotiff(path, StoredMap(study.root, entry), legend, study.threads)


def _write_geopackage(source: Path, layer: str, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq
    import pyogrio

    with pq.ParquetFile(source) as file:
        crs = json.loads(file.schema_arrow.metadata[b"geo"])["columns"]["geometry"]["crs"]
        batches = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(20_000))
        pyogrio.write_arrow(
            batches, path, layer, "GPKG", geometry_name="geometry", geometry_type="Unknown", crs=json.dumps(crs)
        )


def _write_table(study: Study, entries: list[Entry], name: str, path: Path) -> None:
    with study.cursor() as db:
        rows = db.sql(f"select columns(lambda name: name != 'geometry') from ({view_queries(entries)[name]})")
        write_csv(path, rows.columns, rows.fetchall())
