"""Superpixels by a variant of simple linear iterative clustering (SLIC)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from releve.udfs.delineation.segments import Segments

# Each update of the centres widens the margin by one spacing.
UPDATES = 3
# A piece under this share of a lattice square is a fragment, which its neighbours absorb.
FRAGMENT_SHARE = 0.25


@dataclass(frozen=True)
class Superpixels:
    """k-means on bands and position, where a cell chooses among the four lattice nodes around it.

    The nodes are `size_cells` apart on the whole grid. Being that far from a centre costs as much as differing from it
    by `compactness` in every band. A segment's seed is its first cell.
    """

    size_cells: float
    compactness: float

    @property
    def margin(self) -> int:
        """In spacings: 1 from a seed to its node, 2 to the furthest centre that decides which cells around the node
        are fragments, 1 for each update of that centre, and a half for the square that it starts from.
        """
        return math.ceil((1 + 2 + UPDATES + 0.5) * self._spacing)

    def segment(self, values: NDArray, row: int, col: int) -> Segments:
        """Segments `values` (bands, height, width), whose first cell is at (row, col) on the whole grid.

        A cell that is NaN in any band belongs to no segment, and every other cell to one.
        """
        from releve.udfs.delineation.pieces import connected_pieces
        from releve.udfs.delineation.slic import Lattice, absorb_fragments, assign_cells, move_centres

        bands, height, width = values.shape
        rows, cols = np.arange(row, row + height), np.arange(col, col + width)
        (node_above, nearest_row), (node_left, nearest_col) = self._nodes_along(rows), self._nodes_along(cols)
        nodes_across = int(node_left[-1]) + 2
        position_weight = bands * (self.compactness / self._spacing) ** 2
        # Node 0 stands for no node.
        lattice = Lattice(rows, cols, 1 + node_above * nodes_across, node_left, nodes_across, position_weight)
        nearest = 1 + nearest_row[:, None] * nodes_across + nearest_col
        squares = np.where(np.isfinite(values).all(axis=0), nearest, 0).astype(np.int32)

        pixels = np.ascontiguousarray(np.moveaxis(values, 0, -1), np.float32)
        centres = np.full((1 + (node_above[-1] + 2) * nodes_across, bands + 2), np.inf)
        nodes = squares.copy()
        for _ in range(1 + UPDATES):
            move_centres(pixels, lattice, nodes, centres)
            assign_cells(pixels, lattice, nodes, centres)

        pieces, _ = connected_pieces(nodes)
        is_small = np.bincount(pieces.ravel()) < FRAGMENT_SHARE * self._spacing**2
        nodes[is_small[pieces] & (nodes > 0)] = -1
        absorb_fragments(pixels, lattice, nodes, centres)
        # What no neighbour could reach, such as an island, is cut along the lattice.
        labels, seeds = connected_pieces(np.where(nodes < 0, squares, nodes))
        return Segments(labels, *np.divmod(seeds, width))

    @property
    def _spacing(self) -> float:
        return max(self.size_cells, 1.0)

    def _nodes_along(self, positions: NDArray) -> tuple[NDArray, NDArray]:
        """The node before each row or column and the node nearest to it, counted from the first of them."""
        half_spacings = np.floor((2 * positions + 1) / self._spacing).astype(np.int64)
        before, nearest = (half_spacings - 1) // 2, half_spacings // 2
        return before - before[0], nearest - before[0]
