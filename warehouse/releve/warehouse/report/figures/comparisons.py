"""An experiment beside the others of its study."""

from collections.abc import Iterator

from releve.warehouse.report.charts.bars import MOST_ROWS, dots
from releve.warehouse.report.charts.drawing import BLUE, GREY
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.figures.accuracy import score
from releve.warehouse.report.subject import Subject
from releve.warehouse.report.words import DESIGNS, learner_name, p_value, percent

_SIGNIFICANT = 0.05


def comparisons(subject: Subject) -> Iterator[Figure]:
    if not (headline := subject.headline):
        return
    design = headline["design"]
    rows = sorted(
        subject.results.rows("accuracy", is_final=True, design=design), key=lambda row: -row["overall_accuracy"]
    )
    if not rows[1:]:
        return
    points = [
        score(row["experiment"], row, "overall_accuracy", BLUE if row["experiment"] == subject.name else GREY, digits=1)
        for row in rows[:MOST_ROWS]
    ]
    yield Figure(
        "Accuracy of each experiment",
        f"Measured {DESIGNS[design]}, with 95% intervals. Other classes or units make another question."
        + cut_to(MOST_ROWS, len(rows), "best"),
        dots(points, "Overall accuracy, %"),
    )
    table = []
    for row in subject.results.rows("comparisons", design=design):
        if subject.name in (row["experiment"], row["other"]):
            is_first = row["experiment"] == subject.name
            lead = (row["n_only_other_right"] - row["n_only_right"]) * (1 if is_first else -1)
            verdict = f"right on {abs(lead):,} {'more' if lead > 0 else 'fewer'}"
            if row["mcnemar_p"] is None or row["mcnemar_p"] >= _SIGNIFICANT:
                verdict = "no clear difference" if row["n_shared"] else "no labels in common"
            accuracy = row["other_overall_accuracy" if is_first else "overall_accuracy"]
            table.append(
                [row["other" if is_first else "experiment"], percent(accuracy, 1), p_value(row["mcnemar_p"]), verdict]
            )
    if table:
        yield Figure(
            f"Compared with {subject.name}",
            "Accuracy counts samples, and McNemar's test counts each label once, so the two can disagree. Both are of "
            f"the first repeat. A difference is called clear where p is below {_SIGNIFICANT}.",
            table=[["Experiment", "Accuracy", "p", "Labels"], *table],
        )


def model_choice(subject: Subject) -> Iterator[Figure]:
    rows = sorted(subject.rows("model_choice"), key=lambda row: (-row["weight"], row["log_loss"] or 0))
    table = [
        [
            learner_name(row["learner"]).removeprefix("a ")
            + f" ({row['feature_set']})" * (row["feature_set"] != "all"),
            percent(row["overall_accuracy"], 1),
            "–" if row["log_loss"] is None else f"{row['log_loss']:.3f}",
            percent(row["weight"] or None),
        ]
        for row in rows
    ]
    if table:
        yield Figure(
            "Models that were tried",
            "Scored on inner folds of the training places. They made the choice, and are not the map's accuracy.",
            table=[["Model", "Accuracy", "Log loss", "Share of the blend"], *table],
        )
