"""A raster as a cloud-optimised GeoTIFF on its map's own grid, with colours and overviews."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory

from affine import Affine

from releve.warehouse.export.rasters import Raster, shown_name
from releve.warehouse.grid import Window
from releve.warehouse.parallel import in_order
from releve.warehouse.storage.layout import UNFINISHED
from releve.warehouse.storage.maps import StoredMap

_BLOCK = 512


def extent_of(windows: Sequence[Window]) -> Window:
    return reduce(Window.hull, windows or [Window(0, 0, 1, 1)])


def write_geotiff(path: Path, root: Path, raster: Raster, threads: int) -> None:
    import rasterio
    import rasterio.shutil

    with rasterio.Env(GDAL_CACHEMAX=2**25), TemporaryDirectory(dir=path.parent, prefix=UNFINISHED) as folder:
        cells = Path(folder, "cells.tif")
        _write_levels(cells, [StoredMap(root, entry) for entry in raster.maps], raster, threads)
        rasterio.shutil.copy(
            cells, path, driver="COG", blocksize=_BLOCK, overviews="force_use_existing", compress="deflate", level=3,
            sparse_ok=True, bigtiff="if_safer", num_threads=threads,
        )  # fmt: skip


def _write_levels(path: Path, stored: Sequence[StoredMap], raster: Raster, threads: int) -> None:
    """GDAL takes NAME.ovr, NAME.ovr.ovr and so on as the overviews. Its own would be computed for empty ground too."""
    import rasterio

    grid, windows, read = stored[0].grid, stored[0].windows, raster.reader(stored)
    extent = extent_of(windows)
    inside = Window(0, 0, *extent.shape)
    shifted = (window._replace(row=window.row - extent.row, col=window.col - extent.col) for window in windows)
    blocks = sorted({part for window in shifted for tile in window.tiles(_BLOCK) if (part := tile.overlap(inside))})
    steps = [2**level for level in range(1 + ((max(extent.shape) - 1) // _BLOCK).bit_length())]
    with ExitStack() as stack:
        files = [
            stack.enter_context(
                rasterio.open(
                    f"{path}{'.ovr' * level}", "w", "GTiff", -(-extent.width // step), -(-extent.height // step), 1,
                    None if level else grid.crs, grid.transform(extent) @ Affine.scale(step), "uint8",
                    nodata=raster.nodata, tiled=True, blockxsize=_BLOCK, blockysize=_BLOCK, sparse_ok=True,
                )
            )
            for level, step in enumerate(steps)
        ]  # fmt: skip
        files[0].write_colormap(1, {value: (*colour, 255) for value, colour in raster.colours().items()})
        files[0].set_band_description(1, raster.layer)
        if not raster.is_measure:
            files[0].update_tags(1, **{f"class_{entry.value}": shown_name(raster, entry) for entry in raster.legend})
        on_grid = (block._replace(row=block.row + extent.row, col=block.col + extent.col) for block in blocks)
        for block, values in zip(blocks, in_order(read, on_grid, threads if blocks[1:] else 1), strict=True):
            for file, step in zip(files, steps, strict=True):
                kept = values[-block.row % step :: step, -block.col % step :: step]
                row, col = -(-block.row // step), -(-block.col // step)
                if kept.size:
                    file.write(kept, 1, window=((row, row + kept.shape[0]), (col, col + kept.shape[1])))
