"""Areas and accuracy, estimated from the interpreted stratified samples."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from releve.sql import query
from releve.warehouse.errors import listing
from releve.warehouse.reference.allocation import Z_95
from releve.warehouse.reference.population import Population
from releve.warehouse.reference.samples import Sample
from releve.warehouse.steps.assessing import AssessingStep, progress_notes
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.objects import Objects
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.reference import ACCURACY_ESTIMATES, AREA_ESTIMATES

if TYPE_CHECKING:
    import pandas as pd

_ARROW = " → "


class AreaEstimates(AssessingStep):
    """Area, change and accuracy with standard errors, from the interpreted stratified samples."""

    name, table, version = "area_estimates", AREA_ESTIMATES, 2

    def samples(self) -> list[Sample]:
        return [own for own in super().samples() if own.strata]

    def compute(self, db: Database, out: Output) -> None:
        areas: list[dict[str, Any]] = []
        accuracies: list[dict[str, Any]] = []
        for sample in self.samples():
            by_year = dict(self.places(db, sample))
            is_done = np.all([own["reference"].notna() for own in by_year.values()], axis=0)
            by_year = {year: own[is_done] for year, own in by_year.items()}
            out.entry.notes += progress_notes(sample, is_done)
            if short := sample.strata_short_of_units(by_year[sample.years[0]]["stratum"]):
                if is_done.any():
                    out.entry.notes.append(
                        f"{sample.name} gives no estimates yet: {short} of its strata lack two interpreted places."
                    )
                continue
            constants = {"sample": sample.name, "n_interpreted": int(is_done.sum()), "n_drawn": len(is_done)}
            for years, terms in self._comparisons(db, sample, by_year):
                db.register("terms", db.sql(terms))
                for rows, found in (
                    (areas, db.sql(query("area_estimates"), params={"z": Z_95})),
                    (accuracies, db.sql("from estimate_accuracy('units', 'strata')")),
                ):
                    rows += [row | constants | years for row in found.to_arrow_table().to_pylist()]
        if rough := {
            row["sample"] for row in areas if row["area_se_m2"] == 0 and row["area_high_m2"] > row["area_low_m2"]
        }:
            out.entry.notes.append(
                f"Some estimates from {listing(sorted(rough))} have a standard error of 0, since no stratum's answers "
                "differ on them. They are not exact: go by their intervals, which allow for errors that it missed."
            )
        out.write(AREA_ESTIMATES, areas)
        out.write(ACCURACY_ESTIMATES, accuracies)

    def _comparisons(
        self, db: Database, sample: Sample, by_year: dict[int, "pd.DataFrame"]
    ) -> Iterator[tuple[dict[str, int | None], str]]:
        """For each year, and then for change: registers `units`, and gives its years and the query of its `terms`."""
        import pandas as pd

        extents = Population([own.stored() for own in self.maps(sample)], self.study.threads).extents
        mapped = pd.DataFrame(list(extents), columns=sample.years, dtype="str")
        # Sums differ in their last digits with the size of the tiles.
        mapped["area_m2"] = [float(f"{own.area_m2:.10g}") for own in extents.values()]
        db.register("strata", pd.DataFrame(sample.strata))
        for year, units in by_year.items():
            db.register("units", units)
            db.register("mapped", mapped[[year, "area_m2"]].rename(columns={year: "class"}).dropna())
            yield {"year": year, "year_to": None}, query("area_terms")
        if len(by_year) > 1:
            (year, before), (year_to, after) = by_year.items()
            sides = ["reference", "predicted"]
            db.register("units", before.assign(**{side: before[side] + _ARROW + after[side] for side in sides}))
            seen = pd.DataFrame({year: before["reference"], year_to: after["reference"], "area_m2": 0.0})
            pairs = pd.concat([mapped, seen]).groupby([year, year_to], as_index=False).sum()
            pairs = pairs.set_axis(["class_from", "class_to", "area_m2"], axis=1)
            db.register("mapped", pairs.assign(pair=pairs["class_from"] + _ARROW + pairs["class_to"]))
            yield {"year": year, "year_to": year_to}, query("change_terms")

    def label_steps(self) -> Sequence[Step]:
        return [self.sibling(Objects)]
