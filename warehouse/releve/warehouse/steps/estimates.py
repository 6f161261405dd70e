"""Assessing the present maps against the interpreted samples in reference/."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.errors import listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.imagery.layers import LayerReader, LayerVariable
from releve.warehouse.reference.allocation import Z_95
from releve.warehouse.reference.ground import trains_in
from releve.warehouse.reference.population import Population, classes_at
from releve.warehouse.reference.samples import Sample
from releve.warehouse.region import values_at
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.splits import Splits
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.reference import ACCURACY_ESTIMATES, AGREEMENT, AREA_ESTIMATES, DISAGREEMENT

if TYPE_CHECKING:
    import pandas as pd

_BAND_M = 200
_ARROW = " → "


class AssessingStep(Step):
    """A step that sets maps against samples."""

    takes_strata: ClassVar[tuple[bool, ...]] = (True, False)
    """Whether the samples that it takes are stratified."""

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        step = cls(study, experiment)
        return [step] if step.samples() else []

    def samples(self) -> list[Sample]:
        taken = [own for own in Sample.of(self.study) if bool(own.strata) in self.takes_strata]
        return [own for own in taken if own.maps_of(self.experiment)]

    def maps(self, sample: Sample) -> list[Map]:
        return [self.sibling(Map, own) for own in sample.maps_of(self.experiment)]

    def needs(self) -> Sequence[Step]:
        maps = {own.key: own for sample in self.samples() for own in self.maps(sample)}
        return [*self._labels(), *maps.values()]

    def inputs(self) -> Any:
        answers = [(own.name, own.record_digest(), own.typed(), own.is_simulated) for own in self.samples()]
        return self.study.settings.codes, answers

    def places(self, db: Database, sample: Sample) -> Iterator[tuple[int, "pd.DataFrame"]]:
        """Each year's places, with `id`, `stratum`, `reference` and `predicted`, less a grid's trained cells."""
        import pandas as pd

        table = sample.interpreted(name for (name,) in db.sql("select distinct class from objects").fetchall())
        for step in self.maps(sample):
            year, mapped = step.partition.year, classes_at(step.stored(), *sample.cells_on(self.experiment.grid))
            places = table[["id", "stratum"]].assign(reference=table[year], predicted=pd.array(mapped, "str"))
            if not sample.strata:
                places = places[~trains_in(db, self.experiment, year, sample.shapes(self.study.crs))]
            yield year, places

    def _labels(self) -> Sequence[Step]:
        return self.sibling(Splits).needs()


def _progress(sample: Sample, done: int, drawn: int) -> Iterator[str]:
    if sample.is_simulated:
        yield f"The interpretations in {sample.folder} are simulated."
    if not done:
        yield f"Nothing is interpreted yet in {sample.geopackage}."
    elif done < drawn:
        yield (
            f"{done:,} of {drawn:,} places of {sample.name} are interpreted. Its results hold if those were taken in "
            "the order of their ids, and are biased if the hard ones were skipped."
        )


class AreaEstimates(AssessingStep):
    """Area, change and accuracy with standard errors, from the interpreted stratified samples."""

    name, table, takes_strata = "area_estimates", AREA_ESTIMATES, (True,)

    def compute(self, db: Database, out: Output) -> None:
        import pyarrow as pa

        areas: list[dict[str, Any]] = []
        accuracies: list[dict[str, Any]] = []
        for sample in self.samples():
            by_year = dict(self.places(db, sample))
            is_done = np.all([own["reference"].notna() for own in by_year.values()], axis=0)
            by_year = {year: own[is_done] for year, own in by_year.items()}
            out.entry.notes += _progress(sample, is_done.sum(), len(is_done))
            if short := sample.strata_short_of_units(by_year[sample.years[0]]["stratum"]):
                if is_done.any():
                    out.entry.notes.append(
                        f"{sample.name} gives no estimates yet: {short} of its strata lack two interpreted places."
                    )
                continue
            constants = {"sample": sample.name, "n_interpreted": int(is_done.sum()), "n_drawn": len(is_done)}
            constants["is_census"] = bool(is_done.sum() == sum(own["n_cells"] for own in sample.strata))
            for years, area_query in self._comparisons(db, sample, by_year):
                for rows, source in ((areas, area_query), (accuracies, "from estimate_accuracy('units', 'strata')")):
                    rows += [row | constants | years for row in db.sql(source).to_arrow_table().to_pylist()]
        if rough := {row["sample"] for row in areas if row["area_se_m2"] == 0 and not row["is_census"]}:
            out.entry.notes.append(
                f"Some estimates from {listing(sorted(rough))} have a standard error of 0, since no stratum's answers "
                "differ on them. They are not exact: the sample is too small to show the map's errors there."
            )
        if areas:
            db.register("estimates", pa.Table.from_pylist(areas))
        out.write(AREA_ESTIMATES, db.sql(query("area_limits"), params={"z": Z_95}) if areas else [])
        out.write(ACCURACY_ESTIMATES, accuracies)

    def _comparisons(
        self, db: Database, sample: Sample, by_year: dict[int, "pd.DataFrame"]
    ) -> Iterator[tuple[dict[str, int | None], str]]:
        """For each year, and then for change: registers `units`, and gives its years and the query of its areas."""
        import pandas as pd

        extents = Population([own.stored() for own in self.maps(sample)], self.study.threads).extents
        mapped = pd.DataFrame(list(extents), columns=sample.years, dtype="str")
        # Sums differ in their last digits with the size of the tiles.
        mapped["area_m2"] = [float(f"{own.area_m2:.10g}") for own in extents.values()]
        db.register("strata", pd.DataFrame(sample.strata))
        for year, units in by_year.items():
            db.register("units", units)
            db.register("mapped", mapped[[year, "area_m2"]].rename(columns={year: "class"}).dropna())
            yield {"year": year, "year_to": None}, query("area_estimates")
        if len(by_year) > 1:
            (year, before), (year_to, after) = by_year.items()
            sides = ["reference", "predicted"]
            db.register("units", before.assign(**{side: before[side] + _ARROW + after[side] for side in sides}))
            seen = pd.DataFrame({year: before["reference"], year_to: after["reference"], "area_m2": 0.0})
            pairs = pd.concat([mapped, seen]).groupby([year, year_to], as_index=False).sum()
            pairs = pairs.set_axis(["class_from", "class_to", "area_m2"], axis=1)
            db.register("mapped", pairs.assign(pair=pairs["class_from"] + _ARROW + pairs["class_to"]))
            yield {"year": year, "year_to": year_to}, query("change_estimates")

    def _labels(self) -> Sequence[Step]:
        return [self.sibling(Objects)]


class Agreement(AssessingStep):
    """How far maps agree with the interpreted systematic grids, overall and by elevation."""

    name, table, takes_strata = "agreement", AGREEMENT, (False,)

    def inputs(self) -> Any:
        layer, width = self._elevation_bands()
        return super().inputs(), self.experiment.train_years, layer and self.study.layer_files[layer], width

    def compute(self, db: Database, out: Output) -> None:
        import pandas as pd

        (layer, width), parts = self._elevation_bands(), []
        for sample in self.samples():
            heights = self._heights(sample, layer)
            own = [
                places.assign(sample=sample.name, year=year, elevation=heights[places.index])
                for year, places in self.places(db, sample)
            ]
            is_done = pd.concat(own)["reference"].notna().groupby(level=0).all()
            out.entry.notes += _progress(sample, is_done.sum(), len(is_done))
            parts += own
        db.register("places", pd.concat(parts).dropna(subset="reference"))
        db.register("band_counts", db.sql(query("band_counts"), params={"width": width}))
        out.write(AGREEMENT, db.sql(query("agreement")))
        if layer:
            out.write(DISAGREEMENT, db.sql(query("disagreement")))

    def _elevation_bands(self) -> tuple[str | None, float]:
        """The layer and the width of its bands: those of the zones by elevation, where the study has any."""
        if zone := next(iter(self.study.settings.elevation_zones.values()), None):
            return zone.from_layer, zone.step or _BAND_M
        return next(iter(self.study.settings.elevation_layers), None), _BAND_M

    def _heights(self, sample: Sample, layer: str | None) -> NDArray[np.float64]:
        if not layer:
            return np.full(len(sample.ids), np.nan)
        grid = self.experiment.grid
        with closing(LayerReader(self.study, grid, {layer: LayerVariable(layer)})) as reader:
            return values_at(lambda window: reader.read(window)[layer], *sample.cells_on(grid)).astype(np.float64)
