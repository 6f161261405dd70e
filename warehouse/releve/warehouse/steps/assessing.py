"""What the steps share that set maps against the interpreted samples in reference/."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from releve.warehouse.experiment import Experiment
from releve.warehouse.reference.ground import trains_in
from releve.warehouse.reference.population import classes_at
from releve.warehouse.reference.samples import Sample
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.steps.map import Map
from releve.warehouse.steps.splits import Splits
from releve.warehouse.study import Study

if TYPE_CHECKING:
    import pandas as pd


class AssessingStep(Step):
    """A step that sets maps against samples."""

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        step = cls(study, experiment)
        return [step] if step.samples() else []

    def samples(self) -> list[Sample]:
        return [own for own in Sample.of(self.study) if own.maps_of(self.experiment)]

    def maps(self, sample: Sample) -> list[Map]:
        return [self.sibling(Map, own) for own in sample.maps_of(self.experiment)]

    def needs(self) -> Sequence[Step]:
        maps = {own.key: own for sample in self.samples() for own in self.maps(sample)}
        return [*self.label_steps(), *maps.values()]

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

    def label_steps(self) -> Sequence[Step]:
        """Those that give the classes, and the cells that a grid must leave out."""
        return self.sibling(Splits).needs()


def progress_notes(sample: Sample, is_done: "NDArray | pd.Series") -> Iterator[str]:
    done, drawn = is_done.sum(), len(is_done)
    if sample.is_simulated:
        yield f"The interpretations in {sample.folder} are simulated."
    if not done:
        yield f"Nothing is interpreted yet in {sample.geopackage}."
    elif done < drawn:
        yield (
            f"{done:,} of {drawn:,} places of {sample.name} are interpreted. Its results hold if those were taken in "
            "the order of their ids, and are biased if the hard ones were skipped."
        )
