"""Figures from interpreted samples and from rounds of corrections."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from releve.udfs.intervals import clopper_pearson
from releve.warehouse.errors import counted
from releve.warehouse.export.legend import colour_at
from releve.warehouse.export.results import Row
from releve.warehouse.report.charts.bars import MOST_ROWS, Bar, bars, dots, stacks
from releve.warehouse.report.charts.drawing import BLUE, GREY, ORANGE
from releve.warehouse.report.charts.lines import Line, lines
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.figures.accuracy import SIDES, both_sides
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import DESIGNS, band_name, percent, period

_MOST_CLASSES_BY_BAND = 4


def _source(row: Row) -> str:
    return f"{period(row)} (sample {row['sample']})"


def area_estimates(subject: Subject) -> Iterator[Figure]:
    unit = subject.unit
    for rows in subject.estimates:
        first, drawn = rows[0], []
        kind, sign = ("area", "") if first["quantity"] == "area" else ("change", "+")
        for row in rows[:MOST_ROWS]:
            value, low, high, mapped = (
                None if row[column] is None else row[column] / unit.square_metres
                for column in ("area_m2", "area_low_m2", "area_high_m2", "mapped_area_m2")
            )
            drawn.append(
                Bar(row["class"], value, unit.number(row["area_m2"], sign) + unit.interval(row, sign), BLUE, low, high)
            )
            drawn.append(Bar("", mapped, unit.number(row["mapped_area_m2"] or 0, sign), GREY))
        yield Figure(
            f"Estimated {kind}, {_source(first)}",
            f"Corrected for the map's errors by the sample “{first['sample']}”, in which {first['n_interpreted']:,} of "
            f"{counted(first['n_drawn'], 'place')} are interpreted. Lines are 95% intervals."
            + cut_to(MOST_ROWS, len(rows), "largest"),
            bars(drawn, f"{kind.capitalize()}, {unit.name}", [("Estimated", BLUE), ("Mapped", GREY)]),
        )


def accuracy_estimates(subject: Subject) -> Iterator[Figure]:
    for rows in grouped(subject.rows("accuracy_estimates"), "sample", "year", "year_to"):
        yield Figure(
            f"Accuracy of the whole map, {_source(rows[0])}",
            f"From the interpreted sample “{rows[0]['sample']}”, weighted by area: "
            f"{percent(rows[0]['overall_accuracy'], 1)} overall. Lines are 95% intervals. A class without "
            "any error in the sample has none, and may still have errors on the ground."
            + cut_to(MOST_ROWS, len(rows), "first"),
            dots(
                both_sides([with_limits(row) for row in rows], "accuracy"),
                "Accuracy, %",
                list(SIDES.values()),
                (50, 100),
            ),
        )


def with_limits(row: Row) -> Row:
    """With the exact 95% interval of each accuracy, for a simple random sample that has its standard error."""
    limits: Row = {"class": row["class"] or "(rejected)"}
    for name in ("users_accuracy", "producers_accuracy", "overall_accuracy"):
        value, error = row[name], row[f"{name}_se"]
        # Answers that all agree have no error, and only the whole sample's size is known then.
        size = (
            value * (1 - value) / error**2
            if error and error > 1e-7
            else row["n_interpreted"] * (name == "overall_accuracy")
        )
        is_known = error is not None and size > 0
        ends = map(float, clopper_pearson(np.array(value * size), np.array(size))) if is_known else (None, None)
        limits[f"{name}_low"], limits[f"{name}_high"] = ends
    return row | limits


def agreement(subject: Subject) -> Iterator[Figure]:
    for rows in grouped([row for row in subject.rows("agreement") if row["class"]], "sample", "year"):
        yield Figure(
            f"Agreement with the interpreter, {_source(rows[0])}",
            f"The map and the sample “{rows[0]['sample']}” agree on {percent(rows[0]['overall_agreement'], 1)} of "
            f"{counted(rows[0]['n'], 'place')}. An interpreter can be wrong too."
            + cut_to(MOST_ROWS, len(rows), "first"),
            dots(both_sides(rows, "agreement"), "Agreement, %", list(SIDES.values()), (50, 100)),
        )


def disagreement(subject: Subject) -> Iterator[Figure]:
    rows = [row for row in subject.rows("disagreement") if row["class"] and row["elevation_from_m"] is not None]
    colours = {"Both": GREY, "Only the map": BLUE, "Only the interpreter": ORANGE}
    for bands in grouped(rows, "sample", "year", "class")[-_MOST_CLASSES_BY_BAND:]:
        shares = {
            band_name(row): {
                name: 100 * n / row["n"]
                for name, n in zip(
                    colours,
                    (row["n_agreed"], row["n_mapped"] - row["n_agreed"], row["n_reference"] - row["n_agreed"]),
                    strict=True,
                )
            }
            for row in sorted(bands, key=itemgetter("elevation_from_m"), reverse=True)
            if row["n"]
        }
        yield Figure(
            f"Disagreement on {bands[0]['class']} by elevation, {_source(bands[0])}",
            f"Who finds the class at the places of the sample “{bands[0]['sample']}”.",
            stacks(shares, colours, "Share of the band's places, %"),
        )


def correction_rounds(subject: Subject) -> Iterator[Figure]:
    rows = [row for own in subject.rounds for row in own]
    drawn = [
        Line(
            " ".join(str(part) for part in (own[0]["sample"], own[0]["year"]) if part),
            colour_at(number),
            [(row["round"], 100 * row["overall_accuracy"]) for row in own],
        )
        for number, own in enumerate(subject.rounds)
    ]
    if drawn:
        yield Figure(
            "Accuracy after each round of corrections",
            f"Measured {DESIGNS.get(rows[0]['scored_on'], 'on an interpreted sample')}. Round 0 has no corrections.",
            lines(drawn, "Round", "Overall accuracy, %", {row["round"]: str(row["round"]) for row in rows}),
        )
