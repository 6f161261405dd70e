"""Pieces of SQL that several views are made of."""

from collections.abc import Iterable
from typing import Any

from releve.sql import literal


def cell_coordinates(grid: dict[str, Any]) -> str:
    return (
        f'"row", col, {double(grid["left"])} + (col::double + 0.5) * {double(grid["cell_width"])} as x, '
        f'{double(grid["top"])} - ("row"::double + 0.5) * {double(grid["cell_height"])} as y'
    )


def scaled(scale: float, offset: float) -> str:
    return "" if (scale, offset) == (1, 0) else f" * {double(scale)} + {double(offset)}"


def double(number: float) -> str:
    return f"{float(number):.17e}"


def text_list(texts: Iterable[str | None]) -> str:
    return f"[{', '.join(map(literal, texts))}]"
