"""Outlining the patches of a map strip by strip. Only the patches that reach the current strip are in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.export.geotiff import extent_of
from releve.warehouse.export.legend import NODATA
from releve.warehouse.grid import Window
from releve.warehouse.region import trace

STRIP_CELLS = 2**21


@dataclass(eq=False)
class _Patch:
    value: int
    parts: list[shapely.Polygon]
    joined_to: "_Patch | None" = None

    def whole(self) -> "_Patch":
        patch = self
        while patch.joined_to:
            patch = patch.joined_to
        return patch

    def join(self, other: "_Patch") -> None:
        smaller, larger = sorted((self.whole(), other.whole()), key=lambda patch: len(patch.parts))
        if smaller is not larger:
            larger.parts += smaller.parts
            smaller.parts, smaller.joined_to = [], larger

    def outline(self) -> shapely.Polygon:
        # Simplifying by nothing drops the vertices that the seams leave on straight edges.
        return (
            shapely.simplify(shapely.union_all(self.parts), 0, preserve_topology=False)
            if self.parts[1:]
            else self.parts[0]
        )


def outlines(
    read: Callable[[Window], NDArray[np.uint8]], windows: Sequence[Window]
) -> Iterator[tuple[list[int], NDArray]]:
    """Batches of values and polygons, in columns and rows. Cells that share only a corner are not one patch."""
    extent = extent_of(windows)
    height = max(1, STRIP_CELLS // extent.width)
    waiting: list[_Patch] = []
    last_row: dict[int, _Patch] = {}
    for top in range(extent.row, extent.row + extent.height, height):
        band = extent._replace(row=top, height=height)
        patches: list[_Patch] = []
        above, last_row = last_row, {}
        if parts := [part for window in windows if (part := window.overlap(band))]:
            strip = extent_of(parts)
            cells = read(strip)
            values, polygons = trace(cells, cells != NODATA, strip)
            patches = [_Patch(value, [polygon]) for value, polygon in zip(values, polygons, strict=True)]
            for col, number in _along(polygons, strip, top) if above else ():
                if col in above and above[col].value == values[number]:
                    above[col].join(patches[number])
            if top + height < extent.row + extent.height:
                last_row = {col: patches[number] for col, number in _along(polygons, strip, top + height - 1)}
        still_open = dict.fromkeys(patch.whole() for patch in last_row.values())
        if done := [patch for patch in chain(waiting, patches) if not patch.joined_to and patch not in still_open]:
            yield [patch.value for patch in done], np.array([patch.outline() for patch in done])
        waiting = list(still_open)


def _along(polygons: NDArray, window: Window, row: int) -> Iterator[tuple[int, int]]:
    """For each cell of a row that is in a polygon: its column, and the polygon's number."""
    centres = shapely.points(window.col + 0.5 + np.arange(window.width), row + 0.5)
    numbers, cells = shapely.STRtree(centres).query(polygons, "contains")
    return zip((window.col + cells).tolist(), numbers.tolist(), strict=True)
