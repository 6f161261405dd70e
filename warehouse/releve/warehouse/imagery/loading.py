"""Decoding scenes into pixel files, tile by tile."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import rasterio

from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.pixel_files import TileWriter, pixel_rows, pixel_schema
from releve.warehouse.imagery.reading import BandReader, flag_cells
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.imagery.scene import Scene
from releve.warehouse.parallel import in_order
from releve.warehouse.sensor import finest_frame
from releve.warehouse.storage.layout import replacing

_BYTES_PER_TILE = 2**27
_BYTES_OF_ALL_TILES = 2**27
_MOST_SCENES_AT_ONCE = 128
_CACHE_BYTES = (2**25, 2**29)


class Load(NamedTuple):
    scene: Scene
    window: Window
    path: Path


def load_scenes(loads: Sequence[Load], root: Path, grid: Grid, resampling: str, threads: int) -> None:
    """Each file appears whole or not at all."""
    batches = list(_batches(loads))
    with within_memory([[load.scene for load in batch] for batch in batches], threads) as threads:
        # With enough scenes each thread takes whole ones, so that encoding runs in parallel too.
        outer, inner = (threads, 1) if len(batches) >= threads else (1, threads)
        for _ in in_order(lambda batch: _load_together(batch, root, grid, resampling, inner), batches, outer):
            pass


@contextmanager
def within_memory(batches: Sequence[Sequence[Scene]], threads: int) -> Iterator[int]:
    """Bounds GDAL's cache while these are read tile by tile, and gives the number of threads that may do it."""
    sizes = [(_bytes_per_cell(batch), finest_frame(batch[0].original)) for batch in batches]
    # A thread holds several copies of its tile, which for hundreds of bands limits how many can work.
    tile = max((depth * min(TILE**2, frame.width * frame.height) for depth, frame in sizes), default=1)
    threads = min(threads, max(2, _BYTES_OF_ALL_TILES // tile))
    # A file in strips is decoded once only if a row of tiles stays in GDAL's cache.
    row_of_tiles = max((depth * TILE * frame.width for depth, frame in sizes), default=0)
    with rasterio.Env(GDAL_CACHEMAX=int(np.clip(2 * threads * row_of_tiles, *_CACHE_BYTES))):
        yield threads


def _batches(loads: Sequence[Load]) -> Iterator[list[Load]]:
    """The dates of a stack are loaded together, since each block of the file may hold all of them."""
    by_files: dict[object, list[Load]] = {}
    for load in loads:
        key = (frozenset(band.path for band in load.scene.bands), load.window)
        batch = by_files.setdefault(key, [])
        batch.append(load)
        if (
            len(batch) == _MOST_SCENES_AT_ONCE
            or _bytes_per_cell([own.scene for own in batch]) * min(TILE**2, load.window.size) > _BYTES_PER_TILE
        ):
            yield by_files.pop(key)
    yield from by_files.values()


def _bytes_per_cell(scenes: Sequence[Scene]) -> int:
    return sum(np.dtype(band.dtype).itemsize for scene in scenes for band in scene.original.bands)


def _load_together(batch: Sequence[Load], root: Path, grid: Grid, resampling: str, threads: int) -> None:
    schemas = [pixel_schema(load.scene.bands) for load in batch]
    window = batch[0].window
    with ExitStack() as stack:
        reader = stack.enter_context(closing(BandReader(root, grid, resampling)))
        writers = [
            stack.enter_context(closing(TileWriter(stack.enter_context(replacing(load.path)), schema)))
            for load, schema in zip(batch, schemas, strict=True)
        ]

        def decode(tile: Window) -> list[pa.RecordBatch]:
            if batch[0].scene.operations:
                own = [reader.read_scene(load.scene, load.scene.bands, tile) for load in batch]
            else:
                planes = iter(reader.read([band for load in batch for band in load.scene.bands], tile))
                own = [[next(planes) for _ in load.scene.bands] for load in batch]
            return [
                pixel_rows(schema, tile, flag_cells(load.scene, of_scene), of_scene)
                for load, schema, of_scene in zip(batch, schemas, own, strict=True)
            ]

        tiles = (part for tile in window.tiles(TILE) if (part := tile.overlap(window)))
        decoded = stack.enter_context(closing(in_order(decode, tiles, threads)))
        for rows in decoded:
            for writer, of_scene in zip(writers, rows, strict=True):
                writer.write(of_scene)
