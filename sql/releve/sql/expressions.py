"""SQL expressions that users write in the study file."""

from collections.abc import Collection
from typing import NamedTuple


class ExpressionError(ValueError):
    """Says what is wrong with an expression. The caller adds where it stands."""


class Expression(NamedTuple):
    sql: str
    columns: tuple[str, ...]


def parse_expression(text: str, known: Collection[str]) -> Expression:
    """One expression of the columns of one row. It then gives the same value at a sample and in the map."""
    import sqlglot
    from sqlglot import exp

    try:
        trees = sqlglot.parse(text, dialect="duckdb")
    except sqlglot.errors.SqlglotError as error:
        raise ExpressionError(f"it is not valid SQL: {str(error).splitlines()[0]}") from None
    tree = trees[0] if len(trees) == 1 else None
    if not isinstance(tree, exp.Condition) or tree.find(exp.Query, exp.Star, exp.Columns, exp.Placeholder):
        raise ExpressionError("it must be a single expression, such as (nir - red) / (nir + red), not a query.")
    if other_rows := tree.find(exp.AggFunc, exp.Window, exp.Rand):
        raise ExpressionError(
            f"{other_rows.sql('duckdb')} does not depend on the cell alone, so samples and map would disagree. "
            "For the largest or smallest of several columns, use greatest() or least()."
        )
    by_folded = {name.casefold(): name for name in known}
    columns = set()
    for column in tree.find_all(exp.Column):
        if column.table or column.name.casefold() not in by_folded:
            raise UnknownColumnError(column.sql("duckdb"))
        columns.add(by_folded[column.name.casefold()])
    return Expression(tree.sql("duckdb", comments=False), tuple(sorted(columns)))


class UnknownColumnError(ExpressionError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no column {name}.")
        self.name = name
