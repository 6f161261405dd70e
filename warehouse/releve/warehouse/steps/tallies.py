"""What the steps that summarise maps share: counting cells by zone, and the classes that a setting names."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window, reproject_outline
from releve.warehouse.ground import cell_areas_m2
from releve.warehouse.imagery.resampling import TILE
from releve.warehouse.parallel import in_order
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.storage.maps import StoredMap, outcome_table
from releve.warehouse.zones import WHOLE_AREA, ZoneReader

if TYPE_CHECKING:
    import pyarrow as pa


def named_classes(names: Sequence[str], stored: StoredMap, experiment: Experiment, key: str) -> set[str]:
    """The map's classes that the setting `key` of [summary] names, themselves or by their parent."""
    classes, settings = stored.classes, experiment.study.settings
    known = sorted({*classes, *settings.legend, *settings.parents.values()})
    for name in names:
        if name not in known:
            raise StudyError(
                f'summary.{key} under {experiment.section} names "{name}", which is no class of the map or legend.'
                f"{did_you_mean(name, known)} They are {listing(known)}."
            )
    return {own for own in classes if own in names or settings.parents.get(own) in names}


class TallyStep(Step):
    """A step that counts the cells of maps, zone by zone."""

    def inputs(self) -> Any:
        zones, layers = self.study.settings.layer_zones, self.study.settings.layers
        return zones, [(layers[zone.from_layer], self.study.layer_files[zone.from_layer]) for zone in zones.values()]

    def polygons(self, db: Database) -> dict[str, shapely.Geometry]:
        """The drawn zones, in the grid's CRS."""
        rows = db.execute("select zone, st_aswkb(geometry) from zones where zone != ?", [WHOLE_AREA]).fetchall()
        return {
            name: reproject_outline(shapely.from_wkb(wkb), self.study.crs, self.experiment.grid.crs)
            for name, wkb in rows
        }

    def tally(self, db: Database, maps: dict[str, StoredMap]) -> "pa.Table":
        """Cells and area for each tile, zone and combination of outcomes, which are named by the keys of `maps`.

        Also registers `outcomes`, which all maps of an experiment share.
        """
        import pyarrow as pa

        first = next(iter(maps.values()))
        shape = (len(first.outcomes) + 1,) * len(maps)

        def count(window: Window) -> list[pa.Table]:
            combined = np.zeros(window.shape, np.intp)
            for own in maps.values():
                combined = combined * shape[0] + own.read(window)
            areas, tables = cell_areas_m2(first.grid, window), []
            for zone, part, inside in zones.in_window(window):
                codes, weights = (v[part].ravel() if inside is None else v[part][inside] for v in (combined, areas))
                counts = np.bincount(codes)
                found = np.flatnonzero(counts)
                outcomes = dict(zip(maps, np.unravel_index(found, shape), strict=True))
                sizes = {
                    "n_cells": counts[found],
                    "area_m2": np.bincount(codes, weights)[found].astype(float),
                }
                tables.append(pa.table({"zone": pa.repeat(zone, len(found)), **outcomes, **sizes}))
            return tables

        db.register("outcomes", outcome_table(first.outcomes))
        with closing(ZoneReader(self.study, first.grid, self.polygons(db))) as zones:
            # Sums over the same squares round alike, whatever tiles the map was made in.
            windows = sorted({tile for own in first.windows for tile in own.tiles(2 * TILE)}) or [Window(0, 0, 1, 1)]
            return pa.concat_tables(
                table for tables in in_order(count, windows, self.study.threads) for table in tables
            )
