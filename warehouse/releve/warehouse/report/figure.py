"""A chart or a table, with its title and caption."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup


class Figure(NamedTuple):
    title: str
    caption: str
    chart: Markup | None = None
    table: Sequence[Sequence[object]] = ()
    """Its first row is the header. Beside a chart it is folded away."""
    is_wide: bool = False


def cut_to(most: int, total: int, which: str) -> str:
    """What a caption says where a chart leaves rows out."""
    return f" Only the {which} {most} of {total:,} are shown." if total > most else ""
