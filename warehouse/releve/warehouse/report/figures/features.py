"""Figures of the features that matter."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from releve.warehouse.export.legend import colour_at
from releve.warehouse.report.charts.bars import Bar, bars
from releve.warehouse.report.charts.drawing import BLUE, GREY
from releve.warehouse.report.charts.lines import MOST_LINES, Line, lines
from releve.warehouse.report.subject import Figure, Subject, cut_to
from releve.warehouse.report.words import counted, percent

_MOST_FEATURES = 15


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
    caption = f"The models use {len(kept):,} of {counted(len(rows), 'candidate')}."
    if any(row["importance"] is None for row in kept):
        table = [[row["feature"], row["rank"]] for row in kept]
        yield Figure("Selected features", caption, table=[["Feature", "Rank"], *table])
        return
    shown = [*kept, *(row for row in rows if not row["is_selected"] and row["importance"] is not None)][:_MOST_FEATURES]
    losses = [
        Bar(
            row["feature"],
            100 * row["importance"],
            f"{100 * row['importance']:.1f}",
            BLUE if row["is_selected"] else GREY,
        )
        for row in sorted(shown, key=itemgetter("rank"))
    ]
    yield Figure(
        "Selected features",
        caption + cut_to(_MOST_FEATURES, len(kept), "first"),
        bars(losses, "Loss of accuracy when shuffled, points", [("Selected", BLUE), ("Left out", GREY)]),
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
