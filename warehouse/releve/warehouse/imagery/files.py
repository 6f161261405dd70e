"""From the files, folders and patterns that a user names to the rasters among them."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles

_RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".hdf", ".img", ".vrt", ".asc")
_ENVI_SUFFIXES = ("", ".dat", ".bsq", ".bil", ".bip", ".raw", ".envi", ".img")
_WORLD_FILES = {".jpg": ".jgw", ".png": ".pgw"}
_STUDY_OUTPUTS = ("out/", "warehouse/", "reference/")


def find_rasters(patterns: Iterable[str], inputs: InputFiles, exclude: Iterable[str] = ()) -> list[str]:
    """Paths as a study stores them, sorted. Folders are searched to any depth, and sidecars passed over."""
    found: set[str] = set()
    for pattern in patterns:
        paths = set(matches(pattern, inputs))
        if not paths:
            if not glob.has_magic(pattern) and not inputs.path(pattern).exists():
                raise inputs.missing(pattern)
            raise StudyError(
                f'No raster matches "{pattern}" (GeoTIFF, JPEG 2000, ENVI, HDF4, VRT). Paths are relative to '
                f"the study folder, {inputs.root}. Use ** to look in subfolders, and unpack archives first."
            )
        found |= paths
    kept = found.difference(*(matches(pattern, inputs) for pattern in exclude))
    if not kept:
        raise StudyError(f"exclude leaves none of the {len(found)} files. Narrow it in study.toml.")
    return sorted(kept)


def matches(pattern: str, inputs: InputFiles) -> Iterator[str]:
    if is_url(pattern):
        yield pattern
        return
    literal = inputs.path(pattern)
    if literal.is_file():
        yield inputs.text(_envi_data(literal) if literal.suffix.lower() == ".hdr" else literal)
        return
    # A folder may have brackets in its name, so the part of the pattern that exists is taken literally.
    base = next(folder for folder in (literal, *literal.parents) if folder.is_dir())
    rest = "**/*" if base == literal else str(literal.relative_to(base))
    is_in_outputs = f"{inputs.text(base)}/".startswith(_STUDY_OUTPUTS)
    for name in glob.iglob(rest, root_dir=base, recursive=True):  # noqa: PTH207
        path = f"{base}{os.sep}{name}"
        if _is_raster(path):
            if is_in_outputs or not inputs.text(path).startswith(_STUDY_OUTPUTS):
                yield inputs.text(path)
        elif base != literal and "**" not in rest and Path(path).is_dir():
            yield from matches(path, inputs)


def _is_raster(path: str) -> bool:
    if path.lower().endswith(_RASTER_SUFFIXES):
        return True
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix in _WORLD_FILES:
        return any(file.with_suffix(world).exists() for world in (_WORLD_FILES[suffix], ".wld"))
    headers = (file.with_suffix(".hdr"), file.with_suffix(".HDR"), Path(f"{path}.hdr"))
    return suffix in _ENVI_SUFFIXES and file.is_file() and any(header.exists() for header in headers)


def _envi_data(header: Path) -> Path:
    for suffix in _ENVI_SUFFIXES:
        if header.with_suffix(suffix).is_file():
            return header.with_suffix(suffix)
    raise StudyError(f"{header} is an ENVI header without its data file. Put the two side by side.")
