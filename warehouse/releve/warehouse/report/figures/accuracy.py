"""Figures of held-out accuracy."""

from collections import Counter
from collections.abc import Iterator

from releve.warehouse.export.results import Row
from releve.warehouse.report.charts.bars import MOST_ROWS, Bar, bars, dots
from releve.warehouse.report.charts.drawing import BLUE, GREY, ORANGE
from releve.warehouse.report.charts.lines import Line, lines
from releve.warehouse.report.charts.matrix import MOST_CLASSES, MOST_IN_A_COLUMN, matrix
from releve.warehouse.report.figure import Figure, cut_to
from releve.warehouse.report.subject import Subject, grouped, label_of
from releve.warehouse.report.words import DESIGNS, percent, spaced

SIDES = {"users": ("Right where mapped (user's)", BLUE), "producers": ("Found (producer's)", ORANGE)}
_FEWEST_SAMPLES = 20
_TESTS = {
    "test_labels": "Test labels",
    "unseen_groups": "Held-out places",
    "out_of_bag": "Out of bag",
    "other_years": "Same places, other years",
    "random_pixels": "Random pixels: optimistic",
}


def score(label: str, row: Row, column: str, colour: str = BLUE, digits: int = 0) -> Bar:
    """A share in percent, with its interval where the row has one."""
    value, low, high = (row.get(f"{column}{end}") for end in ("", "_low", "_high"))
    value_pct, low_pct, high_pct = (None if own is None else 100 * own for own in (value, low, high))
    return Bar(label, value_pct, percent(value, digits), colour, low_pct, high_pct)


def both_sides(rows: list[Row], measure: str) -> list[Bar]:
    return [
        score(row["class"] * (side == "users"), row, f"{side}_{measure}", colour)
        for row in rows[:MOST_ROWS]
        for side, (_, colour) in SIDES.items()
    ]


def with_interval(row: Row, column: str, digits: int = 0) -> str:
    value, low, high = (percent(row[f"{column}{end}"], digits) for end in ("", "_low", "_high"))
    return value if row[column] is None or row[f"{column}_low"] is None else f"{value} ({low} to {high})"


def class_accuracy(subject: Subject) -> Iterator[Figure]:
    rows = subject.rows("class_accuracy", is_final=True)
    if not (tested := sorted((row for row in rows if row["is_validated"]), key=lambda row: row["f1"] or 0)):
        return
    table = [
        [
            row["class"],
            *(with_interval(row, f"{side}_accuracy") for side in SIDES),
            percent(row["f1"]),
            f"{row['n_reference']:,.0f}",
        ]
        if row["is_validated"]
        else [row["class"], "not validated", "not validated", "–", "0"]
        for row in rows
    ]
    yield Figure(
        "Accuracy of each class",
        "Blue: how often the class is right where the map shows it. Orange: how much of the class the map finds. "
        "Lines are 95% intervals, and the weakest class comes first."
        + " A rejected sample counts by its leading class, which the map does not show."
        * ((subject.headline or {}).get("accepted_share", 1) < 1)
        + cut_to(MOST_ROWS, len(tested), "weakest"),
        dots(both_sides(tested, "accuracy"), "Accuracy, %", list(SIDES.values()), reach=(50, 100)),
        [["Class", "User's accuracy", "Producer's accuracy", "F1", "Test samples"], *table],
    )
    yield from _confusion(subject)


def _confusion(subject: Subject) -> Iterator[Figure]:
    if not (headline := subject.headline):
        return
    counts: Counter[tuple[str, str]] = Counter()
    for row in subject.rows("confusion", model=headline["model"], design=headline["design"]):
        counts[row["reference"], row["predicted"]] += row["n"]
    means = {pair: n / headline["n_repeats"] for pair, n in counts.items()}
    n_classes = len({name for pair in counts for name in pair})
    yield Figure(
        "Confusion matrix",
        f"Test samples, {DESIGNS[headline['design']]}. Blue ones are right, and orange ones are mistakes."
        + f" Counts are means over {headline['n_repeats']} repeats." * (headline["n_repeats"] > 1)
        + cut_to(MOST_CLASSES, n_classes, "largest"),
        matrix(means, "Labelled as", "Mapped as", lambda n: f"{n:,.0f}" if n >= 1 else f"{n:.1f}"),
        is_wide=n_classes > MOST_IN_A_COLUMN,
    )


