"""A picture of a year's imagery to lay under its map, from the warehouse's pixels."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from releve.warehouse.grid import Grid, Window, same_crs
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.imagery.observations import Observations
from releve.warehouse.parallel import in_order
from releve.warehouse.report.previews import shapes_within

_TRUE_COLOUR_NM = {"red": 645, "green": 555, "blue": 470}
_TOLERANCE_NM = 45
_TILE, _SMALL_CELLS = 512, 50_000
_MOST_PROBED, _MOST_PATCHED = 12, 4
_EMPTY = (233, 237, 237)
"""As the viewer's own background."""


def bands_to_show(wavelengths: Mapping[str, float | None]) -> list[str]:
    """Red, green and blue where the sensor has them, and otherwise its first band in grey."""
    chosen = []
    for colour, wanted in _TRUE_COLOUR_NM.items():
        gaps = {band: 0 if band == colour else abs((nm or 0) - wanted) for band, nm in wavelengths.items()}
        chosen += [band for band in sorted(gaps, key=gaps.__getitem__)[:1] if gaps[band] <= _TOLERANCE_NM]
    return chosen if len(set(chosen)) == 3 else list(wavelengths)[:1]


class Backdrop:
    def __init__(self, root: Path, pixels: dict[str, Any], map_grid: Grid, bands: Sequence[str], threads: int) -> None:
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
        """A picture of each piece of the map, as a data address."""
        boxes = [~self._grid.transform(Window(0, 0, 1, 1)) @ self._map_grid.transform(piece) for piece in pieces]
        sizes = [(box.e * piece.height, box.a * piece.width) for box, piece in zip(boxes, pieces, strict=True)]
        places = [
            (_centres(box.f, size[0], shape[0]), _centres(box.c, size[1], shape[1]))
            for box, size, shape in zip(boxes, sizes, shapes_within(sizes, most_cells), strict=True)
        ]
        days = self._clearest_days(*places[0])
        images = [self._read(days, rows, cols) for rows, cols in places]
        some = np.concatenate(
            [image.reshape(len(image), -1)[:, :: 1 + image.size // 50_000] for image in images], axis=1
        )
        some = some[:, np.isfinite(some).all(axis=0)]
        low, high = (
            np.percentile(some, [1, 99], axis=1).astype(np.float32) if some.size else np.zeros((2, 1), np.float32)
        )
        # A photograph's bytes are made for the eye. Reflectance needs a curve, and each band's haze taken out.
        is_photograph = 2 < high.max() <= 255
        low = np.full_like(low, low.min() / 2) if is_photograph else low
        span = 1.15 * float((high - low).max()) or 1
        # Small pictures are looked at cell by cell, where JPEG's blur would show.
        kind = "png" if sum(image[0].size for image in images) < min(_SMALL_CELLS, most_cells / 3) else "jpeg"
        return [_encoded(image, low[:, None, None], span, 1 if is_photograph else 0.6, kind) for image in images]

    def _clearest_days(self, rows: NDArray, cols: NDArray) -> list[date | None]:
        """Among equally clear ones, the nearer to the middle of the season comes first."""
        days = sorted(self._observations.dates, key=lambda day: day or date.min)
        days = [day for _, day in sorted(enumerate(days), key=lambda own: abs(own[0] - len(days) // 2))]
        probe = Window(int(rows[len(rows) // 2]), int(cols[len(cols) // 2]), 1, 1).padded(_TILE // 4)
        shares = {
            day: self._observations.read(day, [], probe).is_clear.mean() for day in days[:_MOST_PROBED] if days[1:]
        }
        return sorted(days, key=lambda day: -round(20 * shares.get(day, 0)))

    def _read(self, days: Sequence[date | None], rows: NDArray, cols: NDArray) -> NDArray[np.float32]:
        image = np.full((len(self._bands), len(rows), len(cols)), np.nan, np.float32)

        def fill(runs: tuple[slice, slice]) -> None:
            own_rows, own_cols, part = rows[runs[0]], cols[runs[1]], image[:, runs[0], runs[1]]
            window = Window(*map(int, (own_rows[0], own_cols[0], np.ptp(own_rows) + 1, np.ptp(own_cols) + 1)))
            n_seen = 0
            for day in days:
                seen = self._observations.read(day, self._bands, window)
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


def _encoded(image: NDArray[np.float32], low: NDArray, span: float, gamma: float, kind: str) -> str:
    is_empty = np.isnan(image).any(axis=0)
    image -= low
    image /= span
    np.fmin(np.fmax(image, 0, out=image), 1, out=image)
    image **= np.float32(gamma)
    colours = np.empty((*is_empty.shape, 3), np.uint8)
    colours[:] = (image * 255).astype(np.uint8).transpose(1, 2, 0)
    colours[is_empty] = _EMPTY
    Image.fromarray(colours).save(file := BytesIO(), kind, quality=82, subsampling=0)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
