"""An experiment beside the others of its study."""

from collections.abc import Iterator

from releve.warehouse.report.charts.bars import MOST_ROWS, dots
from releve.warehouse.report.charts.drawing import BLUE, GREY
from releve.warehouse.report.figures.accuracy import score
from releve.warehouse.report.subject import Figure, Subject, cut_to
from releve.warehouse.report.words import DESIGNS, percent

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
            other_wins = ((row["n_only_other_right"] or 0) > (row["n_only_right"] or 0)) == is_first
            verdict = "better" if other_wins else "worse"
            if row["mcnemar_p"] is None or row["mcnemar_p"] >= _SIGNIFICANT:
                verdict = "no clear difference" if row["n_shared"] else "no labels in common"
            p_value = (
                "–" if row["mcnemar_p"] is None else "<0.001" if row["mcnemar_p"] < 0.001 else f"{row['mcnemar_p']:.2g}"
            )
            accuracy = row["other_overall_accuracy" if is_first else "overall_accuracy"]
            table.append([row["other" if is_first else "experiment"], percent(accuracy, 1), p_value, verdict])
    if table:
        yield Figure(
            f"Compared with {subject.name}",
            "By McNemar's test on the labels that both tested in the first repeat. A difference is called clear "
            f"where p is below {_SIGNIFICANT}, without allowing for the number of comparisons.",
            table=[["Experiment", "Accuracy", "p", "Verdict"], *table],
        )
