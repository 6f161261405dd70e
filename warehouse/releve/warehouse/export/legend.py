"""The number and colour of each class in exported maps."""

import colorsys
import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

from releve.warehouse.limits import MAX_CLASSES
from releve.warehouse.settings.labels import ClassSettings

NODATA = 0
# Paul Tol's "muted" and "light" schemes, which colour-blind readers can tell apart.
_COLOURS = (
    *("#117733", "#ddcc77", "#88ccee", "#cc6677", "#332288", "#999933", "#44aa99", "#aa4499", "#882255"),
    *("#ee8866", "#bbcc33", "#77aadd", "#ffaabb", "#44bb99", "#eedd88", "#99ddff", "#aaaa00"),
)


_USUAL = {
    "#88ccee": "water lake river sea",
    "#117733": "forest woodland tree trees veg vegetation",
    "#bbcc33": "grass grassland meadow pasture",
    "#999933": "shrub shrubs shrubland scrub",
    "#ddcc77": "sand bare barren soil",
    "#eedd88": "crop crops cropland cultivated arable",
    "#cc6677": "artificial built urban impervious road",
    "#aa4499": "heath heathland",
    "#44aa99": "wetland marsh bog fen",
}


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
    colours = _colours(values, {name: own.colour for name, own in given.items() if own.colour})
    return [LegendEntry(value, name, "classified", colours[name]) for name, value in values.items()] + [
        REJECTED,
        MASKED,
    ]


def _colours(values: Mapping[str, int], given: dict[str, str]) -> dict[str, str]:
    """The given one, else one that suits the name, else the next that is free from the class's number on."""
    colours = dict(given)
    for name in values:
        words = set(re.findall(r"[a-z]+", name.lower()))
        # "No sand" is anything but.
        suited = (
            [] if words & {"no", "non", "not"} else [own for own, usual in _USUAL.items() if words & set(usual.split())]
        )
        if name not in colours and (free := [own for own in suited if own not in colours.values()]):
            colours[name] = free[0]
    for name, value in values.items():
        if name not in colours:
            colours[name] = next(own for own in map(colour_at, count(value - 1)) if own not in colours.values())
    return colours


def colour_at(position: int) -> str:
    if position < len(_COLOURS):
        return _COLOURS[position]
    channels = colorsys.hls_to_rgb(position * 0.618 % 1, 0.35 + position % 3 * 0.15, 0.55)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
