"""The cells or objects that one year's labels could give as samples."""

from typing import TYPE_CHECKING

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.cells import (
    ShapeCells,
    cells_inside,
    cells_touched,
    central_cells,
    concatenate,
    only,
    shares_inside,
)
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import CELL_TOLERANCE
from releve.warehouse.region import on_grid

if TYPE_CHECKING:
    from releve.warehouse.units.unit_file import UnitFile

# Enough that a polygon which is mostly under cloud still fills its cap.
_CANDIDATES_PER_SAMPLE = 25


class Candidates:
    def __init__(self, experiment: Experiment, shapes: NDArray, classes: NDArray, imagery: shapely.Geometry) -> None:
        """Shapes and imagery are in the study's CRS."""
        self._settings = experiment.settings
        self.shapes = shapes
        """From here on in cell units, shrunk and cut to the imagery. None where a label is lost."""
        self.lost_at = np.full(len(shapes), "", object)
        """The step at which each label was lost, or nothing."""
        self.is_smaller_than_cell = np.zeros(len(shapes), bool)
        self.overlap, self.box_overlap = np.full((2, len(shapes)), np.nan)
        """Of a drawn polygon with the delineated object that stands for it, as intersection over union."""
        is_polygon = shapely.get_dimensions(shapes) == 2
        if buffer := self._settings.sampling.inward_buffer_m:
            shapes[is_polygon] = shapely.buffer(shapes[is_polygon], -buffer)
            self._lose(shapely.is_empty(shapes), "inward_buffer")
        shapely.prepare(imagery)
        is_cut = ~shapely.contains(imagery, shapes)
        shapes[is_cut] = shapely.intersection(shapes[is_cut], imagery)
        self._lose(shapely.is_empty(shapes) | (is_polygon & (shapely.area(shapes) == 0)), "off_imagery")
        if self._settings.classes:
            self._lose(~np.isin(classes, self._settings.classes), "class_not_used")
        self.shapes = on_grid(shapes, experiment.study.crs, experiment.grid)

    def as_pixels(self) -> tuple[ShapeCells, ShapeCells]:
        """The candidate cells, and all cells that a label lays claim to."""
        inside = self._cells_inside()
        cells = concatenate(
            [
                inside,
                cells_touched(only(self.shapes, shapely.get_dimensions(self.shapes) < 2)),
                central_cells(only(self.shapes, self.is_smaller_than_cell)),
            ]
        )
        return cells, concatenate([cells, self._contested(cells)])

    def are_mixed(self, cells: ShapeCells) -> NDArray[np.bool_]:
        """Which of the candidate cells lie too far outside their polygon. A point or a line has no inside."""
        is_mixed = np.zeros(len(cells.shape), bool)
        if (least := self._settings.sampling.pure_pixels) and self._settings.unit != "object":
            of_polygon = shapely.get_dimensions(self.shapes)[cells.shape] == 2
            is_mixed[of_polygon] = shares_inside(self.shapes, cells.where(of_polygon)) < least - 2 * CELL_TOLERANCE
        return is_mixed

    def as_objects(self, units: "UnitFile") -> ShapeCells:
        """One cell for each label, by which its object is known.

        A point stands for the unit that holds it. So does a polygon where units are delineated, since a model that
        learned from drawn crowns would be validated on other objects than it maps.
        """
        dimensions = shapely.get_dimensions(self.shapes)
        is_marker = (dimensions >= 0) & ((dimensions < 2) | self._settings.objects.are_delineated)
        holders = units.holding(shapely.point_on_surface(only(self.shapes, is_marker)))
        is_drawn = is_marker & (dimensions == 2)
        for overlap, shape_of in ((self.overlap, np.asarray), (self.box_overlap, shapely.envelope)):
            drawn, found = shape_of(self.shapes[is_drawn]), shape_of(holders[is_drawn])
            shared = shapely.area(shapely.intersection(drawn, found))
            overlap[is_drawn] = np.nan_to_num(shared / (shapely.area(drawn) + shapely.area(found) - shared))
        self.shapes[is_marker] = holders[is_marker]
        self._lose(shapely.is_missing(self.shapes), "no_object")
        self._cells_inside()
        return central_cells(self.shapes)

    def _cells_inside(self) -> ShapeCells:
        """Also loses the polygons that hold too few."""
        sampling, is_polygon = self._settings.sampling, shapely.get_dimensions(self.shapes) == 2
        inside = cells_inside(self.shapes, _CANDIDATES_PER_SAMPLE * sampling.max_per_group)
        pixels = np.bincount(inside.shape, inside.stands_for, len(self.shapes))
        self.is_smaller_than_cell = is_polygon & (pixels == 0)
        if sampling.inward_buffer_m:
            self._lose(self.is_smaller_than_cell, "inward_buffer")
        if sampling.min_pixels > 1:
            self._lose(is_polygon & (pixels < sampling.min_pixels), "min_pixels")
        return inside.where((self.lost_at == "")[inside.shape])

    def _lose(self, is_lost: NDArray[np.bool_], step: str) -> None:
        self.lost_at[is_lost & (self.lost_at == "")] = step
        self.shapes[is_lost] = None

    def _contested(self, cells: ShapeCells) -> ShapeCells:
        """Other labels' cells inside the polygons that were thinned, which would otherwise miss their conflicts."""
        shapes, thinned = self.shapes, np.unique(cells.shape[cells.stands_for > 1])
        if not len(thinned):
            return concatenate([])
        polygon, other = shapely.STRtree(shapes).query(shapes[thinned], predicate="intersects")
        overlapping = other[(other != thinned[polygon]) & ~shapely.touches(shapes[thinned[polygon]], shapes[other])]
        near = cells.where(np.isin(cells.shape, overlapping))
        centres = shapely.STRtree(shapely.points(near.col + 0.5, near.row + 0.5))
        polygon, cell = centres.query(shapes[thinned], predicate="contains")
        return near.where(cell)._replace(shape=thinned[polygon])
