"""All the steps of a study, which of them are current, and an order in which to run the rest."""

from collections.abc import Callable, Iterator, Sequence

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.discovery import study_steps
from releve.warehouse.storage.catalog import refresh_catalog
from releve.warehouse.study import Study


class Workflow:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.steps, self.needs = study_steps(study)
        self._current: set[str] = set()
        self.on_compute: Callable[[Step], None] = lambda step: None

    def run(self, key: str) -> bool:
        """Bring one step up to date, and return whether it had to be computed."""
        if behind := self.stale(self.with_all_they_need(self.needs[key])):
            raise StudyError(
                f"{self.steps[key]} needs results that are missing or out of date: {listing(behind, 6)}. "
                "Materialise those first, or use `releve run`."
            )
        step = self.steps[key]
        if is_stale := bool(self.stale([key])):
            self.on_compute(step)
            step.run()
            self._current.add(key)
        else:
            step.verify(step.entry)
        return is_stale

    def stale(self, among: Sequence[str] | None = None) -> list[Step]:
        """Steps whose inputs changed, and those that depend on them, which may yet turn out to be current.

        `among` must start with whatever its steps need, unless that is already known to be current.
        """
        found = []
        for key in self.steps if among is None else among:
            if key in self._current:
                continue
            if all(need in self._current for need in self.needs[key]) and self.steps[key].matches_its_inputs():
                self._current.add(key)
            else:
                found.append(self.steps[key])
        return found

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

    def publish(self) -> None:
        """Show readers what has been computed, less what the study no longer asks for."""
        self.study.inputs.save()
        self.study.manifest.keep_only(self.steps.keys())
        refresh_catalog(self.study.manifest)
