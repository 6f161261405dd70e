"""The files of `out/maps`."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from releve.warehouse.export.files import File
from releve.warehouse.export.geotiff import write_geotiff
from releve.warehouse.export.rasters import MAPS, Raster, class_rasters, other_rasters
from releve.warehouse.export.results import Results
from releve.warehouse.export.spreadsheet import write_csv
from releve.warehouse.export.styles import write_class_names, write_style
from releve.warehouse.study import Study
from releve.warehouse.tables.maps import OBJECT_MAP

POLYGONS = MAPS / "polygons"
# A compressed map's size follows the length of its class boundaries. Up to here, outlining takes about a second.
_QUICK_BYTES, _QUICK_CELLS = 300_000, 10_000_000


def class_map_files(study: Study, results: Results) -> Iterator[File]:
    rasters = class_rasters(results)
    for raster in rasters:
        yield from _raster_files(study, raster)
        for source in raster.maps[0].files.get(OBJECT_MAP.name, ()):
            yield File(raster.path.with_suffix(".gpkg"), source, partial(_write_objects, study.root / source, raster))
            yield File(raster.path.with_suffix(".parquet"), source, partial(shutil.copyfile, study.root / source))
    if rasters:
        header = ["value", "class", "status", "colour"]
        yield File(MAPS / "legend.csv", results.legend, partial(write_csv, header=header, rows=results.legend))


def other_raster_files(study: Study, results: Results) -> Iterator[File]:
    for raster in other_rasters(results):
        yield from _raster_files(study, raster)


def polygon_files(study: Study, results: Results, even_if_slow: bool) -> Iterator[File]:
    is_wanted = even_if_slow or not _polygons_are_slow(study, results)
    for raster in _of_cells(results):
        path, content = POLYGONS / raster.path.name, _content(raster)
        yield File(path.with_suffix(".gpkg"), content, partial(_write_polygons, study.root, raster), is_wanted)
        yield File(path.with_suffix(".qml"), content, partial(write_style, raster=raster), is_wanted)


def polygon_notes(files: Sequence[Path]) -> list[str]:
    """What to say of an export that left polygons out."""
    maps = [path for path in files if path.parent == MAPS and path.suffix == ".tif"]
    if all({path.with_suffix(".gpkg"), (POLYGONS / path.name).with_suffix(".gpkg")} & {*files} for path in maps):
        return []
    return ["Outlining these maps' classes would be slow. To get them as polygons, use `releve export --polygons`."]


def _polygons_are_slow(study: Study, results: Results) -> bool:
    """Whether outlining the classes would dominate a run. The class maps must have been exported."""
    rasters = _of_cells(results)
    return (
        sum((study.root / raster.path).stat().st_size for raster in rasters) > _QUICK_BYTES
        or sum(raster.maps[0].details["n_cells"] for raster in rasters) > _QUICK_CELLS
    )


def _of_cells(results: Results) -> list[Raster]:
    """An object map has its own shapes."""
    return [raster for raster in class_rasters(results) if OBJECT_MAP.name not in raster.maps[0].files]


def _content(raster: Raster) -> object:
    return [entry.digest() for entry in raster.maps], raster.legend


def _raster_files(study: Study, raster: Raster) -> Iterator[File]:
    path = raster.path
    yield File(path, _content(raster), partial(write_geotiff, root=study.root, raster=raster, threads=study.threads))
    yield File(path.with_suffix(".qml"), raster.legend, partial(write_style, raster=raster))
    if not raster.is_measure:
        yield File(path.with_suffix(".tif.aux.xml"), raster.legend, partial(write_class_names, raster=raster))


def _write_objects(source: Path, raster: Raster, path: Path) -> None:
    from releve.warehouse.export.geopackage import write_objects

    write_objects(path, source, raster.path.stem)


def _write_polygons(root: Path, raster: Raster, path: Path) -> None:
    from releve.warehouse.export.geopackage import write_polygons

    write_polygons(path, root, raster)
