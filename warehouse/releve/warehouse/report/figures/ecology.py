"""Figures of habitats, diversity and elevation."""

import math
from collections.abc import Iterator

from releve.warehouse.errors import counted
from releve.warehouse.export.results import Row
from releve.warehouse.report.charts.bars import MOST_ROWS, Bar, bars
from releve.warehouse.report.charts.drawing import BLUE, GREY, ORANGE
from releve.warehouse.report.charts.lines import Line, lines
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.figures.areas import class_stacks
from releve.warehouse.report.subject import Subject, grouped, label_of, over_whole_period
from releve.warehouse.report.words import band_name, metres, percent, spaced, zone_name
from releve.warehouse.zones import WHOLE_AREA

_MOST_DIFFERENCES = 10


def habitat_indicators(subject: Subject) -> Iterator[Figure]:
    if rows := subject.latest_rows("habitat_indicators", zone=WHOLE_AREA):
        table = [
            [
                row["phase"],
                row["n_plots"],
                percent(row["share"], 1) + "*" * (row["area_basis"] == "apportioned"),
                percent(None if row["invasive_cover_pct"] is None else row["invasive_cover_pct"] / 100),
                percent(row["suitability"]),
            ]
            for row in rows
        ]
        yield Figure(
            f"Phases of development in {rows[0]['year']}",
            "Extent comes from the map, and the rest from the surveyed plots."
            + " * Phases that are mapped as one class share its area by their numbers of plots."
            * any(row["area_basis"] == "apportioned" for row in rows),
            table=[["Phase", "Plots", "Extent", "Invasive cover", "Suitable plots"], *table],
        )


def diversity(subject: Subject) -> Iterator[Figure]:
    if not (rows := sorted(subject.diversity, key=lambda row: -row["shannon_bits"])):
        return
    indices = ("shannon_bits", "simpson_dominance", "pielou", "simpson_equitability")
    table = [
        [
            zone_name(row["zone"]),
            row["richness"],
            *("–" if row[name] is None else f"{row[name]:.2f}" for name in indices),
        ]
        for row in rows
    ]
    entropies = [
        Bar(
            zone_name(row["zone"]),
            row["shannon_bits"],
            f"{row['shannon_bits']:.2f} ({counted(row['richness'], 'class')})",
            GREY if row["zone"] == WHOLE_AREA else BLUE,
        )
        for row in rows[:MOST_ROWS]
    ]
    yield Figure(
        f"Diversity in {rows[0]['year']}",
        "Higher where a zone has more mapped classes, in more even shares." + cut_to(MOST_ROWS, len(rows), "highest"),
        bars(entropies, "Shannon's entropy, bits"),
        [["Zone", "Classes", "Shannon", "Dominance", "Pielou", "Equitability"], *table],
    )


def abundance(subject: Subject) -> Iterator[Figure]:
    rows = [row for row in subject.latest_rows("abundance") if row["share"]]
    zones = {
        zone_name(own[0]["zone"]): {row["class"]: 100 * row["share"] for row in own} for own in grouped(rows, "zone")
    }
    if zones:
        yield Figure(
            f"Abundance in {rows[0]['year']}",
            "The share of each class that counts towards diversity." + cut_to(MOST_ROWS, len(zones), "first"),
            class_stacks(subject, zones, "Share, %"),
        )


def abundance_differences(subject: Subject) -> Iterator[Figure]:
    rows = [row for row in subject.latest_rows("abundance_differences") if row["difference"]]
    table = [
        [
            row["class"],
            *(f"{percent(row[f'{end}share'], 1)} in {zone_name(row[f'{end}zone'])}" for end in ("", "other_")),
        ]
        for row in sorted(rows, key=lambda row: -abs(row["difference"]))[:_MOST_DIFFERENCES]
    ]
    if table:
        yield Figure(
            f"Where zones differ most in {rows[0]['year']}",
            "The largest differences in a class's mapped share.",
            table=[["Class", "One zone", "The other"], *table],
        )


