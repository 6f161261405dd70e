"""How a table is declared."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    description: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    keys: tuple[str, ...]
    """Together they identify a row, and they order the rows in a file."""
    columns: tuple[Column, ...]
    more_columns: str | None = None
    """Describes the columns that follow, in a table where they depend on the study."""

    def of(self, owner: str) -> "Table":
        """The one table, such as pixels_<sensor>, that belongs to a sensor or an experiment."""
        return replace(self, name=f"{self.name.partition('<')[0]}{owner}")


def declare(name: str, description: str, keys: str, *columns: Column, more: str | None = None) -> Table:
    return Table(name, description, tuple(keys.split()), columns, more)


def text(name: str, description: str) -> Column:
    return Column(name, "varchar", description)


def count(name: str, description: str) -> Column:
    return Column(name, "bigint", description)


def number(name: str, description: str) -> Column:
    return Column(name, "double", description)


def flag(name: str, description: str) -> Column:
    return Column(name, "boolean", description)


def interval(name: str, method: str) -> tuple[Column, Column]:
    return (
        number(f"{name}_low", f"Lower limit of the 95% interval, {method}."),
        number(f"{name}_high", "Its upper limit."),
    )
