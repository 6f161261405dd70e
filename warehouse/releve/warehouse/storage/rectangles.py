"""Macros that read a rectangle of a map or of pixels.

The views compute `x` and `y`, so DuckDB cannot skip tiles by them. It can by the rows and columns that they stand for.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from releve.sql import identifier, literal
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.view_parts import double
from releve.warehouse.storage.views import is_of_pixels
from releve.warehouse.tables.maps import MAP


def rectangle_macros(entries: Iterable[Entry]) -> Iterator[str]:
    """The statements that create and describe `<view>_within` for each view of cells."""
    grids: dict[str, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        for name in entry.files:
            if name == MAP.name or is_of_pixels(name):
                rows = f"experiment = {literal(entry.details['experiment'])}" if name == MAP.name else "true"
                if entry.details["grid"] not in grids[name][rows]:
                    grids[name][rows].append(entry.details["grid"])
    for name, own in grids.items():
        macro = identifier(f"{name}_within")
        # Under their own names, the view's columns would take the place of a caller's x and y among the arguments.
        renamed = f"select columns('(.*)') as 'cell_\\1' from {identifier(name)}"
        found = " union all ".join(f"from ({renamed} where {rows}) where {_within(own[rows])}" for rows in own)
        query = f"select columns('^cell_(.*)') as '\\1' from ({found})"
        yield f"create macro {macro}(_x_min, _y_min, _x_max, _y_max) as table {query}"
        description = (
            f"The rows of {name} whose x and y lie in a rectangle. Takes x_min, y_min, x_max and y_max in the grid's "
            "CRS, and reads only the tiles that they reach."
        )
        yield f"comment on macro table {macro} is {literal(description)}"


def _within(grids: Sequence[dict[str, Any]]) -> str:
    """There are several grids only while a change of grid has not reached every year."""
    cols = [
        f"({x} - {double(grid['left'])}) / {double(grid['cell_width'])}" for grid in grids for x in ("_x_min", "_x_max")
    ]
    rows = [
        f"({double(grid['top'])} - {y}) / {double(grid['cell_height'])}" for grid in grids for y in ("_y_min", "_y_max")
    ]
    return (
        "cell_x between _x_min and _x_max and cell_y between _y_min and _y_max "
        f"and cell_col {_span(cols)} and cell_row {_span(rows)}"
    )


def _span(places: Sequence[str]) -> str:
    # Only a comparison of two integers reaches the files' statistics.
    ends = (f"least(greatest(floor({end}({', '.join(places)})), -2e9), 2e9)::integer" for end in ("least", "greatest"))
    return f"between {' and '.join(ends)}"
