"""The number and colour of each class in exported maps."""

import colorsys
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from releve.warehouse.limits import MAX_CLASSES
from releve.warehouse.settings.labels import ClassSettings

NODATA = 0
# Paul Tol's "muted" and "light" schemes, which colour-blind readers can tell apart.
_COLOURS = (
    *("#117733", "#ddcc77", "#88ccee", "#cc6677", "#332288", "#999933", "#44aa99", "#aa4499", "#882255"),
    *("#ee8866", "#bbcc33", "#77aadd", "#ffaabb", "#44bb99", "#eedd88", "#99ddff", "#aaaa00"),
)


class LegendEntry(NamedTuple):
    value: int
    name: str
    status: str
    colour: str


REJECTED = LegendEntry(254, "rejected", "rejected", "#555555")
MASKED = LegendEntry(255, "masked", "masked", "#dddddd")


def legend_of(classes: Iterable[str], given: Mapping[str, ClassSettings]) -> list[LegendEntry]:
    """Classes that are all small numbers keep them. Otherwise the legend's order counts, then the alphabet's."""
    names = list(dict.fromkeys([*given, *sorted(set(classes))]))
    numbers = {str(number): number for number in range(1, MAX_CLASSES + 1)}
    if all(name in numbers for name in names):
        values = {name: numbers[name] for name in sorted(names, key=int)}
    else:
        names = names if len(names) <= MAX_CLASSES else sorted(set(classes))
        values = {name: position for position, name in enumerate(names, 1)}
    return [
        LegendEntry(value, name, "classified", (name in given and given[name].colour) or colour_at(value - 1))
        for name, value in values.items()
    ] + [REJECTED, MASKED]


def colour_at(position: int) -> str:
    if position < len(_COLOURS):
        return _COLOURS[position]
    channels = colorsys.hls_to_rgb(position * 0.618 % 1, 0.35 + position % 3 * 0.15, 0.55)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
