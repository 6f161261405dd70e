"""Samples for interpretation: cells that were drawn once, and against which every later map is assessed."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Grid
from releve.warehouse.reference.allocation import FEWEST_FOR_A_VARIANCE
from releve.warehouse.reference.ground import cell_shapes
from releve.warehouse.reference.sheets import REFERENCE, Question, Sheet
from releve.warehouse.region import on_grid
from releve.warehouse.sensor import Partition, first_of_year

if TYPE_CHECKING:
    import pandas as pd


class Sample(Sheet):
    """Stratified and random, or else a systematic grid, which has no strata."""

    parent = REFERENCE / "samples"

    @property
    def strata(self) -> list[dict[str, Any]]:
        """`stratum`, `n_cells` and `area_m2`, as they were drawn."""
        return self.record["strata"]

    @property
    def years(self) -> list[int]:
        return [year for _, year in self.record["partitions"]]

    @property
    def columns(self) -> dict[int, str]:
        """The column to fill in for each year."""
        return {year: f"class_{year}" if len(self.years) > 1 else "class" for year in self.years}

    def questions(self) -> list[Question]:
        return [Question(place, column, year) for year, column in self.columns.items() for place in self.ids]

    def shapes(self, crs: str) -> NDArray:
        rows, cols = (np.array(self.record["places"][name]) for name in ("row", "col"))
        return cell_shapes(Grid(**self.record["grid"]), rows, cols, crs)

    def cells_on(self, grid: Grid) -> tuple[NDArray, NDArray]:
        """Row and column of the cells that hold its centres."""
        centres = on_grid(shapely.centroid(self.shapes(grid.crs)), grid.crs, grid)
        cols, rows = np.floor(shapely.get_coordinates(centres)).astype(np.int64).T
        return rows, cols

    def maps_of(self, experiment: Experiment) -> list[Partition]:
        """The experiment's map for each of its years. None unless the sample can assess them all."""
        owner, mapped = self.record["experiment"], experiment.mapped_partitions
        is_alike = owner == experiment.name or Grid(**self.record["grid"]) == experiment.grid
        if not is_alike and owner in self.study.experiments:
            return []
        drawn = [Partition(*own) for own in self.record["partitions"]]
        found = [own if own in mapped else first_of_year(mapped, own.year) for own in drawn]
        return [] if None in found else [own for own in found if own]

    def interpreted(self, classes: Iterable[str]) -> "pd.DataFrame":
        """One row per place, with its `id`, its `stratum`, and for each year a column that is null where not filled."""
        import pandas as pd

        answers = self.answers(classes)
        filled: dict[int | str, Any] = {
            year: pd.array([answers.get((place, column)) for place in self.ids], "str")
            for year, column in self.columns.items()
        }
        return pd.DataFrame({"id": self.ids, "stratum": self.record["places"].get("stratum", ""), **filled})

    def strata_short_of_units(self, strata_of_units: "pd.Series") -> int:
        """How many strata have too few of these units to show a variance."""
        counts = strata_of_units.value_counts()
        return sum(counts.get(own["stratum"], 0) < min(FEWEST_FOR_A_VARIANCE, own["n_cells"]) for own in self.strata)
