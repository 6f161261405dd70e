"""What follows from the samples and corrections in a study's reference folder."""

from releve.warehouse.tables.columns import CLASS, EXPERIMENT, MACRO_F1, OVERALL_ACCURACY, YEAR
from releve.warehouse.tables.declaration import Column, count, declare, flag, number, text

SAMPLE = text("sample", "The sample under reference/samples.")
PROGRESS = (
    count("n_interpreted", "Cells of the sample that are interpreted, in both years where it has two."),
    count("n_drawn", "Cells that were drawn."),
)
COUNTS = (
    count("n", "Interpreted cells, without those that trained in this year."),
    count("n_mapped", "Those that the map puts in the class."),
    count("n_reference", "Those that the interpreter puts in it."),
    count("n_agreed", "Those that both do."),
)


def _with_error(name: str, description: str) -> tuple[Column, Column]:
    return number(name, description), number(f"{name}_se", "Its standard error.")


AREA_ESTIMATES = declare(
    "area_estimates", "One row per stratified sample, quantity and class: its area, corrected for the map's errors.",
    "experiment sample quantity year class class_to",
    EXPERIMENT, SAMPLE,
    text("quantity", "`area`, and from a sample of change also `transition`, `gain`, `loss` and `net_change`."),
    YEAR._replace(description="The year of an area, or the earlier year of a change."),
    Column("year_to", "integer", "The later year of a change."),
    CLASS, text("class_to", "What the class became, in a transition."),
    number("area_m2", "The estimate, within the ground that was observed when the sample was drawn."),
    number("area_se_m2", "Its standard error. Null where no interpreted cell is of this kind."),
    number("area_low_m2", "Lower limit of the 95% interval, which allows for errors that the sample missed."),
    number("area_high_m2", "Its upper limit."),
    number("mapped_area_m2", "The same quantity as the present map has it."),
    *PROGRESS,
)  # fmt: skip
ACCURACY_ESTIMATES = declare(
    "accuracy_estimates", "One row per stratified sample, year and class: the present map's accuracy, by area.",
    "experiment sample year year_to class",
    EXPERIMENT, SAMPLE, YEAR,
    Column("year_to", "integer", "The later year, where the row is about change."),
    CLASS._replace(description="The class, or a pair such as `heath → forest`."),
    *_with_error("users_accuracy", "Share of the ground mapped as the class that belongs to it."),
    *_with_error("producers_accuracy", "Share of the class's ground that is mapped as it."),
    *_with_error("overall_accuracy", "Share of all ground that is mapped right. Rejected ground is not."),
    *_with_error("accepted_overall_accuracy", "The same share of the classified ground."),
    *PROGRESS,
)  # fmt: skip
AGREEMENT = declare(
    "agreement", "One row per systematic sample, year and class: how far the map and the interpreter agree.",
    "experiment sample year class",
    EXPERIMENT, SAMPLE, YEAR, CLASS,
    number("users_agreement", "`n_agreed` over `n_mapped`."),
    number("producers_agreement", "`n_agreed` over `n_reference`."),
    number("overall_agreement", "Share of all cells on which both agree. A cell without a mapped class is not one."),
    *COUNTS,
)  # fmt: skip
DISAGREEMENT = declare(
    "disagreement", "One row per systematic sample, year, class and band of elevation.",
    "experiment sample year class elevation_from_m",
    EXPERIMENT, SAMPLE, YEAR, CLASS,
    number("elevation_from_m", "The band's lower limit, which it includes."),
    number("elevation_to_m", "Its upper limit."),
    *COUNTS,
    number("mapped_ratio", "`n_mapped` over `n`, scaled so that a class's bands add up to 1."),
    number("users_disagreement", "The part of that which the interpreter does not confirm."),
    number("reference_ratio", "`n_reference` over `n`, scaled likewise."),
    number("producers_disagreement", "The part of that which the map misses."),
)  # fmt: skip
CORRECTION_ROUNDS = declare(
    "correction_rounds", "One row per kind of evidence, year and round. All rounds are scored on the same places.",
    "experiment scored_on sample year round",
    EXPERIMENT,
    text("scored_on", "An interpreted `sample`, `test_labels`, or `unseen_groups`: held-out labels, none corrected."),
    SAMPLE, YEAR._replace(description="The year of those places."),
    Column("round", "integer", "The last round that the model learned from. 0 is before any."),
    flag("is_final", "The best kind of evidence by which rounds can be compared."),
    count("n_corrections", "Corrections that gave samples, from this round and those before."),
    count("n", "Places scored."),
    OVERALL_ACCURACY._replace(description="Share of them that is right, by area where the sample is stratified."),
    MACRO_F1,
)  # fmt: skip
