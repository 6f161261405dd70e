"""The steps of SLIC on a fixed lattice.

`pixels` is (height, width, bands). `nodes` holds each cell's node, 0 for none. A row of `centres` holds a node's mean
bands, row and column, or infinity if it never had a cell.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from releve.udfs.delineation.pieces import SIDES


class Lattice(NamedTuple):
    """The node above and to the left of cell (r, c) is `row_nodes[r] + col_nodes[c]`."""

    # Positions are those on the whole grid, so that every tile rounds them alike.
    rows: NDArray
    cols: NDArray
    row_nodes: NDArray
    col_nodes: NDArray
    nodes_across: int
    position_weight: float


@njit(nogil=True, cache=True)
def move_centres(pixels: NDArray, lattice: Lattice, nodes: NDArray, centres: NDArray) -> None:
    """Moves each centre to the mean of its cells. One without cells stays."""
    height, width, bands = pixels.shape
    sums = np.zeros(centres.shape)
    counts = np.zeros(len(centres))
    for row in range(height):
        for col in range(width):
            node = nodes[row, col]
            counts[node] += 1
            for band in range(bands):
                sums[node, band] += pixels[row, col, band]
            sums[node, bands] += lattice.rows[row]
            sums[node, bands + 1] += lattice.cols[col]
    for node in range(1, len(centres)):
        if counts[node]:
            for column in range(bands + 2):
                centres[node, column] = sums[node, column] / counts[node]


@njit(nogil=True, cache=True)
def assign_cells(pixels: NDArray, lattice: Lattice, nodes: NDArray, centres: NDArray) -> None:
    """Gives each cell to the nearest centre of the four nodes around it."""
    height, width = nodes.shape
    for row in range(height):
        for col in range(width):
            if nodes[row, col] == 0:
                continue
            corner = lattice.row_nodes[row] + lattice.col_nodes[col]
            least, chosen = np.inf, nodes[row, col]
            for node in (corner, corner + 1, corner + lattice.nodes_across, corner + lattice.nodes_across + 1):
                distance = _distance(pixels, lattice, centres, row, col, node)
                if distance < least:
                    least, chosen = distance, node
            nodes[row, col] = chosen


@njit(nogil=True, cache=True)
def absorb_fragments(pixels: NDArray, lattice: Lattice, nodes: NDArray, centres: NDArray) -> None:
    """Grows the nodes into the cells marked -1, best fit first.

    Growth never crosses a line of nodes, which bounds its reach.
    """
    height, width = nodes.shape
    # An entry is a distance, a cell and the node that claims it.
    claims = [(0.0, 0, 0) for _ in range(0)]
    for cell in range(height * width):
        row, col = cell // width, cell % width
        if nodes[row, col] < 0:
            for down, right in SIDES:
                r, c = row + down, col + right
                if _is_between_same_nodes(lattice, row, col, r, c) and nodes[r, c] > 0:
                    node = int(np.int64(nodes[r, c]))
                    heapq.heappush(claims, (_distance(pixels, lattice, centres, row, col, node), cell, node))
    while claims:
        _, cell, node = heapq.heappop(claims)
        row, col = cell // width, cell % width
        if nodes[row, col] < 0:
            nodes[row, col] = node
            for down, right in SIDES:
                r, c = row + down, col + right
                if _is_between_same_nodes(lattice, row, col, r, c) and nodes[r, c] < 0:
                    heapq.heappush(claims, (_distance(pixels, lattice, centres, r, c, node), r * width + c, node))


@njit(nogil=True, cache=True)
def _is_between_same_nodes(lattice: Lattice, row: int, col: int, other_row: int, other_col: int) -> bool:
    return (
        0 <= other_row < len(lattice.rows)
        and 0 <= other_col < len(lattice.cols)
        and lattice.row_nodes[row] == lattice.row_nodes[other_row]
        and lattice.col_nodes[col] == lattice.col_nodes[other_col]
    )


@njit(nogil=True, cache=True, forceinline=True)
def _distance(pixels: NDArray, lattice: Lattice, centres: NDArray, row: int, col: int, node: int) -> float:
    bands = pixels.shape[2]
    down, right = lattice.rows[row] - centres[node, bands], lattice.cols[col] - centres[node, bands + 1]
    distance = lattice.position_weight * (down * down + right * right)
    for band in range(bands):
        distance += (pixels[row, col, band] - centres[node, band]) ** 2
    return distance
