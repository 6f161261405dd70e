"""How good the models are."""

from releve.warehouse.tables.columns import (
    CLASS,
    CONFIDENCE,
    DESIGN,
    DISSIMILARITY,
    EXPERIMENT,
    FOLD,
    GROUP_ID,
    KAPPA,
    MACRO_F1,
    MODEL,
    N_TESTED,
    OBJECT_ID,
    OVERALL_ACCURACY,
    PARTITION,
    PREDICTED,
    REASON,
    REFERENCE,
    REPEAT,
    RESAMPLED,
    SAMPLE_ID,
    SENSOR,
    SHAPE,
    SOURCE,
    SOURCE_ROW,
    YEAR,
    X,
    Y,
)
from releve.warehouse.tables.declaration import Column, count, declare, flag, interval, number, text

PREDICTIONS = declare(
    "predictions", "One row per test sample, model, design and repeat. The model never trained on the sample.",
    "experiment model design repeat sample_id",
    EXPERIMENT, MODEL, DESIGN, REPEAT, FOLD, SENSOR, YEAR, SAMPLE_ID, GROUP_ID, REFERENCE, PREDICTED, CONFIDENCE,
    DISSIMILARITY,
    flag("is_accepted", "The map would show the class."),
    REASON._replace(description="Why the map would reject it."),
)  # fmt: skip
CONFUSION = declare(
    "confusion", "One row per cell of a confusion matrix that is not empty.",
    "experiment model design repeat reference predicted",
    EXPERIMENT, MODEL, DESIGN, REPEAT, REFERENCE, PREDICTED,
    count("n", "Test samples."),
    count("n_accepted", "Those of them that the map would not reject."),
)  # fmt: skip
ACCURACY = declare(
    "accuracy", "One row per model and validation design. Scores are means over the repeats.",
    "experiment model design",
    EXPERIMENT, MODEL, DESIGN,
    flag("is_final", "The headline: the held-out score of the procedure that made the map."),
    N_TESTED,
    count("n_groups", "Groups that those samples come from."),
    count("n_repeats", "Repeats."),
    OVERALL_ACCURACY, *interval("overall_accuracy", RESAMPLED),
    number("overall_accuracy_spread", "Standard deviation over the repeats."),
    KAPPA, MACRO_F1,
    number("macro_f1_spread", "Standard deviation of that over the repeats."),
    number("accepted_share", "Share of the test samples that the map would not reject."),
    number("accepted_overall_accuracy", "Overall accuracy on those alone."),
    number("accepted_kappa", "Kappa on those alone."),
    number("accepted_macro_f1", "Macro F1 on those alone."),
)  # fmt: skip
CLASS_ACCURACY = declare(
    "class_accuracy", "One row per model, validation design and class. Scores are means over the repeats.",
    "experiment model design class",
    EXPERIMENT, MODEL, DESIGN, CLASS,
    flag("is_final", "Belongs to the headline in `accuracy`."),
    flag("is_validated", "The class has test samples. One with a single group has none."),
    number("n_reference", "Test samples of the class."),
    number("n_predicted", "Test samples put in the class."),
    number("users_accuracy", "Share of the samples put in the class that belong to it."),
    *interval("users_accuracy", RESAMPLED),
    *interval("users_accuracy_exact", "by Clopper-Pearson, which takes samples as independent"),
    number("producers_accuracy", "Share of the class's samples that were put in it."),
    *interval("producers_accuracy", RESAMPLED),
    *interval("producers_accuracy_exact", "by Clopper-Pearson"),
    number("f1", "Harmonic mean of the two."),
    number("f1_spread", "Standard deviation of that over the repeats."),
)  # fmt: skip
MERGED_ACCURACY = declare(
    "merged_accuracy", "One row per model, design and class, with each class that has a parent counted under it.",
    "experiment model design class",
    EXPERIMENT, MODEL, DESIGN, CLASS._replace(description="The parent or class."),
    flag("is_final", "Belongs to the headline in `accuracy`."),
    number("users_accuracy", "As in `class_accuracy`."),
    number("producers_accuracy", "As in `class_accuracy`."),
    number("f1", "As in `class_accuracy`."),
    OVERALL_ACCURACY._replace(description="Of the whole merged matrix."),
    KAPPA._replace(description="Of the whole merged matrix."),
)  # fmt: skip
ACCURACY_BY_YEAR = declare(
    "accuracy_by_year", "One row per model, design, sensor and tested year: how models transfer between years.",
    "experiment model design sensor year",
    EXPERIMENT, MODEL, DESIGN,
    Column("train_year", "integer", "The model's own year, or the one that it learned from."),
    SENSOR, YEAR._replace(description="The year of the test samples."),
    N_TESTED, OVERALL_ACCURACY, KAPPA, MACRO_F1,
)  # fmt: skip
COMPARISONS = declare(
    "comparisons", "One row per pair of experiments and design, from the first repeat.", "design experiment other",
    EXPERIMENT, text("other", "The experiment or variant that it is compared with."), DESIGN,
    OVERALL_ACCURACY, number("other_overall_accuracy", "The other's."),
    KAPPA, number("other_kappa", "The other's."),
    number("kappa_z", "The difference of the kappas over its standard error, as if all samples were independent."),
    number("kappa_p", "Its two-sided p-value."),
    count("n_shared", "Labels that both tested, once for each year."),
    count("n_only_right", "Of those, the ones that only this experiment got right."),
    count("n_only_other_right", "The ones that only the other got right."),
    number("mcnemar_p", "The exact two-sided p-value of McNemar's test on those two counts."),
)  # fmt: skip
UNAMBIGUITY = declare(
    "unambiguity", "One row per class, case and tenth of confidence: a histogram of the held-out predictions.",
    "experiment design class outcome_case confidence_from",
    EXPERIMENT, DESIGN, CLASS,
    text("outcome_case", "`a`: of the class and put in it. `b`: put in another. `c`: wrongly put in it."),
    number("confidence_from", "The tenth's lower limit."),
    count("n", "Samples."),
)  # fmt: skip
_RANK = count("rank", "The first to look at is 1.")
SUSPECT_LABELS = declare(
    "suspect_labels", "One row per label and year that held-out models confidently put in another class.",
    "experiment rank",
    *PARTITION, _RANK, OBJECT_ID, SOURCE, SOURCE_ROW, CLASS,
    text("predicted", "The class that they give it."),
    CONFIDENCE._replace(description="Their mean confidence in that class over the label's samples."),
    SHAPE,
)  # fmt: skip
UNCERTAIN_PLACES = declare(
    "uncertain_places", "One row per cell, patch or object that a map is unsure of, at most 500 of each map.",
    "experiment sensor year rank",
    *PARTITION, _RANK, X, Y,
    text("predicted", "The mapped class, or null where the place is rejected."),
    CONFIDENCE,
    text("reason", "`rejected`, `dissimilar` (outside the area of applicability) or `low_confidence`."),
    SHAPE,
)  # fmt: skip
REVIEW_QUEUE = declare(
    "review_queue", "One row per year and label or place that deserves a look. A place has no label's columns.",
    "experiment rank",
    *PARTITION, _RANK, OBJECT_ID, SOURCE, SOURCE_ROW, CLASS,
    text("predicted", "The class that held-out models give the label, or that the map gives the place."),
    CONFIDENCE._replace(description="Their confidence in it."),
    text("reason", "`confidently_misclassified` for a label, or a place's reason in `uncertain_places`."),
    X._replace(description="x of a place's central cell, in the grid's CRS."), Y._replace(description="Its y."),
    SHAPE,
)  # fmt: skip
