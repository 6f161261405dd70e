"""Figures of change from the first mapped year to the last."""

from collections.abc import Iterator

from releve.warehouse.report.charts.bars import MOST_ROWS, Bar, bars
from releve.warehouse.report.charts.drawing import BLUE
from releve.warehouse.report.charts.matrix import MOST_CLASSES, MOST_IN_A_COLUMN, matrix
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.subject import Subject, label_of
from releve.warehouse.report.words import relative_change


def area_change(subject: Subject) -> Iterator[Figure]:
    unit = subject.unit
    for table, title in (
        ("area_change", "Mapped change"),
        ("merged_area_change", "Mapped change of the broader classes"),
    ):
        rows = sorted(subject.change_rows(table), key=lambda row: -abs(row["change_m2"]))
        if not rows:
            continue
        first, last = rows[0]["year_from"], rows[0]["year_to"]
        changes = [
            Bar(
                label_of(row),
                row["change_m2"] / unit.square_metres,
                f"{unit.number(row['change_m2'], '+')} ({relative_change(row)})",
                subject.colour(label_of(row)) if table == "area_change" else BLUE,
            )
            for row in sorted(rows[:MOST_ROWS], key=lambda row: -row["change_m2"])
        ]
        numbers = [
            [
                label_of(row),
                unit.number(row["area_from_m2"]),
                unit.number(row["area_to_m2"]),
                unit.number(row["change_m2"], "+"),
                relative_change(row),
            ]
            for row in rows
        ]
        yield Figure(
            f"{title}, {first} to {last}",
            "On ground that was seen in both years. A small change can be no more than the two maps' errors."
            + cut_to(MOST_ROWS, len(rows), "largest"),
            bars(changes, f"Change in mapped area, {unit.name}"),
            [[f"Class, {unit.name}", first, last, "Change", "Relative"], *numbers],
        )


def transitions(subject: Subject) -> Iterator[Figure]:
    if rows := subject.change_rows("transitions"):
        first, last = rows[0]["year_from"], rows[0]["year_to"]
        areas = {(row["class_from"] or "(rejected)", row["class_to"] or "(rejected)"): row["area_m2"] for row in rows}
        n_classes = len({name for pair in areas for name in pair})
        yield Figure(
            f"What became what, {first} to {last}",
            f"Mapped area in {subject.unit.name}. Blue ground kept its class, and orange ground changed."
            + cut_to(MOST_CLASSES, n_classes, "largest"),
            matrix(areas, f"In {first}", f"In {last}", subject.unit.number),
            is_wide=n_classes > MOST_IN_A_COLUMN,
        )
