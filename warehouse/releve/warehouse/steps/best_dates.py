"""Choosing one date in each month or season."""

from typing import Any

from releve.warehouse.experiment import Experiment
from releve.warehouse.features.calendar import day_of_year, since_start, spans_of
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Database, PartitionedStep, Step
from releve.warehouse.steps.reading import Reading, at_cells
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.spectra import BEST_DATES

_CELLS = 20_000


class BestDates(PartitionedStep):
    """The clearest date of each month or season of a year."""

    name, table = "best_dates", BEST_DATES

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.sampled_partitions if experiment.settings.features.dates in ("monthly", "seasonal") else []

    def needs(self) -> list[Step]:
        return [Reading(self, self.partition).pixels]

    def inputs(self) -> Any:
        return self.experiment.plan.settings.windows, self.experiment.pixel_grid

    def compute(self, db: Database, out: Output) -> None:
        reading, settings = Reading(self, self.partition), self.experiment.plan.settings
        year_starts = self.study.sensors[self.partition.sensor].settings.year_starts
        observations, cells = reading.observations(), reading.even_sample(_CELLS)
        rows = []
        for window, span in zip(settings.windows, spans_of(settings, None, year_starts), strict=True):
            days = [day for day in observations.dates if day and span.holds(day)]
            shares = {day: at_cells(observations, day, [], *cells)[1].mean() for day in days}
            off_centre = {
                day: abs(since_start(day_of_year(day), year_starts) - span.midpoint(year_starts)) for day in days
            }
            ranked = sorted((-round(shares[day], 2), off_centre[day], day) for day in days)
            rows += [
                {"date": day, "window_name": window, "clear_share": shares[day], "is_chosen": rank == 0}
                for rank, (*_, day) in enumerate(ranked)
            ]
        out.entry.details["days"] = sorted(day_of_year(row["date"]) for row in rows if row["is_chosen"])
        out.write(BEST_DATES, rows)

    def chosen(self) -> dict[str, Any]:
        return {"days": self.entry.details["days"]}