def elevation_areas(subject: Subject) -> Iterator[Figure]:
    for rows in grouped(subject.latest_rows("elevation_areas"), "bands"):
        bands = sorted(grouped(rows, "zone"), key=lambda own: _middle(own[0]), reverse=True)
        # Of many narrow bands, every second or third still shows the belts.
        step = -(-len(bands) // MOST_ROWS)
        shares = {band_name(own[0]): {label_of(row): 100 * row["share"] for row in own} for own in bands[::step]}
        yield Figure(
            f"Classes by elevation in {rows[0]['year']}",
            "What each band of elevation is mapped as." + f" One band in {step} is shown." * (step > 1),
            class_stacks(subject, shares, "Share of the band, %"),
        )
    yield from _shift_by_elevation(subject)


def _shift_by_elevation(subject: Subject) -> Iterator[Figure]:
    """Of the class whose share of the bands differs most between the first map and the last."""
    for rows in grouped(subject.rows("elevation_areas"), "bands")[:1]:
        maps = sorted(grouped(rows, "year", "sensor"), key=lambda own: own[0]["year"])
        first, last = (
            {(row["class"], _middle(row)): row["share"] for row in own if row["class"]} for own in (maps[0], maps[-1])
        )
        moved: dict[str, float] = {}
        for place in sorted(first | last):
            moved[place[0]] = moved.get(place[0], 0) + abs(last.get(place, 0) - first.get(place, 0))
        if maps[0][0]["year"] == maps[-1][0]["year"] or not moved:
            return
        name, middles = max(moved, key=moved.__getitem__), sorted({_middle(row) for row in rows})
        drawn = [
            Line(str(own[0]["year"]), colour, [(middle, 100 * shares.get((name, middle), 0)) for middle in middles])
            for own, colour, shares in ((maps[0], ORANGE, first), (maps[-1], BLUE, last))
        ]
        yield Figure(
            f"Share of {name} by elevation",
            "The class whose mapped share of the bands changed most.",
            lines(drawn, "Elevation, m", "Share of the band, %"),
        )


def forest_limits(subject: Subject) -> Iterator[Figure]:
    if (rows := subject.latest_rows("forest_limits")) and (rule := subject.settings.summary.forest_limit):
        table = [
            [
                zone_name(row["zone"]),
                metres(row["limit_m"]) if row["limit_m"] is not None else spaced(row["reason"] or "–"),
                metres(row["high_m"]),
            ]
            for row in rows
        ]
        yield Figure(
            f"Forest limit in {rows[0]['year']}",
            f"Where the mapped forest falls below {rule.share_pct}% of the ground, and the elevation below which "
            f"{rule.percentile:g}% of it lies.",
            table=[["Zone", "Forest limit", f"{rule.percentile:g}% lies below"], *table],
        )


def forest_limit_shifts(subject: Subject) -> Iterator[Figure]:
    if rows := over_whole_period(subject.rows("forest_limit_shifts")):
        table = [
            [
                zone_name(row["zone"]),
                metres(row["limit_from_m"]),
                metres(row["limit_to_m"]),
                metres(row["shift_m"], "+"),
                metres(row["high_shift_m"], "+"),
            ]
            for row in rows
        ]
        shifts = [Bar(zone_name(row["zone"]), row["shift_m"], metres(row["shift_m"], "+")) for row in rows[:MOST_ROWS]]
        first, last = rows[0]["year_from"], rows[0]["year_to"]
        yield Figure(
            f"Shift of the forest limit, {first} to {last}",
            "On ground that was seen in both years. It carries both maps' errors."
            + cut_to(MOST_ROWS, len(rows), "first"),
            bars(shifts, "Rise, m") if any(shift.value is not None for shift in shifts) else None,
            [["Zone", first, last, "Shift", "Shift of the upper percentile"], *table],
        )


def _middle(row: Row) -> float:
    ends = [
        row[end] for end in ("elevation_from_m", "elevation_to_m") if row[end] is not None and math.isfinite(row[end])
    ]
    return sum(ends) / max(len(ends), 1)
