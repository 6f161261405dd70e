"""What all charts are made of: marks, axes and a key."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from releve.warehouse.report.rendering import render

WIDTH = 440
INK, FAINT, RULE = "#1f2a2e", "#5c6b70", "#e3e8e8"
BLUE, ORANGE, GREY = "#0072b2", "#d9822b", "#9aa5a8"
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f]")


class Mark(NamedTuple):
    tag: str
    attributes: dict[str, object]
    text: str
    tip: str


class Scale:
    """From values to positions, between round limits."""

    def __init__(self, values: Iterable[float], start: float, end: float, is_tight: bool = False) -> None:
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        if high - low <= 1e-9 * abs(high):
            low, high = sorted((0, high or 1))
        power = 10 ** math.floor(math.log10((high - low) / 6))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6.001 >= high - low)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        self._low: float = low if is_tight else first * step
        self._high: float = high if is_tight else last * step
        self._start, self._end = start, end
        digits = max(0, -math.floor(math.log10(step)))
        self.ticks = {
            number * step: f"{number * step:,.{digits}f}".replace("-", "−")
            for number in range(first, last + 1)
            if self._low <= number * step <= self._high
        }

    def __call__(self, value: float) -> float:
        return self._start + (value - self._low) / (self._high - self._low) * (self._end - self._start)


class Drawing:
    def __init__(self, width: float = WIDTH) -> None:
        self._width = width
        self._marks: list[Mark] = []

    def add(self, tag: str, text: str = "", tip: str = "", **attributes: object) -> None:
        rounded = {
            name.replace("_", "-"): round(value, 2) if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self._marks.append(Mark(tag, rounded, *(_CONTROL_CHARACTERS.sub(" ", own) for own in (text, tip))))

    def text(self, x: float, y: float, text: str, anchor: str = "start", most: int = 80, **more: Any) -> None:
        """`y` is its middle. A longer one than `most` is shortened, and shown whole when pointed at."""
        short = shortened(text, most)
        more.setdefault("fill", INK)
        self.add("text", short, text * (short != text), x=x, y=y + 4, text_anchor=anchor, **more)

    def label(self, right: float, y: float, text: str, most: int) -> None:
        """A row's name. A long one with spaces takes two lines."""
        first, *rest = textwrap.wrap(text, most + 3, break_long_words=False, break_on_hyphens=False) or [""]
        if len(text) <= most:
            self.text(right, y, text, "end")
            return
        for offset, part in zip((-5.5, 5.5), (first, " ".join(rest)), strict=True) if rest else [(0, first)]:
            self.text(right, y + offset, part, "end", most + 3, font_size=11)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str = RULE, **more: Any) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **more)

    def box(self, x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> None:
        self.add("rect", tip=tip, x=x, y=y, width=width, height=height, fill=colour)

    def key(self, colours: Sequence[tuple[str, str]], top: float) -> float:
        """Names and colours in rows. Returns where they end."""
        x, y = 0.0, top + 12
        for name, colour in colours:
            width = 20 + margin_for([name], 30)
            x, y = (0.0, y + 19) if x + width > self._width else (x, y)
            self.box(x, y - 6, 12, 12, colour)
            self.text(x + 17, y, name, most=30)
            x += width
        return y + 12 if colours else top

    def svg(self, height: float) -> Markup:
        return render("chart.svg", width=round(self._width), height=round(height), marks=self._marks)


def shortened(text: str, most: int) -> str:
    """In the middle, since long names of features and variants differ at their ends."""
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def margin_for(labels: Iterable[str], most: int) -> float:
    """Room for the longest."""
    return 10 + max((sum(map(_letter_width, shortened(label, most))) for label in labels), default=0)


def _letter_width(letter: str) -> float:
    """About that of Arial. East Asian scripts start at U+2E80."""
    if letter in "ijlftrI .,:'()-":
        return 3.9
    if letter in "mw%…" or letter > "\u2e80":
        return 11
    return 9 if letter.isupper() else 7.1
