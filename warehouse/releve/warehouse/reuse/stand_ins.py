"""What takes the place of labels, training and validation in an experiment that was trained elsewhere."""

import shutil
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from releve.warehouse.errors import StudyError
from releve.warehouse.reuse.bundle import BORROWED_STEPS, Bundle, renamed
from releve.warehouse.steps.base import Database, Step
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.storage.views import declaration
from releve.warehouse.tables.validation import CLASS_ACCURACY

_EMPTY = ("samples", "predictions", "accuracy")
_ABSENT = ("features", "splits", "confusion")


class _StandIn(Step):
    check = None

    def needs(self) -> Sequence[Step]:
        return []

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        return {}


class _Empty(_StandIn):
    """Has no rows, since the study trains no model of its own for it."""

    def fingerprint(self) -> str:
        return fingerprint("empty")

    def compute(self, db: Database, out: Output) -> None:
        for table in (self.table, *[CLASS_ACCURACY] * (self.name == "accuracy")):
            out.write(table, [])
        out.entry.details["model"] = ""


class _Borrowed(_StandIn):
    """Taken as it is from the study that trained the models."""

    def fingerprint(self) -> str:
        return fingerprint(Bundle.of(self.experiment).results.get(self.name))

    def compute(self, db: Database, out: Output) -> None:
        bundle, folder = Bundle.of(self.experiment), self.study.inputs.path(self.experiment.settings.trained or "")
        if self.name not in bundle.results:
            raise StudyError(
                f"{self.experiment.section} asks for {self.name}, which its trained models did not use. Undo the "
                "change to its features."
            )
        result, paths = bundle.results[self.name], {}
        for name in result.paths:
            source = folder / Path(name).name
            if not source.is_file():
                raise self.study.inputs.missing(source)
            paths[name] = out.store(self.main_table, source.suffix, partial(shutil.copyfile, source))
        for table, names in result.files.items():
            rows = db.read_parquet([paths[name] for name in names], hive_partitioning=False)
            # The step adds its own experiment, and a model's path was that in the other study.
            columns = "* exclude (experiment)" + " replace (null as path)" * (table == "models")
            out.write(declaration(table), rows.project(columns))
        out.entry.attachments += [paths[name] for name in result.attachments]
        out.entry.details.update(renamed(result.details, paths))
        if self.name == "models":
            out.entry.notes.append(
                f"{self.experiment.name} maps with the models of {bundle.origin} That does not carry over to other "
                "ground or imagery. To measure this map's accuracy, use `releve sample`."
            )


def with_stand_ins(steps: dict[str, Step]) -> dict[str, Step]:
    """Also drops whatever needs a step that has none."""
    found = {}
    for key, step in steps.items():
        if not step.is_per_experiment:
            found[key] = _recast(step, _Empty) if step.name == "objects" and not step.study.settings.labels else step
        elif not step.experiment.settings.trained:
            found[key] = step
        elif step.name not in _ABSENT:
            stand_in = _Borrowed if step.name in BORROWED_STEPS else _Empty if step.name in _EMPTY else None
            found[key] = _recast(step, stand_in) if stand_in else step
    while len(found) < len(steps):
        steps, found = found, {key: own for key, own in found.items() if all(need.key in found for need in own.needs())}
    return found


def _recast(step: Step, stand_in: type[Step]) -> Step:
    experiment = step.experiment if step.is_per_experiment else None
    return _mixed(stand_in, type(step))(step.study, experiment, step.partition if step.is_partitioned else None)


@cache
def _mixed(stand_in: Any, kind: Any) -> Any:
    """It keeps the name and tables of `kind`, under which other steps look for its result."""
    return type(kind.__name__, (stand_in, kind), {"__doc__": stand_in.__doc__})
