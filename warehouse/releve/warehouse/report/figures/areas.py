"""Figures of mapped areas."""

from collections import Counter
from collections.abc import Iterator, Mapping

from markupsafe import Markup

from releve.warehouse.report.charts.bars import MOST_ROWS, Bar, bars, stacks
from releve.warehouse.report.charts.drawing import GREY
from releve.warehouse.report.charts.lines import MOST_LINES, Line, lines
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.subject import Subject, is_class, label_of
from releve.warehouse.report.words import REST, percent, spaced
from releve.warehouse.zones import WHOLE_AREA

_REASONS = {
    "low_confidence": "The model was not sure enough",
    "spectral_distance": "It is too unlike the labelled ground",
    "too_few_votes": "Too few models agreed",
    "best_model_disagrees": "The vote was close, and the best model disagreed",
    "small_margin": "Two classes were about equally likely",
    "not_applicable": "It is unlike all training samples",
    "no_imagery": "No image covers it, or too little of its patch",
    "never_clear": "No image of it is clear",
    "too_few_clear_dates": "Too few images of it are clear",
    "missing_feature": "A layer or band has no value there",
    "outside_objects": "It belongs to no mapped object",
}
_MOST_PARTS = 14


def largest_first(areas: Mapping[str, float]) -> list[str]:
    return sorted(filter(is_class, areas), key=lambda name: -areas[name])


def class_areas(subject: Subject) -> Iterator[Figure]:
    if not subject.areas:
        return
    unit, latest = subject.unit, subject.latest_areas
    names = largest_first(latest)
    classified = sum(latest[name] for name in names)
    rows = [
        Bar(
            name,
            latest[name] / unit.square_metres,
            f"{unit.number(latest[name])} ({percent(latest[name] / classified)})",
            subject.colour(name),
        )
        for name in names[:MOST_ROWS]
    ]
    yield Figure(
        f"Mapped area in {subject.latest_year}",
        "With each class's share of the classified ground. Mapped areas count cells, and so carry the map's errors."
        + cut_to(MOST_ROWS, len(names), "largest"),
        bars(rows, f"Mapped area, {unit.name}") if rows else None,
        subject.area_table(),
    )
    if len(by_year := {year: areas for (year, _), areas in subject.areas.items()}) > 2:
        every = sorted({name for areas in by_year.values() for name in areas})
        names = largest_first({name: max(areas.get(name, 0) for areas in by_year.values()) for name in every})
        drawn = [
            Line(
                name,
                subject.colour(name),
                [(year, areas.get(name, 0) / unit.square_metres) for year, areas in by_year.items()],
            )
            for name in names[:MOST_LINES]
        ]
        yield Figure(
            "Mapped area by year",
            "A cloudy year has less of every class. The section on change allows for that."
            + cut_to(MOST_LINES, len(names), "largest"),
            lines(drawn, "Year", f"Mapped area, {unit.name}", {year: str(year) for year in by_year}) if drawn else None,
        )
    shown_elsewhere = {WHOLE_AREA, *(row["zone"] for row in subject.rows("elevation_areas"))}
    zones: dict[str, dict[str, float]] = {}
    for row in subject.latest_rows("class_areas"):
        if row["zone"] not in shown_elsewhere:
            zones.setdefault(row["zone"], {})[label_of(row)] = 100 * row["share"]
    if zones:
        yield Figure(
            f"Zones in {subject.latest_year}",
            "What each zone is mapped as." + cut_to(MOST_ROWS, len(zones), "first"),
            class_stacks(subject, zones, "Share of the zone, %"),
        )


def class_stacks(subject: Subject, rows: Mapping[str, Mapping[str, float]], axis: str) -> Markup:
    """Of many classes, the small ones are taken together."""
    shown = dict(list(rows.items())[:MOST_ROWS])
    totals: Counter[str] = Counter()
    for parts in shown.values():
        totals.update(parts)
    names = largest_first(totals)
    colours = {name: subject.colour(name) for name in names[:_MOST_PARTS]}
    if rest := names[_MOST_PARTS:]:
        colours[REST] = GREY
        shown = {label: {**parts, REST: sum(parts.get(name, 0) for name in rest)} for label, parts in shown.items()}
    return stacks(
        shown,
        colours | {name: subject.colour(name) for name in sorted(totals, reverse=True) if not is_class(name)},
        axis,
    )


def unclassified_areas(subject: Subject) -> Iterator[Figure]:
    if rows := subject.latest_rows("unclassified_areas", zone=WHOLE_AREA):
        table = [
            [
                _REASONS.get(row["reason"], spaced(row["reason"]).capitalize()),
                label_of({**row, "class": None}).strip("()"),
                subject.unit.number(row["area_m2"]),
                percent(row["share"], 1),
            ]
            for row in sorted(rows, key=lambda row: -row["area_m2"])
        ]
        yield Figure(
            f"Ground without a class in {subject.latest_year}",
            "Rejected ground was seen, but is too uncertain to name. Masked ground was left out on purpose.",
            table=[["Why", "Status", f"Area, {subject.unit.name}", "Share"], *table],
        )


def class_shares(subject: Subject) -> Iterator[Figure]:
    rows = sorted(subject.latest_rows("class_shares", zone=WHOLE_AREA), key=lambda row: -row["n_objects"])
    if rows:
        counts = [
            Bar(
                row["class"],
                row["n_objects"],
                f"{row['n_objects']:,} ({percent(row['share_by_count'])})",
                subject.colour(row["class"]),
            )
            for row in rows[:MOST_ROWS]
        ]
        yield Figure(
            f"Objects in {subject.latest_year}",
            "How many crowns or other objects are mapped as each class." + cut_to(MOST_ROWS, len(rows), "commonest"),
            bars(counts, "Objects"),
        )
