"""Tables as people save them, and the numbers and dates that they type into them."""

from releve.warehouse.tabular.columns import find_column, match_column
from releve.warehouse.tabular.reading import TABLE_SUFFIXES, choose_layer, read_table, refuse_too_many_rows
from releve.warehouse.tabular.values import is_missing, parse_dates, parse_numbers, refuse_first

__all__ = [
    "TABLE_SUFFIXES",
    "choose_layer",
    "find_column",
    "is_missing",
    "match_column",
    "parse_dates",
    "parse_numbers",
    "read_table",
    "refuse_first",
    "refuse_too_many_rows",
]
