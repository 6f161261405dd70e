"""All the steps of a study, which of them are current, and an order in which to run the rest."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.running.failures import Failure, Failures, explain
from releve.warehouse.running.freshness import states_of
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.discovery import study_steps
from releve.warehouse.steps.optional_needs import can_do_without
from releve.warehouse.steps.scenes import Scenes
from releve.warehouse.storage.cleanup import clean_up
from releve.warehouse.storage.locks import COMPUTING, file_lock
from releve.warehouse.storage.manifest import Entry, fingerprint
from releve.warehouse.study import Study


class Workflow:
    def __init__(self, study: Study, damaged: Mapping[Partition, str] | None = None) -> None:
        """`damaged` says why the imagery of some partitions cannot be used."""
        self.study = study
        self.steps, self.needs = study_steps(study)
        self.failures = Failures(study.manifest)
        self.damaged = {Scenes(study, None, partition).key: reason for partition, reason in (damaged or {}).items()}
        self.held_up_by: dict[str, str] = {}
        """Among the steps last found stale: the failed step that each waits for, which may be itself."""
        self._current: dict[str, Entry] = {}

    def run(self, key: str) -> bool:
        """Bring one step up to date, and return whether it had to be computed. A failure is remembered."""
        step = self.steps[key]
        with file_lock(self.study.root / COMPUTING / f"{fingerprint(key)}.lock"):
            self.look_again()
            if key in self.damaged:
                raise StudyError(self.damaged[key])
            self.stale(self.with_all_they_need(self.needs[key]))
            if waits_for := self.waits_for(key):
                raise StudyError(
                    f"{step} needs results that are missing or out of date: "
                    f"{listing(self.stale(self.with_all_they_need(waits_for)), 6)}. "
                    "Materialise those first, or use `releve run`."
                )
            self.failures.forget([key])
            is_stale = bool(self.stale([key]))
            try:
                step.run() if is_stale else step.verify(step.entry)
            except Exception as error:
                self.fail(key, explain(error))
                raise
            self._current[key] = step.entry
        return is_stale

    def fail(self, key: str, reason: str) -> None:
        self.failures.remember(key, Failure(reason, self.fingerprint(key)))
        self._current.pop(key, None)

    def fingerprint(self, key: str) -> str:
        """Of a step whose needs are met. Inputs that cannot be read are that step's problem, and not the study's."""
        try:
            return self.steps[key].fingerprint()
        except StudyError as error:
            return fingerprint(str(error))

    def failure(self, key: str) -> str | None:
        """Why a step whose needs are met has failed, unless its inputs have changed since."""
        known = self.failures.by_key.get(key)
        return self.damaged.get(key) or (known.reason if known and known.fingerprint == self.fingerprint(key) else None)

    def look_again(self) -> None:
        """Takes in what other processes have published, and what has failed there."""
        manifest = self.study.manifest
        manifest.reload()
        self.failures.reload()
        # In this order a step comes after its needs, so a change reaches all that rests on it.
        for key, step in self.steps.items():
            if key in self._current and (
                self._current[key] is not manifest.entries.get(key)
                or key in self.failures.by_key
                or step.left_out
                or any(need not in self._current for need in self.needs[key])
            ):
                del self._current[key]

    def stale(self, among: Sequence[str] | None = None) -> list[Step]:
        """Steps whose inputs changed, and those that depend on them, which may yet turn out to be current.

        `among` must start with whatever its steps need, unless that has already been looked at.
        """
        found = []
        for key in self.steps if among is None else among:
            if key in self._current:
                continue
            step = self.steps[key]
            self.held_up_by.pop(key, None)
            if waits_for := self.waits_for(key):
                if failed := next(filter(None, map(self.held_up_by.get, waits_for)), None):
                    self.held_up_by[key] = failed
            elif self.failure(key):
                self.held_up_by[key] = key
            elif _matches_its_inputs(step):
                self._current[key] = step.entry
                continue
            found.append(step)
        return found

    def waits_for(self, key: str) -> list[str]:
        """The needs that are not known to be current, less the failed ones that the step can do without."""
        step, entries = self.steps[key], self.study.manifest.entries
        behind = [need for need in self.needs[key] if need not in self._current]
        spared = [need for need in behind if need in self.held_up_by and can_do_without(step, self.steps[need])]
        # An earlier result without rows is as good as none, and keeping it leaves the step current.
        step.left_out = {
            need for need in spared if need not in entries or entries[need].rows[self.steps[need].main_table.name]
        }
        return [need for need in behind if need not in spared]

    def with_all_they_need(self, keys: Sequence[str]) -> list[str]:
        wanted = set(keys)
        for key in reversed(self.steps):
            if key in wanted:
                wanted.update(self.needs[key])
        return [key for key in self.steps if key in wanted]

    def select(self, years: Sequence[int], sensors: Sequence[str]) -> list[str]:
        """These partitions with all that they need, and whatever spans years and needs nothing else."""
        for kind, asked, known in (
            ("year", years, sorted({partition.year for partition in self.study.partitions})),
            ("sensor", sensors, list(self.study.sensors)),
        ):
            if unknown := [value for value in asked if value not in known]:
                raise StudyError(
                    f"The study has no imagery for the {kind} {listing(unknown)}. It has {listing(known)}."
                )
        own = [
            key
            for key, step in self.steps.items()
            if step.is_partitioned and step.partition.year in (years or [step.partition.year])
            and step.partition.sensor in (sensors or [step.partition.sensor])
        ]  # fmt: skip
        chosen = set(self.with_all_they_need(own))
        current = self.steps.keys() - {step.key for step in self.stale()}
        for key, step in self.steps.items():
            if not step.is_partitioned and all(need in chosen or need in current for need in self.needs[key]):
                chosen.add(key)
        return [key for key in self.steps if key in chosen]

    def batches(self, keys: Sequence[str]) -> Iterator[list[str]]:
        """Runs of one partition each, or of none, in an order in which every step finds its inputs."""
        waiting = dict.fromkeys(keys)

        def ready(partition: Partition | None) -> list[str]:
            batch: dict[str, None] = {}
            for key in waiting:
                step = self.steps[key]
                is_own = step.partition == partition if step.is_partitioned else partition is None
                if is_own and all(need not in waiting or need in batch for need in self.needs[key]):
                    batch[key] = None
            return list(batch)

        while waiting:
            for partition in (None, *self.study.partitions):
                if batch := ready(partition):
                    for key in batch:
                        del waiting[key]
                    yield batch

    def publish(self, forgets_removed: bool = True) -> None:
        """Show readers what has been computed and how fresh it is, less what the study no longer asks for."""
        manifest = self.study.manifest
        self.study.inputs.save()
        with manifest.locked():
            self.look_again()
            states = states_of(self)
            entries = manifest.only(self.steps) if forgets_removed else dict(manifest.entries)
            for key, entry in entries.items():
                if key in self._current and entry.built_on is None:
                    entries[key] = replace(entry, built_on=self.steps[key].built_on())
            behind = {key: list(state) for key, state in states.items() if state.name != "current"}
            removed = entries.keys() - manifest.only(self.steps).keys()
            manifest.revise(entries, behind | {key: ["stale", "The study no longer asks for it."] for key in removed})
            clean_up(manifest, self.study.settings.compute.grace_hours)


def _matches_its_inputs(step: Step) -> bool:
    with suppress(StudyError):
        return step.matches_its_inputs()
    return False