def overall_accuracy(subject: Subject) -> Iterator[Figure]:
    if not (headline := subject.headline):
        return
    rows = sorted(subject.rows("accuracy"), key=lambda row: not row["is_final"])
    if (tests := [row for row in rows if row["model"] == headline["model"]])[1:]:
        names = {row["design"] for row in tests}
        yield Figure(
            "Accuracy by kind of test",
            "Blue is the headline. Lines are 95% intervals."
            + " Random pixels lie beside training pixels, so that score overstates the accuracy on new ground."
            * ("random_pixels" in names)
            + " The training places in other years test only the transfer in time." * ("other_years" in names),
            dots([_beside_headline(_TESTS[row["design"]], row) for row in tests], "Overall accuracy, %", reach=[100]),
        )
    if (models := [row for row in rows if row["design"] == headline["design"]])[1:]:
        yield Figure(
            "Accuracy of each model",
            f"Measured {DESIGNS[headline['design']]}. Blue made the map." + cut_to(MOST_ROWS, len(models), "first"),
            dots([_beside_headline(spaced(row["model"]), row) for row in models[:MOST_ROWS]], "Overall accuracy, %"),
        )


def accuracy_by_year(subject: Subject) -> Iterator[Figure]:
    if not (headline := subject.headline):
        return
    rows = subject.rows("accuracy_by_year", model=headline["model"], design=headline["design"])
    if len({row["year"] for row in rows}) > 1:
        has_sensors = len({row["sensor"] for row in rows}) > 1
        points = [
            score(f"{row['year']}" + f" {row['sensor']}" * has_sensors, row, "overall_accuracy", digits=1)
            for row in rows
        ]
        yield Figure(
            "Accuracy in each year",
            f"Measured {DESIGNS[headline['design']]}. It says nothing of classes that have no label in that year.",
            dots(points, "Overall accuracy, %", reach=(75, 100)),
        )


def _beside_headline(label: str, row: Row) -> Bar:
    return score(label, row, "overall_accuracy", BLUE if row["is_final"] else GREY, digits=1)


def accuracy_by_coverage(subject: Subject) -> Iterator[Figure]:
    rows = [row for row in subject.latest_rows("accuracy_by_coverage") if row["n"] >= _FEWEST_SAMPLES]
    drawn = [
        Line(
            f"By {own[0]['measure']}",
            colour,
            sorted((100 * row["map_share"], 100 * row["overall_accuracy"]) for row in own),
        )
        for own, colour in zip(grouped(rows, "measure"), (BLUE, ORANGE), strict=False)
    ]
    if len({row["map_share"] for row in rows}) > 1:
        yield Figure(
            "Accuracy of the surest ground",
            f"Held-out accuracy if only the surest part of the map of {rows[0]['year']} is kept.",
            lines(drawn, "Share of the map that is kept, %", "Overall accuracy, %"),
        )


def inapplicable_areas(subject: Subject) -> Iterator[Figure]:
    rows = sorted(
        (row for row in subject.latest_rows("inapplicable_areas") if row["share"]), key=lambda row: -row["share"]
    )
    shares = [
        Bar(label_of(row), 100 * row["share"], percent(row["share"], 1), subject.colour(label_of(row))) for row in rows
    ]
    if shares:
        yield Figure(
            f"Ground unlike the labels in {rows[0]['year']}",
            "The measured accuracy does not apply there. The map's layer Dissimilarity shows where it lies."
            + cut_to(MOST_ROWS, len(rows), "highest"),
            bars(shares[:MOST_ROWS], "Share of the class's mapped area, %"),
        )
