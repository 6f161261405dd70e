"""What a raster says about itself. It is read once, and remembered until the file changes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from affine import Affine

from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Frame, parse_crs
from releve.warehouse.ground import check_crs
from releve.warehouse.imagery.errors import UnusableImageryError
from releve.warehouse.imagery.rasters import is_url
from releve.warehouse.inputs import InputFiles
from releve.warehouse.limits import MAX_GRID_CELLS

T = TypeVar("T")


class Layer(NamedTuple):
    """One band of a file, as the file describes it."""

    index: int  # type: ignore[assignment]
    dtype: str
    subdataset: str | None = None
    label: str = ""
    colour: str = ""
    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    wavelength_nm: float | None = None
    is_bad: bool = False


@dataclass(eq=False)
class Raster:
    """A file's layers that share one frame."""

    path: str
    frame: Frame
    layers: list[Layer]
    mask: str = ""
    """What GDAL's mask reflects beside nodata: "alpha", "mask" or nothing."""
    tags: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    """The files that a virtual raster reads."""

    @cached_property
    def name(self) -> str:
        return bare(self.path).rpartition("/")[2]

    @cached_property
    def stem(self) -> str:
        stem, _, suffix = self.name.rpartition(".")
        return stem if stem and len(suffix) <= 4 and suffix[:1].isalpha() else self.name

    @cached_property
    def folders(self) -> list[str]:
        return bare(self.path).split("/")[:-1]


def raster_digests(rasters: Sequence[Raster], inputs: InputFiles, threads: int) -> dict[Raster, str]:
    """A virtual raster's covers its sources too. A remote file is known by its address."""
    files = {raster: [raster.path, *raster.sources] for raster in rasters}
    local = inputs.digests((path for paths in files.values() for path in paths if not is_url(path)), threads)

    def digest(paths: list[str]) -> str:
        if len(paths) == 1 and paths[0] in local:
            return local[paths[0]]
        return hashlib.sha256("\n".join(local.get(path) or bare(path) for path in paths).encode()).hexdigest()[:32]

    return {raster: digest(paths) for raster, paths in files.items()}


def bare(path: str) -> str:
    """A path without the query of a URL, where a signature changes from day to day."""
    return path.partition("?")[0] if is_url(path) else path


def remembered(inputs: InputFiles, path: str, fact: str, find_out: Callable[[], T]) -> T:
    return (inputs.remember_remote if is_url(path) else inputs.remember)(bare(path), fact, find_out)


def read_rasters(path: str, inputs: InputFiles, default_crs: str | None = None, crs: str | None = None) -> list[Raster]:
    """The raster in a file, or several where an HDF file has several grids.

    `default_crs` fills in a missing coordinate system, and `crs` also replaces the file's own.
    """

    def probe() -> list[dict[str, Any]]:
        from releve.warehouse.imagery import probing

        return probing.read_headers(path, inputs)

    return [
        Raster(
            path,
            _frame(path, header, crs or header["crs"] or default_crs),
            [Layer(**layer) for layer in header["layers"]],
            **{key: header[key] for key in ("mask", "tags", "sources") if key in header},
        )
        for header in remembered(inputs, path, "headers", probe)
    ]


def _frame(path: str, header: dict[str, Any], crs: str | None) -> Frame:
    transform, width, height = Affine(*header["transform"]), header["width"], header["height"]
    if transform.is_identity or transform.is_degenerate:
        raise UnusableImageryError(
            f"{path} is not georeferenced: it does not say where its cells lie. Put its world file beside it, "
            "or orthorectify it first (with gdalwarp if it has control points or RPCs).",
            path,
        )
    if width * height > MAX_GRID_CELLS:
        raise StudyError(
            f"{path} has {width:,} x {height:,} cells, above the limit of {MAX_GRID_CELLS:,}. Cut it to the study area."
        )
    corner = f"x {transform.c:,.10g}, y {transform.f:,.10g}"
    if not crs:
        raise UnusableImageryError(
            f"{path} has no coordinate system. Its corner is at {corner}. Set crs beside its files in "
            'study.toml, such as crs = "EPSG:32633".',
            path,
        )
    if check_crs(crs, f"the settings for {path}").is_geographic and (abs(transform.c) > 361 or abs(transform.f) > 91):
        raise StudyError(
            f"{path} is said to be in degrees ({parse_crs(crs).name}), but its corner is at {corner}. "
            "Give it its true, projected coordinate system."
        )
    return Frame(crs, transform, width, height)
