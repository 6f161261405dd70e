"""Simulated studies of any shape: squares of noisy classes, with plots scattered over them."""

from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio

from from_tests import studies

SQUARE = 32
_ROWS_AT_ONCE = 8 * SQUARE


class Shape(NamedTuple):
    height: int = 320
    width: int = 512
    bands: int = 4
    dates: int = 1
    classes: int = 6
    plots: int = 120
    plot_side: int = 3
    is_tiled: bool = True
    years: tuple[int, ...] = (2020,)


def write_shape(root: Path, shape: Shape, **settings: object) -> Path:
    """`settings` go into the study file as `studies.edit` takes them."""
    random = np.random.default_rng(shape[:-1])
    squares = random.integers(shape.classes, size=(-(-shape.height // SQUARE), -(-shape.width // SQUARE)))
    names = [*studies.BANDS, *(f"band{number}" for number in range(len(studies.BANDS), shape.bands))]
    place = (shape.width, shape.height, shape.bands, studies.CRS, studies.TRANSFORM, "int16")
    (root / "imagery").mkdir(parents=True)
    for number in range(shape.dates):
        spectra = random.integers(1000, 1000 + 1500 / (shape.bands * shape.dates) ** 0.5, (shape.bands, shape.classes))
        for year in shape.years:
            path = root / "imagery" / f"{date(year, 3, 1) + timedelta(240 * number // shape.dates)}.tif"
            with rasterio.open(path, "w", "GTiff", *place, tiled=shape.is_tiled) as file:
                file.descriptions = names
                for top in range(0, shape.height, _ROWS_AT_ONCE):
                    rows = np.arange(top, min(top + _ROWS_AT_ONCE, shape.height))
                    values = spectra.astype(np.int16)[:, squares[rows // SQUARE][:, np.arange(shape.width) // SQUARE]]
                    values += random.integers(-300, 300, values.shape, np.int16)
                    file.write(values, window=((top, top + len(rows)), (0, shape.width)))
    whole = (shape.height // SQUARE, shape.width // SQUARE)
    chosen = np.unravel_index(random.choice(np.prod(whole), shape.plots, replace=False), whole)
    labels = [
        {"class": f"c{squares[at]}", "geometry": studies.box(*SQUARE * np.array(at), shape.plot_side, shape.plot_side)}
        for at in zip(*chosen, strict=True)
    ]
    return studies.small_study(root, labels, years=(), **settings)
