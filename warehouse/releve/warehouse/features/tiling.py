"""How large a tile is, and how many threads each hold one, so that a run fits in memory on any number of cores."""

from typing import NamedTuple

from releve.warehouse.imagery.resampling import TILE

_VALUES_IN_ALL = 3 * 2**26
"""800 MB, which leaves room within 2 GB for the libraries and the models."""
_VALUES_IN_A_TILE = 2**26


class Tiling(NamedTuple):
    tile_size: int
    threads: int


def tiling(width: int, threads: int, has_texture: bool, given_size: int | None) -> Tiling:
    """`width` is the number of values that are held for each cell."""
    # Large tiles spare queries, and the margins for which a tile decodes its neighbours. Texture has the widest.
    share = min(_VALUES_IN_A_TILE, _VALUES_IN_ALL // threads)
    larger = [side for side in (2 * TILE, 4 * TILE)[: 1 + has_texture] if width * side**2 <= share]
    # A stored tile is decoded whole for each part of it that is read, so threads are given up before it is cut.
    smaller = [side for side in (TILE, TILE // 2) if width * side**2 <= _VALUES_IN_ALL]
    size = given_size or max([*larger, *smaller, TILE // 4])
    return Tiling(size, max(1, min(threads, _VALUES_IN_ALL // (width * size**2))))
