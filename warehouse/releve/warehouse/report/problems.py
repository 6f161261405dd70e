"""What went wrong with the data, or deserves a second look."""

from collections.abc import Iterator
from pathlib import PurePath

from releve.warehouse.export.results import Row, as_rows
from releve.warehouse.report.figure import Figure
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import percent
from releve.warehouse.study import Study

_MOST_EXAMPLES = 10
# These thin the samples by design, and are no fault of the labels.
_HARMLESS_STEPS = ("max_per_group", "same_cell")


def notes_of(study: Study, experiment: str) -> list[str]:
    """Of its own results, and of those that all experiments share."""
    others = study.experiments.keys() - {experiment}
    shown = study.manifest.shown()
    return list(
        dict.fromkeys(note for key in shown if key.partition("/")[0] not in others for note in shown[key].notes)
    )


def problem_figures(subject: Subject) -> Iterator[Figure]:
    yield from _label_problems(subject)
    doubted = [years[0] for years in grouped(subject.rows("review_queue"), "object_id") if years[0]["source"]]
    if doubted:
        table = [
            [_place(row), row["class"], row["predicted"], percent(row["confidence"])]
            for row in doubted[:_MOST_EXAMPLES]
        ]
        yield Figure(
            "Labels worth a second look",
            "Models that never saw these labels are sure of another class. The table review_queue has all.",
            table=[["Label", "Labelled as", "Looks like", "Confidence"], *table],
            is_wide=True,
        )


def _place(label: Row) -> str:
    return f"{PurePath(label['source']).name}, row {label['source_row']}"


def _label_problems(subject: Subject) -> Iterator[Figure]:
    if "label_problems" not in subject.results:
        return
    by_step = subject.results.table("label_problems").aggregate(
        "experiment, step, count(distinct object_id) as n_labels, count(distinct reason) as n_reasons, "
        "count(distinct object_id) filter (is_left_out) as n_left_out, arg_min(reason, (object_id, reason)) as reason, "
        "arg_min(source, object_id) as source, arg_min(source_row, object_id) as source_row"
    )
    table = [
        [
            row["reason"] + " (the example)" * (row["n_reasons"] > 1),
            _place(row),
            f"{row['n_labels']:,}",
            f"{row['n_left_out']:,}",
        ]
        for row in as_rows(by_step.order("n_left_out desc, n_labels desc, step"))
        if row["experiment"] in (None, subject.name) and row["step"] not in _HARMLESS_STEPS
    ]
    if table:
        yield Figure(
            "Labels that could not be used in full",
            "By kind of problem. Left out means in at least one year. The table label_problems lists every label.",
            table=[["Problem", "For example", "Labels affected", "Left out"], *table],
            is_wide=True,
        )
