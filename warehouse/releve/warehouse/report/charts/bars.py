"""Charts with a row for each thing: bars, dots with intervals, and stacked shares."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from releve.warehouse.report.charts.drawing import BLUE, FAINT, INK, WIDTH, Drawing, Scale, margin_for

MOST_ROWS = 25
_MOST_LETTERS = 24


class Bar(NamedTuple):
    label: str
    """An empty one puts the bar close under the one before."""
    value: float | None
    text: str
    colour: str = BLUE
    low: float | None = None
    high: float | None = None


def bars(rows: Sequence[Bar], axis: str, key: Sequence[tuple[str, str]] = ()) -> Markup:
    return _rows(rows, axis, key, [0], as_dots=False)


def dots(rows: Sequence[Bar], axis: str, key: Sequence[tuple[str, str]] = (), reach: Sequence[float] = ()) -> Markup:
    """Their axis need not start at zero. It takes in `reach`."""
    return _rows(rows, axis, key, reach, as_dots=True)


def stacks(rows: Mapping[str, Mapping[str, float]], colours: Mapping[str, str], axis: str) -> Markup:
    drawing, left = Drawing(), margin_for(rows, _MOST_LETTERS)
    scale = Scale([0, *(sum(parts.values()) for parts in rows.values())], left, WIDTH - 20, is_tight=True)
    bottom = _axis(drawing, scale, 24 * len(rows) + 4, axis)
    for position, (label, parts) in enumerate(rows.items()):
        y, start = 24 * position + 14, 0.0
        drawing.label(left - 8, y, label, _MOST_LETTERS)
        for name in (name for name in colours if parts.get(name)):
            width = max(scale(start + parts[name]) - scale(start) - 0.7, 0.3)
            drawing.box(scale(start), y - 8, width, 16, colours[name], f"{name}: {parts[name]:,.1f}")
            start += parts[name]
    return drawing.svg(drawing.key(list(colours.items()), bottom))


def _rows(
    rows: Sequence[Bar], axis: str, key: Sequence[tuple[str, str]], reach: Sequence[float], as_dots: bool
) -> Markup:
    drawing, left = Drawing(), margin_for((row.label for row in rows), _MOST_LETTERS)
    values = [value for row in rows for value in (row.value, row.low, row.high) if value is not None]
    scale = Scale([*values, *reach], left + 4, WIDTH - 6 - margin_for((row.text for row in rows), 40))
    middles = [12]
    for row in rows[1:]:
        middles.append(middles[-1] + (25 if row.label else 13))
    bottom = _axis(drawing, scale, middles[-1] + 14, axis)
    for row, y in zip(rows, middles, strict=False):
        drawing.label(left - 8, y, row.label, _MOST_LETTERS)
        drawing.text(WIDTH - 2, y, row.text, "end")
        if row.value is None:
            continue
        if as_dots:
            drawing.add("circle", cx=scale(row.value), cy=y, r=4.5, fill=row.colour)
        else:
            start, end = sorted((scale(0), scale(row.value)))
            drawing.box(start, y - 6.5, max(end - start, 1), 13, row.colour)
        if row.low is not None and row.high is not None:
            drawing.line(scale(row.low), y, scale(row.high), y, row.colour if as_dots else INK, stroke_width=1.8)
    return drawing.svg(drawing.key(key, bottom))


def _axis(drawing: Drawing, scale: Scale, bottom: float, title: str) -> float:
    positions = [scale(value) for value in scale.ticks]
    is_crowded = (positions[-1] - positions[0]) / len(positions) < margin_for(scale.ticks.values(), 12) - 12
    for number, (value, label) in enumerate(scale.ticks.items()):
        drawing.line(scale(value), 0, scale(value), bottom, *[FAINT] * (value == 0))
        if not (is_crowded and number % 2):
            drawing.text(scale(value), bottom + 10, label, "middle", fill=FAINT)
    drawing.text((positions[0] + positions[-1]) / 2, bottom + 28, title, "middle", fill=FAINT)
    return bottom + 40
