"""Figures of the features that matter."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from statistics import mean

from releve.warehouse.errors import counted
from releve.warehouse.export.legend import colour_at
from releve.warehouse.report.charts.bars import Bar, bars
from releve.warehouse.report.charts.drawing import BLUE, GREY, ORANGE
from releve.warehouse.report.charts.lines import MOST_LINES, Line, lines
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import percent, series, spaced

_MOST_FEATURES, _MOST_PAIRS = 15, 10


def importance(subject: Subject) -> Iterator[Figure]:
    rows = sorted((row for row in subject.rows("importance") if row["mda"] is not None), key=lambda row: -row["mda"])
    if rows:
        losses = [Bar(row["feature"], 100 * row["mda"], f"{100 * row['mda']:.1f}") for row in rows[:_MOST_FEATURES]]
        yield Figure(
            "Which features matter",
            "The accuracy that a tree loses when a feature is shuffled. Features that are alike share their credit."
            + cut_to(_MOST_FEATURES, len(rows), "first"),
            bars(losses, "Loss of accuracy, points"),
        )


def selected_features(subject: Subject) -> Iterator[Figure]:
    rows = subject.rows("selected_features")
    kept = [row for row in rows if row["is_selected"]]
    if not kept:
        return
    caption = f"The models use {counted(len(kept), 'feature')}."
    shown = [*kept, *(row for row in rows if not row["is_selected"] and row["importance"])][:_MOST_FEATURES]
    is_sffs = subject.settings.training.selection == "sffs"
    scale, digits = (1, 0) if is_sffs else (100, 1)
    scores = [
        Bar(
            row["feature"],
            score := scale * (row["importance"] or 0),
            f"{score:.{digits}f}",
            BLUE if row["is_selected"] else GREY,
        )
        for row in sorted(shown, key=itemgetter("rank"))
    ]
    axis = "Pairs of classes that chose it" if is_sffs else "Loss of accuracy, points"
    yield Figure(
        "Selected features",
        caption + cut_to(_MOST_FEATURES, len(kept), "first"),
        bars(scores, axis, [("Selected", BLUE), ("Left out", GREY)] if len(shown) > len(kept) else []),
    )


def best_subsets(subject: Subject) -> Iterator[Figure]:
    if rows := [row for row in subject.rows("best_subsets") if row["rank"] <= 3]:
        table = [[", ".join(row["features"]), row["learner"], percent(row["overall_accuracy"], 1)] for row in rows]
        yield Figure(
            "The best small sets of features",
            "Accuracy is out of bag, and optimistic, since these sets won on it.",
            table=[["Features", "Learner", "Accuracy"], *table],
        )


def accuracy_curve(subject: Subject) -> Iterator[Figure]:
    if rows := subject.rows("accuracy_curve"):
        places = {trees: place for place, trees in enumerate(sorted({row["trees"] for row in rows}))}
        drawn = [
            Line(
                f"{tried} per split",
                colour_at(number),
                [(places[row["trees"]], 100 * row["overall_accuracy"]) for row in own],
            )
            for number, (tried, own) in enumerate(groupby(rows, itemgetter("split_features")))
        ]
        yield Figure(
            "Accuracy by size of forest",
            "Out of bag, with a line for each number of features tried at a split.",
            lines(
                drawn[:MOST_LINES],
                "Trees",
                "Overall accuracy, %",
                {place: str(trees) for trees, place in places.items()},
            ),
        )


def separating_features(subject: Subject) -> Iterator[Figure]:
    pairs = sorted(
        grouped(subject.rows("separating_features"), "class", "other_class"),
        key=lambda rows: rows[-1]["hellinger_distance"] or 0,
    )
    table = [
        [
            f"{rows[0]['class']} and {rows[0]['other_class']}",
            series((row["feature"] for row in rows), 4),
            f"{rows[-1]['hellinger_distance'] or 0:.2f}",
        ]
        for rows in pairs[:_MOST_PAIRS]
    ]
    if table:
        yield Figure(
            "What tells similar classes apart",
            "The features chosen for each pair, and their Hellinger distance. At 1 the classes do not overlap."
            + cut_to(_MOST_PAIRS, len(pairs), "closest"),
            table=[["Classes", "Features", "Distance"], *table],
        )


def separability(subject: Subject) -> Iterator[Figure]:
    rows = [
        row
        for row in subject.latest_rows("separability", statistic="mean")
        if row["canberra"] is not None and row["n_bands"]
    ]
    windows = [
        [row | {"distance": row["canberra"] / row["n_bands"]} for row in own] for own in grouped(rows, "position")
    ]
    caption = "The Canberra distance per band between the classes' mean spectra. Larger is easier to tell apart."
    if windows[1:]:
        drawn = [
            Line(name, colour, [(own[0]["position"], summarise([row["distance"] for row in own])) for own in windows])
            for name, colour, summarise in (("Mean of all pairs", BLUE, mean), ("Closest pair", ORANGE, min))
        ]
        ticks = {row["position"]: spaced(row["window_name"]) for row in rows}
        yield Figure("When classes differ most", caption, lines(drawn, "", "Distance", ticks))
    elif windows:
        closest = sorted(windows[0], key=itemgetter("distance"))[:_MOST_PAIRS]
        pairs = [
            Bar(f"{row['class_a']} and {row['class_b']}", row["distance"], f"{row['distance']:.3f}") for row in closest
        ]
        yield Figure("The most similar classes", caption, bars(pairs, "Distance"))
