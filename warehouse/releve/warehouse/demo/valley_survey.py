"""A simulated field survey: round plots in uniform ground, revisited each year, now and then mislabelled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.demo.files import Canvas, cell_keys, write_shapes
from releve.warehouse.demo.noise import Noise
from releve.warehouse.grid import Window

PLOT_CELLS = 4  # across
MISLABELLED_SHARE = 0.02


class Survey:
    """Draws the same number of plots from each class of the middle year, as the blocks go by."""

    def __init__(self, noise: Noise, canvas: Canvas, boundary: shapely.Polygon, plots_per_class: int) -> None:
        self._noise, self._canvas, self._plots_per_class = noise, canvas, plots_per_class
        self._radius_m = 0.48 * PLOT_CELLS * canvas.grid.cell_width
        self._allowed = boundary.buffer(-self._radius_m)
        self._plots: list[NDArray] = []  # columns: lot, x, y, then a class code per year

    def consider(self, window: Window, codes: NDArray) -> None:
        """`codes` has a layer per year, with 0 for unsurveyed ground. The window starts on a plot's corner."""
        rows, cols = window.height // PLOT_CELLS, window.width // PLOT_CELLS
        squares = codes[:, : rows * PLOT_CELLS, : cols * PLOT_CELLS]
        squares = squares.reshape(len(codes), rows, PLOT_CELLS, cols, PLOT_CELLS)
        row, col = np.nonzero((squares == squares[:, :, :1, :, :1]).all(axis=(0, 2, 4)) & squares.all(axis=(0, 2, 4)))
        row, col, middle = row * PLOT_CELLS, col * PLOT_CELLS, (PLOT_CELLS - 1) / 2
        x, y = self._canvas.grid.centres(window.row + row + middle, window.col + col + middle)
        lots = self._noise.uniform(cell_keys(window)[row, col])
        found = np.column_stack([lots, x, y, codes[:, row, col].T])[shapely.contains_xy(self._allowed, x, y)]

        plots = np.concatenate([*self._plots, found])
        plots = plots[np.lexsort(plots[:, 2::-1].T)]
        strata = plots[:, 3 + len(codes) // 2]
        self._plots = [plots[strata == code][: self._plots_per_class] for code in np.unique(strata)]

    def write(self, path: Path, years: Sequence[int], classes: Sequence[str]) -> None:
        plots = np.concatenate(self._plots)
        labels = plots[:, 3:].T.astype(int).ravel() - 1
        draws = self._noise.generator()
        wrong = draws.choice(labels.size, round(MISLABELLED_SHARE * labels.size), replace=False)
        labels[wrong] = (labels[wrong] + draws.integers(1, len(classes), wrong.size)) % len(classes)
        circles = shapely.buffer(shapely.points(plots[:, 1:3]), self._radius_m, quad_segs=4)
        columns = {
            "plot": [f"P{number + 1:04}" for number in range(len(plots))] * len(years),
            "class": [classes[label] for label in labels],
            "year": np.repeat(years, len(plots)).tolist(),
        }
        write_shapes(path, list(circles) * len(years), self._canvas.grid.crs, columns)
