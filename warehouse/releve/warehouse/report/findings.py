"""What a reader should take away, in plain words."""

from collections.abc import Iterator
from math import fsum
from typing import NamedTuple

from releve.warehouse.errors import counted
from releve.warehouse.export.results import Row
from releve.warehouse.report.figures.accuracy import with_interval
from releve.warehouse.report.figures.areas import largest_first
from releve.warehouse.report.figures.reference import with_limits
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import DESIGNS, metres, percent, period, relative_change, series, span
from releve.warehouse.tables.coverage import MOST_SHARE_OUTSIDE
from releve.warehouse.zones import WHOLE_AREA

_WEAK = 0.7


class Card(NamedTuple):
    title: str
    figure: str
    detail: str


def cards(subject: Subject) -> Iterator[Card]:
    if score := subject.headline:
        limits = " to ".join(percent(score[f"overall_accuracy_{end}"], 1) for end in ("low", "high"))
        yield Card("Held-out accuracy", percent(score["overall_accuracy"], 1), f"95% interval {limits}")
    else:
        yield Card("Held-out accuracy", "Unknown", "Not validated")
    if not subject.areas:
        return
    areas, year, unit = subject.latest_areas, subject.latest_year, subject.unit
    names = largest_first(areas)
    classified = fsum(areas[name] for name in names)
    yield Card(
        f"Classified in {year}",
        unit.text(classified),
        f"{percent(classified / fsum(areas.values()))} of the study area",
    )
    if names:
        yield Card(
            "Largest class",
            names[0],
            f"{unit.text(areas[names[0]])} mapped, {percent(areas[names[0]] / classified)} of the classified ground",
        )
    changes = [row for row in subject.change_rows("area_change") if row["class"] and row["change_m2"]]
    if changes and _untrusted(subject, changes[0]):
        yield Card("Change", "Unknown", f"The map of {span(_untrusted(subject, changes[0]))} is too unlike the labels")
    elif changes:
        row = max(changes, key=lambda row: abs(row["change_m2"]))
        detail = f"{unit.text(row['change_m2'], '+')} mapped ({relative_change(row)}) since {row['year_from']}"
        yield Card("Largest change", row["class"], detail)


def findings(subject: Subject) -> Iterator[str]:
    yield from _estimates(subject)
    yield from _change(subject)
    for row in subject.change_rows("forest_limit_shifts"):
        if row["shift_m"] is not None:
            yield (
                f"The mapped forest limit lay at {metres(row['limit_from_m'])} in {row['year_from']} and at "
                f"{metres(row['limit_to_m'])} in {row['year_to']} ({metres(row['shift_m'], '+')})."
            )
    yield from _diversity(subject)
    yield from _accuracy(subject)
    if not subject.areas:
        yield "There is no map of this experiment, and so there are no areas."
        return
    areas = subject.latest_areas
    if rejected := areas.get("(rejected)"):
        size = f"{subject.unit.text(rejected)} ({percent(rejected / sum(areas.values()))} of the study area)"
        yield f"In {subject.latest_year}, {size} was too uncertain to be given a class."
    if unlike := subject.unlike_shares:
        years = sorted(sorted(unlike, key=lambda year: -unlike[year])[:3])
        shares = series([f"{percent(unlike[year])} in {year}" for year in years])
        yield f"The map cannot be trusted on ground that is unlike all training samples: {shares}."
    yield (
        "Areas that are called mapped count cells and carry the map's errors. Prefer the estimates."
        if subject.estimates
        else "Areas are mapped areas: they count cells and carry the map's errors. Only an interpreted sample of the "
        "map could give them a margin of error."
    )


