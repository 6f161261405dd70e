"""Accuracy after each round of corrections."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from releve.sql import query
from releve.warehouse.experiment import Experiment
from releve.warehouse.reference.rounds import CORRECTIONS, IS_CORRECTION, Round
from releve.warehouse.steps.assessing import AssessingStep
from releve.warehouse.steps.base import Database, Step, first_row
from releve.warehouse.steps.predictions import Predictions
from releve.warehouse.storage.layout import replacing
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.study import Study
from releve.warehouse.tables.reference import CORRECTION_ROUNDS

if TYPE_CHECKING:
    import pandas as pd

_SAMPLED_TYPES = dict.fromkeys(("sample", "id", "reference", "predicted"), "str") | {
    "year": "int64",
    "weight": "float64",
}


class CorrectionRounds(AssessingStep):
    """Accuracy before any correction and after each round, on the same places.

    An earlier round's model is gone, so what each round's model said of those places is kept in reference/.
    """

    name, table = "correction_rounds", CORRECTION_ROUNDS

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        return [cls(study, experiment)] if experiment and experiment.is_mapped and Round.of(study) else []

    def needs(self) -> Sequence[Step]:
        return [*super().needs(), self.sibling(Predictions)]

    def compute(self, db: Database, out: Output) -> None:
        import pandas as pd

        done = first_row(db, query("corrections_so_far"))
        db.register("sampled", self._sampled(db))
        model = self.sibling(Predictions).entry.details["model"]
        answers = db.sql(query("round_answers"), params={"model": model}).df()
        answers = answers.assign(**done, settings=fingerprint(self.experiment.settings, self.study.settings.validation))
        folder = self.study.root / CORRECTIONS / "scores" / self.experiment.name
        *earlier, latest = (folder / f"round_{number}.parquet" for number in range(done["round"] + 1))
        with replacing(latest) as path:
            answers.to_parquet(path, compression="zstd")
        kept = pd.concat([*map(pd.read_parquet, filter(Path.exists, earlier)), answers])
        db.register("kept", kept)
        db.register("round_cells", db.sql(query("round_confusion")))
        scores = db.sql(query("correction_rounds"))
        out.write(CORRECTION_ROUNDS, scores)
        with replacing(folder / "scores.csv") as path:
            scores.to_csv(str(path))
        out.entry.notes += self._notes(db, scores.df(), kept["settings"].nunique())

    def _sampled(self, db: Database) -> "pd.DataFrame":
        """Every place of every sample, with a weight where it can be scored."""
        import pandas as pd

        parts = [pd.DataFrame(columns=list(_SAMPLED_TYPES))]
        for sample in self.samples():
            areas = {own["stratum"]: own["area_m2"] for own in sample.strata}
            for year, places in self.places(db, sample):
                strata = places["stratum"].where(places["reference"].notna())
                weights = strata.map(areas) / strata.map(strata.value_counts()) if areas else strata.map({"": 1.0})
                is_ready = not sample.strata_short_of_units(strata)
                parts.append(places.assign(sample=sample.name, year=year, weight=weights if is_ready else None))
        return pd.concat(parts)[list(_SAMPLED_TYPES)].astype(_SAMPLED_TYPES)

    def _notes(self, db: Database, scores: "pd.DataFrame", n_settings: int) -> list[str]:
        name, notes = self.experiment.name, []
        if n_settings > 1:
            notes.append(f"The settings of {name} changed between rounds, so correction_rounds shows that change too.")
        corrected = db.sql(f"select distinct years[1] from objects where {IS_CORRECTION} order by 1").fetchall()
        for (year,) in corrected:
            if year in self.experiment.map_years and year not in scores["year"].to_numpy():
                notes.append(
                    f"Nothing measures what the corrections did for {name} in {year}. Draw a sample of that year with "
                    "`releve sample` before the next round, and interpret it."
                )
        return notes
