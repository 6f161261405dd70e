"""Writing a simulated scenario as the ordinary files that a user might have, block by block."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
import rasterio.features
import rasterio.windows
import shapely
import shapely.affinity
from numpy.typing import NDArray

from releve.warehouse.demo.noise import Keys, Places, keys_of
from releve.warehouse.errors import StudyError
from releve.warehouse.grid import Grid, Window

SIMULATED = {"SIMULATED": "Made by releve demo. It describes no real place."}
TILE = 128
DEFLATE: Mapping[str, object] = {"compress": "deflate", "zlevel": 1}
ZSTD: Mapping[str, object] = {"compress": "zstd", "zstd_level": 1}  # several times quicker on noisy bands


@dataclass(frozen=True)
class Canvas:
    """A square of cells. `centre` is the point of its CRS from which `Places` are measured."""

    grid: Grid
    size: int
    centre: tuple[float, float]

    @classmethod
    def around(cls, crs: str, x: float, y: float, cell_m: float, size: int) -> "Canvas":
        half = size // 2 * cell_m
        return cls(Grid(crs, x - half, y + half, cell_m, cell_m), size, (x, y))

    def with_cells(self, cell_m: float) -> "Canvas":
        """The same ground in cells of another size. The last ones may reach beyond it."""
        size = math.ceil(self.size * self.grid.cell_width / cell_m)
        return Canvas(replace(self.grid, cell_width=cell_m, cell_height=cell_m), size, self.centre)

    @property
    def window(self) -> Window:
        return Window(0, 0, self.size, self.size)

    @property
    def reach_m(self) -> float:
        """From the centre to the nearest edge."""
        return self.size // 2 * self.grid.cell_width

    def blocks(self, side: int) -> Iterator[Window]:
        for row, col, _, _ in self.window.tiles(side):
            yield Window(row, col, min(side, self.size - row), min(side, self.size - col))

    def places(self, window: Window) -> Places:
        x, y = self.grid.centres(*_rows_and_cols(window))
        return Places(x - self.centre[0], y - self.centre[1])

    def placed(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape drawn around the centre, in the coordinates of the CRS."""
        return shapely.affinity.translate(shape, *self.centre)

    def numbered(self, shapes: Sequence[shapely.Geometry], window: Window) -> NDArray[np.int32]:
        """Which of the placed shapes holds each cell's centre, counted from 1, or 0 for none."""
        near = np.flatnonzero(shapely.intersects(shapes, self.grid.box(window))).tolist()
        numbers = [(shapes[index], index + 1) for index in near]
        return rasterio.features.rasterize(numbers, window.shape, transform=self.grid.transform(window), dtype="int32")


def require_size(size: int, least: int) -> None:
    if size < least:
        raise StudyError(f"Size {size} leaves no room for every simulated class. Use {least} or more.")


def cell_keys(window: Window) -> Keys:
    return keys_of(*_rows_and_cols(window))


def _rows_and_cols(window: Window) -> tuple[NDArray, NDArray]:
    return window.row + np.arange(window.height)[:, None], window.col + np.arange(window.width)[None]


class Rasters(ExitStack):
    """GeoTIFFs in a folder, each made by its first block and closed with the others."""

    def __init__(self, folder: Path, canvas: Canvas, compression: Mapping[str, object] = DEFLATE) -> None:
        super().__init__()
        self._folder, self._canvas, self._compression = folder, canvas, compression
        self._crs = rasterio.CRS.from_user_input(canvas.grid.crs)
        self._open: dict[str, Any] = {}
        # By default GDAL holds written tiles until they fill a twentieth of the machine's memory.
        self.enter_context(rasterio.Env(GDAL_CACHEMAX=32 * 2**20, GDAL_DISABLE_READDIR_ON_OPEN=True))

    def write(
        self,
        name: str,
        window: Window,
        bands: Mapping[str, NDArray],
        nodata: int | None = None,
        scales: Sequence[float] | None = None,
    ) -> None:
        """Cells beyond the canvas's right and bottom edges are left out."""
        size = self._canvas.size
        values = np.stack(list(bands.values()))[:, : size - window.row, : size - window.col]
        if name not in self._open:
            path = self._folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            raster = rasterio.open(
                path,
                "w",
                driver="GTiff",
                width=size,
                height=size,
                count=len(bands),
                dtype=values.dtype,
                crs=self._crs,
                transform=self._canvas.grid.transform(self._canvas.window),
                nodata=nodata,
                interleave="band",
                tiled=True,
                blockxsize=TILE,
                blockysize=TILE,
                **self._compression,
            )
            self._open[name] = self.enter_context(raster)
            raster.descriptions = tuple(bands)
            raster.update_tags(**SIMULATED)
            if scales:
                raster.scales = scales
        _, height, width = values.shape
        self._open[name].write(values, window=rasterio.windows.Window(window.col, window.row, width, height))


class Truth:
    """The true classes of a scenario: a raster per year, and their areas within a boundary."""

    def __init__(self, canvas: Canvas, boundary: shapely.Polygon, classes: Iterable[str]) -> None:
        self._canvas, self._boundary, self._classes = canvas, boundary, list(classes)
        self._counts: dict[int, NDArray] = {}

    def add(self, rasters: Rasters, year: int, window: Window, codes: NDArray) -> None:
        """Codes count the classes from 1. Ground with code 0 has no class."""
        rasters.write(f"truth/classes_{year}.tif", window, {"class": codes.astype(np.uint8)}, nodata=0)
        inside = codes[self._canvas.numbered([self._boundary], window) > 0]
        self._counts[year] = self._counts.get(year, 0) + np.bincount(inside, minlength=len(self._classes) + 1)

    def write_areas(self, folder: Path) -> None:
        cell_m2 = self._canvas.grid.cell_width**2
        rows = [
            {"year": year, "class": name, "area_m2": round(count * cell_m2)}
            for year, counts in self._counts.items()
            for name, count in zip(self._classes, counts[1:], strict=True)
        ]
        write_table(folder / "truth/areas.csv", rows)


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_shapes(
    path: Path,
    shapes: Sequence[shapely.Geometry] | NDArray,
    crs: str,
    columns: Mapping[str, Sequence | NDArray],
    to_crs: str | None = None,
    mode: str = "w",
) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    geopandas.GeoDataFrame(columns, geometry=list(shapes), crs=crs).to_crs(to_crs or crs).to_file(
        path, mode=mode, metadata=SIMULATED
    )