def _estimates(subject: Subject) -> Iterator[str]:
    unit = subject.unit
    for rows in subject.estimates[-2:]:
        kind, sign = ("area in", "") if rows[0]["quantity"] == "area" else ("change from", "+")
        parts = [f"{row['class']} {unit.text(row['area_m2'], sign)}{unit.interval(row, sign)}" for row in rows[:3]]
        yield f"Estimated {kind} {period(rows[0])}, from an interpreted sample and with 95% intervals: {series(parts)}."
    for row, *_ in grouped(subject.rows("accuracy_estimates"), "sample", "year", "year_to")[-1:]:
        yield (
            f"By an interpreted sample, the accuracy of the whole map of {period(row)} is "
            f"{with_interval(with_limits(row), 'overall_accuracy', 1)}. That counts each class by its area, and "
            "held-out accuracy by its labels, so the two can differ."
        )


def _change(subject: Subject) -> Iterator[str]:
    rows = sorted((row for row in subject.change_rows("area_change") if row["class"]), key=lambda row: row["change_m2"])
    moves = [
        f"“{row['class']}” {verb} by {subject.unit.text(abs(row['change_m2']))} ({relative_change(row)})"
        for verb, sign, ends in (("shrank", -1, rows[:1]), ("grew", 1, rows[-1:]))
        for row in ends
        if sign * row["change_m2"] > 0
    ]
    if rows and (years := _untrusted(subject, rows[0])):
        yield (
            f"The change from {rows[0]['year_from']} to {rows[0]['year_to']} cannot be trusted: much of the imagery of "
            f"{span(years)} is unlike anything that the model learned from. The tables below show it all the same."
        )
    elif rows:
        between = f"From {rows[0]['year_from']} to {rows[0]['year_to']}"
        yield f"{between}, the mapped area of {series(moves)}." if moves else f"{between}, no mapped area changed."


def _untrusted(subject: Subject, change: Row) -> set[int]:
    years = change["year_from"], change["year_to"]
    return {year for year in years if subject.unlike_shares.get(year, 0) > MOST_SHARE_OUTSIDE}


def _diversity(subject: Subject) -> Iterator[str]:
    rows = [row for row in subject.diversity if row["zone"] != WHOLE_AREA]
    ranked = sorted(rows, key=lambda row: row["shannon_bits"])
    if ranked and ranked[0]["shannon_bits"] < ranked[-1]["shannon_bits"]:
        least, most = (f"“{row['zone']}” ({row['shannon_bits']:.2f} bits)" for row in (ranked[0], ranked[-1]))
        yield f"The mapped classes are most diverse in {most}, and least in {least}."


def _accuracy(subject: Subject) -> Iterator[str]:
    if not (score := subject.headline):
        need = "labels of this ground" if subject.settings.trained else "two places with the same class"
        yield f"The accuracy is unknown: no held-out test has been made. That takes {need}."
        return
    yield (
        f"Tested {DESIGNS[score['design']]}, {percent(score['overall_accuracy'], 1)} of "
        f"{counted(score['n'], 'sample')} from {counted(score['n_groups'], 'place')} were right. That holds for ground "
        "like the labels. Mixed edges are usually mapped less well."
        + (
            f" On the {percent(score['accepted_share'])} that the map would not reject, it was "
            f"{percent(score['accepted_overall_accuracy'], 1)}."
            if 0 < score["accepted_share"] < 1
            else ""
        )
    )
    tested = {row["year"] for row in subject.rows("accuracy_by_year", model=score["model"], design=score["design"])}
    if other_years := {year for year, _ in subject.areas} - tested:
        yield f"That test has no labels of {span(other_years)}, where the map, and so the change, may be less accurate."
    rows = subject.rows("class_accuracy", is_final=True)
    weak = [
        row["class"]
        for row in sorted(rows, key=lambda row: row["f1"] or 0)
        if row["is_validated"] and min(row["users_accuracy"] or 0, row["producers_accuracy"] or 0) < _WEAK
    ]
    if weak:
        yield f"Take care with {series(weak)}: under {_WEAK:.0%} is right where mapped, or under {_WEAK:.0%} is found."
    if untested := [row["class"] for row in rows if not row["is_validated"]]:
        yield f"Not validated, for lack of test samples: {series(untested)}."
