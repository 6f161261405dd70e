"""What the report's map viewer is given: for each experiment its layers, and for each layer a frame per year."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from releve.warehouse.export.geotiff import extent_of
from releve.warehouse.export.legend import REJECTED
from releve.warehouse.export.rasters import CHANGE, CLASS, MEASURES, Raster, class_rasters, other_rasters, shown_name
from releve.warehouse.export.results import Results
from releve.warehouse.grid import Grid, Window
from releve.warehouse.ground import cell_steps_m
from releve.warehouse.pictures import bands_to_show
from releve.warehouse.report.backdrop import Backdrop
from releve.warehouse.report.figures.spectra import band_wavelengths
from releve.warehouse.report.previews import pieces_of, read_preview, shapes_within, windows_with_data
from releve.warehouse.storage.maps import StoredMap
from releve.warehouse.study import Study

# Even if no cell could be compressed, that many stay under 25 MB in base64, with room for the rest of the page.
_CELLS_IN_ALL, _CELLS_IN_A_FRAME = 16_000_000, 4_000_000
_PIECES_IN_ALL = 1_000
_DESCRIPTIONS = {
    CLASS: "Choose a class to see it alone.",
    CHANGE: "Ground that was seen in both years, by the class that it changed to.",
    "rejected": "Ground that was seen, but is too uncertain to be given a class.",
}
_REJECTED_ALONE = REJECTED._replace(colour="#ff2da0")


class Viewer:
    def __init__(self, study: Study, results: Results) -> None:
        self._study, self._results, self._shown = study, results, study.manifest.shown()
        maps = class_rasters(results)
        self._rasters = [*maps, *other_rasters(results)]
        self._most_cells = min(_CELLS_IN_A_FRAME, _CELLS_IN_ALL // max(1, len(self._rasters) + len(maps)))
        self._most_pieces = max(4, _PIECES_IN_ALL // max(1, len(maps)))
        self._layouts: dict[int, tuple[Grid, list[Window]]] = {}
        self._metres_per_unit: dict[str, tuple[float, float]] = {}
        self._backdrop_numbers: dict[object, int] = {}
        self._backdrops: list[dict[str, Any]] = []
        self._cells: list[str] = []

    def data(self, experiments: Sequence[str]) -> dict[str, Any]:
        layers = {name: own for name in experiments if (own := self._layers(name))}
        return {"experiments": layers, "cells": self._cells, "backdrops": self._backdrops}

    def _layers(self, experiment: str) -> list[dict[str, Any]]:
        layers = []
        for name in (CLASS, CHANGE, *MEASURES):
            rasters = [
                own for own in self._rasters if (own.layer, own.maps[0].details["experiment"]) == (name, experiment)
            ]
            if not rasters:
                continue
            # The last is the one that is shown first: the latest year, or the longest period.
            rasters.sort(key=lambda own: (own.maps[-1].details["year"], -own.maps[0].details["year"]))
            frames, values = zip(*map(self._frame, rasters), strict=True)
            first, present = rasters[0], set().union(*values)
            if name == CLASS or present != {first.nodata}:
                layers.append(_layer(name, first, present, frames))
            if name == CLASS and REJECTED.value in present:
                layers.append(_layer("rejected", Raster(CLASS, first.maps, [_REJECTED_ALONE]), present, frames))
        return layers

    def _frame(self, raster: Raster) -> tuple[dict[str, Any], set[int]]:
        earlier, details = raster.maps[0], raster.maps[-1].details
        if id(earlier) not in self._layouts:
            stored = StoredMap(self._study.root, earlier)
            windows = windows_with_data(stored, earlier.details["n_cells"])
            self._layouts[id(earlier)] = stored.grid, pieces_of(windows, self._most_pieces)
        grid, pieces = self._layouts[id(earlier)]
        shapes = shapes_within([piece.shape for piece in pieces], self._most_cells)
        cells, values = read_preview(self._study.root / raster.path, extent_of(pieces), pieces, shapes)
        self._cells.append(cells)
        return {
            "maps": [[entry.details["year"], entry.details["sensor"]] for entry in raster.maps],
            "crs": list(self._scales(grid, pieces)).index(grid.crs),
            "pieces": [[*self._box_m(grid, piece), *shape] for piece, shape in zip(pieces, shapes, strict=True)],
            "thinning": round(pieces[0].width / shapes[0][1], 1),
            "cells": len(self._cells) - 1,
            "backdrop": self._backdrop(details["sensor"], details["year"], grid, pieces),
        }, values

    def _scales(self, grid: Grid, pieces: Sequence[Window]) -> dict[str, tuple[float, float]]:
        """Metres per unit of x and y in each CRS, as in the middle of its first map."""
        if grid.crs not in self._metres_per_unit:
            extent = extent_of(pieces)
            middle = Window(extent.row + extent.height // 2, extent.col + extent.width // 2, 1, 1)
            steps = cell_steps_m(grid, middle)[:, :, 0, 0]
            across = float(np.hypot(*steps[:, 0])) or 1
            down = abs(float(np.linalg.det(steps))) / across or 1
            self._metres_per_unit[grid.crs] = across / grid.cell_width, down / grid.cell_height
        return self._metres_per_unit

    def _box_m(self, grid: Grid, piece: Window) -> list[float]:
        """Left, top, width and height, with y running down as on a screen."""
        (across, down), corner = self._metres_per_unit[grid.crs], grid.transform(piece)
        box = (
            corner.c * across,
            -corner.f * down,
            piece.width * grid.cell_width * across,
            piece.height * grid.cell_height * down,
        )
        return [round(metres, 4) for metres in box]

    def _backdrop(self, sensor: str, year: int, grid: Grid, pieces: list[Window]) -> int | None:
        key = sensor, year, grid, tuple(pieces)
        if key in self._backdrop_numbers:
            return self._backdrop_numbers[key]
        pixels, wavelengths = self._shown.get(f"pixels/{sensor}/{year}"), band_wavelengths(self._results, sensor)
        if not (pixels and wavelengths):
            return None
        bands = bands_to_show(wavelengths)
        backdrop = Backdrop(self._study.root, pixels.details, grid, bands, self._study.threads)
        caption = f"Imagery: {sensor}, {year}, {bands}."
        self._backdrop_numbers[key] = len(self._backdrops)
        self._backdrops.append({"caption": caption, "pictures": backdrop.pictures(pieces, self._most_cells)})
        return self._backdrop_numbers[key]


def _layer(name: str, raster: Raster, present: set[int], frames: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "name": name,
        "title": {CLASS: "Classes", "rejected": "Rejected ground"}.get(name, name.capitalize()),
        "description": MEASURES[name].description if raster.is_measure else _DESCRIPTIONS[name],
        "isMeasure": raster.is_measure,
        "colours": raster.colours(),
        "legend": [
            [entry.value, shown_name(raster, entry), entry.colour, entry.status]
            for entry in raster.legend
            if raster.is_measure or entry.value in present
        ],
        "frames": frames,
    }
