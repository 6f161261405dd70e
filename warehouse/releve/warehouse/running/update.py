"""One update of a study, as `releve run`, a backfill, the schedule and the sensor all make it."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.running.cluster import chosen_cluster
from releve.warehouse.running.damaged import damaged_at_check
from releve.warehouse.running.execution import Outcome, execute
from releve.warehouse.running.exporting import export_results
from releve.warehouse.running.failures import WHOLE_STUDY, Failure, Failures
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.running.settling import StillChangingError
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.scenes import Scenes
from releve.warehouse.storage.layout import MANIFEST, MANIFEST_COPY
from releve.warehouse.storage.locks import sole_update
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow

_LONGEST_PAUSE_S = 5


class Request(NamedTuple):
    years: Sequence[str] = ()
    """Each a year, a range such as 2000-2010, or several with commas between them."""
    sensors: Sequence[str] = ()
    jobs: int | None = None
    default_jobs: int = 1
    waits_for_files: bool = False


class Update:
    def __init__(self, workflow: Workflow, request: Request) -> None:
        self.workflow, self.study = workflow, workflow.study
        known = sorted({partition.year for partition in self.study.partitions})
        sensors = [name.strip() for text in request.sensors for name in text.split(",")]
        self.chosen = workflow.select(years_in(request.years, known), sensors)
        self.stale = [step.key for step in workflow.stale(self.chosen)]
        self.jobs = request.jobs or self.study.settings.compute.jobs or request.default_jobs
        self.outcomes: list[Outcome] = []
        self.files: list[Path] = []

    @property
    def failed(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.reason]

    def check(self) -> list[str]:
        """Returns notes. What failed before is tried again, unless the check finds it still at fault."""
        workflow, root = self.workflow, self.study.root
        chosen_cluster(self.study)
        damage, notes = damaged_at_check(self.study, lambda: open_workflow(root).study)
        workflow.failures.forget(self.chosen)
        for partition, reason in damage.items():
            workflow.fail(Scenes(self.study, None, partition).key, reason)
        workflow.look_again()
        self.stale = [step.key for step in workflow.stale(self.chosen)]
        return notes

    def compute(self, on_start: Callable[[Step], Any] = id) -> Iterator[Outcome]:
        if self.study.manifest.entries:
            # Readers learn at once what is out of date, and still know it if this run is killed.
            self.workflow.publish()
        for outcome in execute(self.workflow, self.stale, self.jobs, on_start):
            self.outcomes.append(outcome)
            yield outcome

    def finish(self) -> None:
        self.workflow.publish()
        if self.study.manifest.entries:
            self.files = export_results(self.study)

    def summary_of_failures(self) -> str:
        by_reason: dict[str, list[Step]] = {}
        for outcome in self.failed:
            by_reason.setdefault(outcome.reason, []).append(self.workflow.steps[outcome.key])
        lines = [f"{listing(steps, 4)} failed: {reason}" for reason, steps in by_reason.items()]
        if held := [self.workflow.steps[own.key] for own in self.outcomes if own.result == "held_up"]:
            lines.append(f"Steps that have to wait for that: {listing(held, 6)}.")
        done = sum(outcome.result in ("computed", "unchanged") for outcome in self.outcomes)
        return "\n".join([*lines, f"{len(self.failed)} failed, {len(held)} waiting, {done} brought up to date."])


@contextmanager
def updating(folder: Path, request: Request, say: Callable[[str], Any]) -> Iterator[Update]:
    """Checked and ready to compute, while no other update of the study runs."""
    study = Study(folder)
    if study.manifest.is_restored:
        say(f"{MANIFEST} is lost or damaged, and is restored from {MANIFEST_COPY}.")
    with sole_update(study.root, say):
        with _remembering_problems(study):
            workflow = _once_settled(study, say) if request.waits_for_files else open_workflow(folder)
        update = Update(workflow, request)
        with _remembering_problems(study):
            for note in dict.fromkeys(update.check() if update.stale else ()):
                say(note)
        workflow.failures.reload()
        workflow.failures.forget([WHOLE_STUDY])
        yield update


def years_in(texts: Sequence[str], known: Sequence[int]) -> list[int]:
    """A range stands for those of its years that have imagery."""
    years = []
    for text in (part.strip() for own in texts for part in own.split(",")):
        if not (match := re.fullmatch(r"(\d{4})(?:\s*(?:-|–|:|\.\.)\s*(\d{4}))?", text)):
            raise StudyError(f'"{text}" is no year. Write one such as 2020, or a range such as 2000-2020.')
        first, last = sorted(map(int, match.groups(match[1])))
        if not (within := [year for year in known if first <= year <= last]) and first < last:
            raise StudyError(f"The study has no imagery from {first} to {last}. It has {listing(known)}.")
        years += within or [first]
    return years


def _once_settled(study: Study, say: Callable[[str], Any]) -> Workflow:
    said = set()
    while True:
        try:
            return open_workflow(study.root, must_be_settled=True)
        except StillChangingError as error:
            if str(error) not in said:
                say(str(error))
                said.add(str(error))
        time.sleep(min(study.settings.compute.settle_seconds / 4, _LONGEST_PAUSE_S))


@contextmanager
def _remembering_problems(study: Study) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        Failures(study.manifest).remember(WHOLE_STUDY, Failure(str(error)))
        raise
