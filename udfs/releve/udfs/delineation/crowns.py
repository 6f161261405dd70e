"""Tree crowns by a watershed of canopy height or image brightness."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from releve.udfs.delineation.segments import Segments

# A crown ends where the surface falls below this share of its top.
HEIGHT_SHARE = 0.5
BRIGHTNESS_SHARE = 0.6
# In typical crown radii. Sun flecks make brightness rougher than height.
HEIGHT_SIGMA = 0.2
BRIGHTNESS_SIGMA = 0.3
TOP_WINDOW = 0.8
SMALLEST_RADIUS = 0.3


@dataclass(frozen=True)
class Crowns:
    """Each cell climbs the smoothed surface to a tree top, which is its crown's seed.

    Cells under `min_value` belong to no crown. Zero must mean ground or darkness, as a crown ends at a share of its
    top's value.
    """

    min_value: float | None
    radius_cells: float
    max_radius_cells: float
    is_height: bool

    @property
    def margin(self) -> int:
        """A crown depends on its own cells, on the window in which each seeks higher ground, and on the smoothing."""
        return int(self.max_radius_cells) + int(self._window) + self._smoothing_reach

    def segment(self, values: NDArray, row: int, col: int) -> Segments:
        """The crowns in `values` (height, width). They do not depend on the array's place on the grid, (row, col)."""
        from releve.udfs.delineation.pieces import connected_pieces
        from releve.udfs.delineation.watershed import basins, uphill_cells

        surface = self._surface(values)
        uphill = uphill_cells(surface, *_offsets_by_distance(self._window))
        tops = np.flatnonzero(uphill == np.arange(uphill.size))
        share = HEIGHT_SHARE if self.is_height else BRIGHTNESS_SHARE
        basin = basins(surface, uphill, tops, float(self.max_radius_cells), share)
        pieces, first_cells = connected_pieces(basin)
        tops = tops[self._is_crown(surface, pieces, tops)]
        label_of_piece = np.zeros(len(first_cells) + 1, np.int32)
        label_of_piece[pieces.flat[tops]] = np.arange(1, len(tops) + 1)
        return Segments(label_of_piece[pieces], *np.divmod(tops, values.shape[1]))

    @property
    def _sigma(self) -> float:
        return self.radius_cells * (HEIGHT_SIGMA if self.is_height else BRIGHTNESS_SIGMA)

    @property
    def _smoothing_reach(self) -> int:
        return math.ceil(2.5 * self._sigma)

    @property
    def _window(self) -> float:
        return max(TOP_WINDOW * self.radius_cells, 1.5)  # 1.5 holds the eight neighbours.

    def _surface(self, values: NDArray) -> NDArray[np.float32]:
        """The Gaussian mean of the known cells, and minus infinity where no crown can be."""
        from scipy.ndimage import gaussian_filter

        def blur(image: NDArray) -> NDArray:
            return gaussian_filter(image, self._sigma, output=np.float64, mode="constant", radius=self._smoothing_reach)

        is_known = np.isfinite(values)
        is_canopy = is_known if self.min_value is None else is_known & (values >= self.min_value)
        # Dividing in double precision and rounding to single keeps a plateau exactly level beside unknown cells.
        surface = np.full(values.shape, -np.inf, np.float32)
        return np.divide(blur(np.where(is_known, values, 0)), blur(is_known), out=surface, where=is_canopy)

    def _is_crown(self, surface: NDArray, pieces: NDArray, tops: NDArray) -> NDArray[np.bool_]:
        """Which tops have a piece that is neither a speck nor level ground, such as a roof or a saturated patch."""
        piece_of_top = pieces.flat[tops]
        cells = np.bincount(pieces.ravel())
        top_value = np.full(len(cells), np.nan, np.float32)
        top_value[piece_of_top] = surface.flat[tops]
        level_cells = np.bincount(pieces[surface == top_value[pieces]], minlength=len(cells))
        typical_cells = math.pi * self.radius_cells**2
        is_speck = cells < max(SMALLEST_RADIUS**2 * typical_cells, 2)
        is_level = level_cells > np.minimum(cells / 2, typical_cells)
        return ~(is_speck | is_level)[piece_of_top]


def _offsets_by_distance(radius: float) -> tuple[NDArray, NDArray, NDArray]:
    """Rows, columns and distances of the other cells within `radius` of a cell, nearest first."""
    rows, cols = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1) - int(radius)
    distances = np.sqrt(rows**2 + cols**2)
    order = np.argsort(distances, kind="stable")[1 : np.count_nonzero(distances <= radius)]
    return rows[order], cols[order], distances[order]
