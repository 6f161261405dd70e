"""Choosing the least cloudy days of the year."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from releve.warehouse.cells import central_cells
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import Span, day_of_year
from releve.warehouse.region import Region, on_grid
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.pixels import Pixels
from releve.warehouse.steps.reading import at_cells
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.learning import DAYS

_AREA_CELLS = 20_000


class Days(Step):
    """The days of the year that are clearest over all years, in the study area and at the labels. Chosen once."""

    name, table = "days", DAYS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and experiment.settings.features.least_cloudy else []

    def needs(self) -> Sequence[Step]:
        return [
            self.sibling(Objects),
            *(self.sibling(Pixels, own) for own in self.experiment.sampled_partitions),
        ]

    def fingerprint(self) -> str:
        # New scenes or labels must not change the days under maps that are already in use.
        return fingerprint(
            self.version, self.experiment.settings.sensors, self.experiment.settings.features.least_cloudy
        )

    def compute(self, db: Database, out: Output) -> None:
        experiment, wanted = self.experiment, self.experiment.settings.features.least_cloudy
        assert wanted is not None
        shapes = shapely.from_wkb(db.sql("select st_aswkb(geometry) from objects").to_arrow_table()[0])
        at_labels = central_cells(on_grid(shapes, self.study.crs, experiment.pixel_grid))
        area = Region(experiment.area.shape, experiment.pixel_grid)
        places = {"area": area.lattice(_AREA_CELLS), "labels": (at_labels.row, at_labels.col)}
        shares = {place: self._clear_shares(Span.of(wanted.between, False), *cells) for place, cells in places.items()}
        days = sorted(shares["area"], key=lambda day: (-shares["area"][day] - shares["labels"][day], day))
        if len(days) < wanted.days:
            raise StudyError(
                f"least_cloudy under {experiment.section} asks for {wanted.days} days, but its imagery has only "
                f"{len(days)} between {' and '.join(wanted.between)}. Ask for fewer, or widen the period."
            )
        out.entry.details["days"] = sorted(days[: wanted.days])
        rows: list[dict[str, Any]] = [
            {
                "day_of_year": day,
                "is_chosen": rank < wanted.days,
                **{f"clear_share_{key}": of[day] for key, of in shares.items()},
            }
            for rank, day in enumerate(days)
        ]
        out.write(DAYS, rows)

    def chosen(self) -> dict[str, Any]:
        return {"days": self.entry.details["days"]}

    def _clear_shares(self, span: Span, rows: NDArray, cols: NDArray) -> dict[int, float]:
        """A year without a scene of that day counts as cloudy."""
        partitions = self.experiment.sampled_partitions
        shares: dict[int, float] = defaultdict(float)
        for partition in partitions:
            observations = self.sibling(Pixels, partition).observations(self.experiment.pixel_grid)
            for day in observations.dates:
                if day and span.holds(day):
                    _, is_clear = at_cells(observations, day, [], rows, cols)
                    shares[day_of_year(day)] += np.count_nonzero(is_clear) / max(len(rows), 1) / len(partitions)
        return shares
