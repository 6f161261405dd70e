"""What all steps share: knowing whether they are current, and publishing a new version."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from threadpoolctl import threadpool_limits

from releve.sql import identifier
from releve.warehouse.errors import listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.running.provenance import setup_of
from releve.warehouse.sensor import Partition
from releve.warehouse.storage.cleanup import finished_tiles
from releve.warehouse.storage.manifest import Entry, fingerprint
from releve.warehouse.storage.output import Output
from releve.warehouse.storage.views import view_queries
from releve.warehouse.study import Study
from releve.warehouse.tables.declaration import Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Database
else:
    Database = Any


class Check(NamedTuple):
    name: str
    description: str


class CheckFailedError(RuntimeError):
    """A result broke a rule that must always hold, and was not published."""

    def __init__(self, step: "Step", problems: Sequence[str]) -> None:
        assert step.check is not None
        super().__init__(f"{step} failed the check {step.check.name}. {listing(problems, 3)}")
        self.problems = problems


class Step(ABC):
    """One asset of one experiment and partition, where it has them. The class docstring describes the asset."""

    name: ClassVar[str]
    table: ClassVar[Table]
    """The main one among those that it writes."""
    version: ClassVar[int] = 1
    """Raised when the same inputs come to give another output."""
    check: ClassVar[Check | None] = None
    outdates_its_results: ClassVar[bool] = False
    """Once it is replaced, whatever came from its old version is hidden from readers."""
    is_per_experiment: ClassVar[bool] = True
    is_partitioned: ClassVar[bool] = False

    def __init__(self, study: Study, experiment: Experiment | None = None, partition: Partition | None = None) -> None:
        self.study = study
        self._experiment = experiment if self.is_per_experiment else None
        self._partition = partition if self.is_partitioned else None
        self.asset = (self._experiment.name, self.name) if self._experiment else (self.name,)
        self.key = "/".join(map(str, (*self.asset, *(self._partition or ()))))
        self.left_out: set[str] = set()
        """The keys of needs that have failed and that it can do without."""

    def __str__(self) -> str:
        return "/".join(self.asset) + (f" of {self._partition}" if self._partition else "")

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence["Step"]:
        """The work that this study has for the step. None where it does not use it."""
        return [cls(study, experiment)]

    def needs(self) -> Sequence["Step"]:
        return []

    def inputs(self) -> Any:
        """The settings and file digests that the result depends on, beside the results that it needs."""
        return None

    @abstractmethod
    def compute(self, db: Database, out: Output) -> None:
        """Write the tables. `db` has views of those that the step needs."""

    def problems(self, db: Database) -> list[str]:
        """What breaks `check`. `db` also has the step's own tables."""
        return []

    def metrics(self, db: Database) -> dict[str, float | int | str | None]:
        """Key figures for the asset's page."""
        return {}

    @property
    def experiment(self) -> Experiment:
        assert self._experiment is not None
        return self._experiment

    @property
    def partition(self) -> Partition:
        assert self._partition is not None
        return self._partition

    @property
    def main_table(self) -> Table:
        if "<" not in self.table.name:
            return self.table
        return self.table.of(self.experiment.name if self.is_per_experiment else self.partition.sensor)

    @property
    def entry(self) -> Entry:
        return self.study.manifest.entries[self.key]

    def sibling(self, kind: type["Step"], partition: Partition | None = None) -> Any:
        """The step of another kind for the same experiment, and by default the same partition."""
        return kind(self.study, self._experiment, partition or self._partition)

    def sources(self) -> list["Step"]:
        """The needs that it reads."""
        return [need for need in self.needs() if need.key not in self.left_out]

    def fingerprint(self) -> str:
        return fingerprint(self.version, self.inputs(), self.upstream_digests(), self.derived_from())

    def upstream_digests(self) -> list[str]:
        return [need.entry.digest() for need in self.sources()]

    def matches_its_inputs(self) -> bool:
        """Whether the published result is what it would compute from the published results that it needs."""
        entries = self.study.manifest.entries
        if any(step.key not in entries for step in (self, *self.sources())):
            return False
        return self.entry.fingerprint == self.fingerprint() and self.entry.is_on_disk(self.study.root)

    def run(self) -> None:
        """Compute a new version from the published results that it needs, check it, and publish it."""
        entry = Entry(self.fingerprint(), derived_from=self.derived_from(), built_on=self.built_on())
        constants: dict[str, Any] = {"experiment": self._experiment.name} if self._experiment else {}
        constants |= self._partition._asdict() if self._partition else {}
        # Linear algebra would otherwise take every core, whatever this process's share of them.
        with self.database() as db, threadpool_limits(self.study.threads):
            self.compute(db, Output(self.study.root, db, entry, constants, self.study.crs))
        self.verify(entry)
        entry.computed_at = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        self.study.manifest.publish(self.key, entry, setup_of(self.study.settings))
        shutil.rmtree(finished_tiles(self.study.root, self.key), ignore_errors=True)

    def built_on(self) -> dict[str, str]:
        return {need.key: need.entry.digest() for need in self.sources()}

    def derived_from(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for need in self.sources():
            found |= need.entry.derived_from | ({need.key: need.entry.digest()} if need.outdates_its_results else {})
        return found

    def verify(self, entry: Entry) -> None:
        if self.check:
            with self.database(entry) as db:
                if problems := self.problems(db):
                    raise CheckFailedError(self, problems)

    @contextmanager
    def database(self, own: Entry | None = None, with_needs: bool = True) -> Iterator[Database]:
        entries = [need.entry for need in self.sources()] if with_needs else []
        with self.study.cursor() as db:
            for name, query in view_queries([*entries, own] if own else entries).items():
                db.execute(f"create temp view {identifier(name)} as {query}")
            yield db


class PartitionedStep(Step):
    is_partitioned = True

    @classmethod
    def instances(cls, study: Study, experiment: Experiment | None) -> Sequence[Step]:
        partitions = cls.partitions_of(experiment) if experiment else study.partitions
        return [cls(study, experiment, partition) for partition in partitions]

    @classmethod
    def partitions_of(cls, experiment: Experiment) -> list[Partition]:
        return experiment.sampled_partitions


def first_row(db: Database, sql: str) -> dict[str, Any]:
    """By column name. Empty where the query gives no row."""
    rows = db.sql(sql)
    return dict(zip(rows.columns, rows.fetchone() or (), strict=False))


def register_parents(db: Database, parents: Mapping[str, str]) -> None:
    """The table `parents`, by which queries merge classes."""
    import pyarrow as pa

    columns = {"class": list(parents), "parent": list(parents.values())}
    db.register("parents", pa.table({name: pa.array(texts, pa.string()) for name, texts in columns.items()}))


def distinct(steps: Sequence[Step]) -> list[Step]:
    return list({step.key: step for step in steps}.values())
