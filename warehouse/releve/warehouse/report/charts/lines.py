"""Lines over a common axis."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup

from releve.warehouse.report.charts.drawing import FAINT, WIDTH, Drawing, Scale, margin_for

MOST_LINES = 10
_TOP, _BOTTOM = 28, 230
_MOST_DOTS = 25


class Line(NamedTuple):
    name: str
    colour: str
    points: Sequence[tuple[float, float | None]]
    """None leaves a gap."""


def lines(drawn: Sequence[Line], x_title: str, y_title: str, ticks: Mapping[float, str] | None = None) -> Markup:
    """`ticks` name the places on the x axis, where plain numbers would not do."""
    drawing = Drawing()
    y_of = Scale((y for line in drawn for _, y in line.points if y is not None), _BOTTOM, _TOP)
    left = margin_for(y_of.ticks.values(), 12)
    x_of = Scale((x for line in drawn for x, _ in line.points), left + 16, WIDTH - 34, is_tight=True)
    drawing.text(0, 8, y_title, fill=FAINT)
    for value, label in y_of.ticks.items():
        drawing.line(left, y_of(value), WIDTH, y_of(value))
        drawing.text(left - 6, y_of(value), label, "end", fill=FAINT)
    taken = -math.inf
    for value, label in sorted((ticks or x_of.ticks).items()):
        half = margin_for([label], 10) / 2 - 4
        if x_of(value) - half > taken:
            drawing.line(x_of(value), _BOTTOM, x_of(value), _BOTTOM + 4, FAINT)
            drawing.text(x_of(value), _BOTTOM + 14, label, "middle", 10, fill=FAINT)
            taken = x_of(value) + half + 4
    drawing.text((left + WIDTH) / 2, _BOTTOM + 32, x_title, "middle", fill=FAINT)
    for name, colour, points in drawn:
        width = 2 if len(points) < 100 else 1.3
        for is_gap, run in groupby(points, lambda point: point[1] is None):
            places = [] if is_gap else [(x_of(x), y_of(y or 0)) for x, y in run]
            if places[1:]:
                path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
                drawing.add("polyline", tip=name, points=path, fill="none", stroke=colour, stroke_width=width)
            for x, y in places if len(points) <= _MOST_DOTS or not places[1:] else ():
                drawing.add("circle", tip=name, cx=x, cy=y, r=2.8, fill=colour)
    return drawing.svg(drawing.key([line[:2] for line in drawn] if drawn[1:] else [], _BOTTOM + 42))
