"""Amounts for pairs of classes, shaded by their share of the row."""

from collections import Counter
from collections.abc import Callable, Mapping

from markupsafe import Markup

from releve.warehouse.report.charts.drawing import BLUE, FAINT, GREY, INK, ORANGE, WIDTH, Drawing, margin_for
from releve.warehouse.report.words import REST, percent

MOST_CLASSES = 20
MOST_IN_A_COLUMN = 10
"""A matrix of more classes needs the width of the page."""
_ROW = 24


def matrix(
    amounts: Mapping[tuple[str, str], float], row_title: str, column_title: str, as_text: Callable[[float], str]
) -> Markup:
    """Of many classes, the largest are shown and the rest are taken together."""
    sizes: Counter[str] = Counter()
    for pair, amount in amounts.items():
        sizes.update(dict.fromkeys(pair, amount))
    names = sorted((name for name, _ in sizes.most_common(MOST_CLASSES)), key=lambda name: (name[:1] == "(", name))
    cells: dict[str, dict[str, float]] = {name: {} for name in [*names, *[REST] * (len(sizes) > len(names))]}
    for pair, amount in amounts.items():
        first, second = (name if name in cells else REST for name in pair)
        cells[first][second] = cells[first].get(second, 0) + amount
    most = 40 if len(cells) > MOST_IN_A_COLUMN else 20
    labels = margin_for(cells, most)
    left, top, slant = labels + 20, 0.72 * labels + 28, 0.5 * labels
    texts = (as_text(amount) for row in cells.values() for amount in row.values())
    side = max(margin_for(texts, 9) - 4, min(64, (WIDTH - left - slant) / len(cells)))
    drawing, bottom = Drawing(max(WIDTH, left + side * len(cells) + slant)), top + _ROW * len(cells)
    drawing.text(left + side * len(cells) / 2, 8, column_title, "middle", fill=FAINT)
    drawing.text(0, 0, row_title, "middle", fill=FAINT, transform=f"translate(7 {(top + bottom) / 2:.0f}) rotate(-90)")
    drawing.box(left, top, side * len(cells), bottom - top, "#f7f9f9")
    places = {name: left + side * position for position, name in enumerate(cells)}
    for position, (name, row) in enumerate(cells.items()):
        y, slanted = top + _ROW * position, f"translate({places[name] + side / 2:.0f} {top - 8:.0f}) rotate(-45)"
        drawing.label(left - 6, y + _ROW / 2, name, most)
        drawing.text(0, 0, name, most=most, transform=slanted)
        for other, amount in row.items():
            share = amount / (sum(row.values()) or 1)
            # The rest's own cell holds both its right and its wrong amounts.
            colour = ORANGE if other != name else GREY if name == REST else BLUE
            tip = f"{row_title} {name}, {column_title.lower()} {other}: {as_text(amount)} ({percent(share)} of the row)"
            drawing.add(
                "rect", tip=tip, x=places[other] + 0.5, y=y + 0.5, width=side - 1, height=_ROW - 1,
                fill=colour, fill_opacity=0.06 + 0.94 * share**0.7,
            )  # fmt: skip
            ink = "#ffffff" if colour == BLUE and share > 0.65 else INK
            drawing.text(
                places[other] + side / 2, y + _ROW / 2, as_text(amount), "middle", fill=ink, pointer_events="none"
            )
    return drawing.svg(bottom + 14)
