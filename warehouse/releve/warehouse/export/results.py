"""Reading published tables by name, from the warehouse alone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from releve.sql import identifier, literal
from releve.warehouse.export.legend import LegendEntry, legend_of
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.views import view_queries
from releve.warehouse.study import Study
from releve.warehouse.tables.maps import MAP

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

Row = dict[str, Any]


class Results:
    """The tables that some entries of the manifest hold."""

    def __init__(self, study: Study, db: "DuckDBPyConnection", entries: Iterable[Entry]) -> None:
        self.settings = study.settings
        self._db = db
        self._entries: dict[str, list[Entry]] = {}
        for entry in entries:
            for table in entry.files:
                self._entries.setdefault(table, []).append(entry)
        self._rows: dict[str, list[Row]] = {}

    def __contains__(self, table: str) -> bool:
        return table in self._entries

    def entries(self, table: str) -> list[Entry]:
        return self._entries.get(table, [])

    def table(self, name: str, **equal_to: object) -> "DuckDBPyRelation":
        # As parameters, the values would make DuckDB import pandas.
        conditions = [f"{identifier(column)} = {literal(str(value))}" for column, value in equal_to.items()]
        return self._db.sql(
            f"select columns(lambda name: name != 'geometry') from ({view_queries(self._entries[name])[name]}) "
            f"where {' and '.join(conditions) or 'true'}"
        )

    def rows(self, name: str, **equal_to: object) -> list[Row]:
        """In the order of the table's keys. Empty where the study has no such table."""
        key = repr((name, equal_to))
        if key not in self._rows:
            self._rows[key] = as_rows(self.table(name, **equal_to)) if name in self else []
        return self._rows[key]

    @cached_property
    def legend(self) -> list[LegendEntry]:
        """One for the whole study, so that a class has one number and colour in all years and experiments."""
        classes = [
            name for entry in self.entries(MAP.name) for name, _, _ in entry.details["outcomes"] if name is not None
        ]
        return legend_of(classes, self.settings.legend)


def as_rows(relation: "DuckDBPyRelation") -> list[Row]:
    columns = relation.columns
    return [dict(zip(columns, row, strict=True)) for row in relation.fetchall()]


@contextmanager
def open_results(study: Study) -> Iterator[Results]:
    with study.cursor() as db:
        yield Results(study, db, study.manifest.shown().values())
