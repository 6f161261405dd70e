"""A picture of a year's imagery to lay under its map, from the warehouse's pixels."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window, same_crs
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.imagery.observations import Observations
from releve.warehouse.parallel import in_order
from releve.warehouse.pictures import ShownBands, clearest_days, data_urls
from releve.warehouse.report.previews import shapes_within

_TILE, _SMALL_CELLS = 512, 50_000
_MOST_PATCHED = 4


class Backdrop:
    def __init__(self, root: Path, pixels: dict[str, Any], map_grid: Grid, bands: ShownBands, threads: int) -> None:
        """`pixels` are the details of the year's pixels in the manifest."""
        self._map_grid, self._bands, self._threads = map_grid, bands, threads
        self._grid = Grid(**pixels["grid"])
        if not same_crs(self._grid.crs, map_grid.crs):
            ratio = nominal_cell_size_m(self._grid) / nominal_cell_size_m(map_grid)
            self._grid = Grid(
                map_grid.crs, map_grid.left, map_grid.top, map_grid.cell_width * ratio, map_grid.cell_height * ratio
            )
        self._observations = Observations(root, pixels, self._grid, "nearest")

    def pictures(self, pieces: Sequence[Window], most_cells: int) -> list[str]:
        """A picture of each piece of the map, as a data URL."""
        boxes = [~self._grid.transform(Window(0, 0, 1, 1)) @ self._map_grid.transform(piece) for piece in pieces]
        sizes = [(box.e * piece.height, box.a * piece.width) for box, piece in zip(boxes, pieces, strict=True)]
        places = [
            (_centres(box.f, size[0], shape[0]), _centres(box.c, size[1], shape[1]))
            for box, size, shape in zip(boxes, sizes, shapes_within(sizes, most_cells), strict=True)
        ]
        rows, cols = places[0]
        middle = Window(int(rows[len(rows) // 2]), int(cols[len(cols) // 2]), 1, 1).padded(_TILE // 4)
        days = clearest_days(self._observations, middle)
        images = [self._read(days, rows, cols) for rows, cols in places]
        # Small pictures are looked at cell by cell, where JPEG's blur would show.
        kind = "png" if sum(image[0].size for image in images) < min(_SMALL_CELLS, most_cells / 3) else "jpeg"
        return data_urls(images, self._bands, kind)

    def _read(self, days: Sequence[date | None], rows: NDArray, cols: NDArray) -> NDArray[np.float32]:
        image = np.full((len(self._bands.names), len(rows), len(cols)), np.nan, np.float32)

        def fill(runs: tuple[slice, slice]) -> None:
            own_rows, own_cols, part = rows[runs[0]], cols[runs[1]], image[:, runs[0], runs[1]]
            window = Window(*map(int, (own_rows[0], own_cols[0], np.ptp(own_rows) + 1, np.ptp(own_cols) + 1)))
            n_seen = 0
            for day in days:
                seen = self._observations.read(day, self._bands.names, window)
                values = seen.values.take(own_rows - window.row, 1).take(own_cols - window.col, 2)
                np.copyto(part, values, where=np.isnan(part))
                n_seen += bool(seen.is_observed.any())
                if n_seen == _MOST_PATCHED or not np.isnan(part).any():
                    break

        tiles = [(down, across) for down in _by_tile(rows) for across in _by_tile(cols)]
        list(in_order(fill, tiles, self._threads if tiles[4:] else 1))
        return image


def _centres(start: float, length: float, count: int) -> NDArray[np.int64]:
    return np.floor(start + (np.arange(count) + 0.5) * length / count).astype(np.int64)


def _by_tile(cells: NDArray) -> list[slice]:
    starts = np.unique(cells // _TILE, return_index=True)[1].tolist()
    return list(map(slice, starts, [*starts[1:], len(cells)]))
