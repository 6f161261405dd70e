"""What explains the models."""

from releve.warehouse.tables.columns import EXPERIMENT, FEATURE, OVERALL_ACCURACY
from releve.warehouse.tables.declaration import Column, count, declare, number, text

IMPORTANCE = declare(
    "importance", "One row per feature: how much it matters in the training samples.", "experiment feature",
    EXPERIMENT, FEATURE,
    number("mda", "Mean decrease in a tree's out-of-bag accuracy when the feature is shuffled."),
    number("mda_scaled", "That, over its standard error."),
    number("mdg", "Mean decrease in Gini impurity."),
    number("mdfc", "Mean size of its standardised discriminant coefficients, weighted by the functions' shares."),
    number("wilks_lambda", "Within-class over total sum of squares. Small is good."),
    *(count(f"{name}_rank", f"By {name}. The best is 1.") for name in ("mda", "mdg", "mdfc", "wilks_lambda")),
)  # fmt: skip
DISCRIMINANTS = declare(
    "discriminants", "One row per feature and discriminant function.", "experiment function feature",
    EXPERIMENT, count("function", "From 1, the strongest."), FEATURE,
    number("coefficient", "Scaled so that the function has a variance of 1 within classes."),
    number("function_share", "The function's share of the variance between classes."),
)  # fmt: skip
FEATURE_CORRELATIONS = declare(
    "feature_correlations", "One row per pair among the 1,000 most important features.",
    "experiment feature other_feature",
    EXPERIMENT, FEATURE, text("other_feature", "The other one."),
    number("correlation", "Pearson's, over the training samples."),
)  # fmt: skip
ACCURACY_CURVE = declare(
    "accuracy_curve", "One row per size of forest and number of features tried at a split.",
    "experiment split_features trees",
    EXPERIMENT, count("split_features", "Features tried at a split."), count("trees", "Trees."),
    OVERALL_ACCURACY._replace(description="Out of bag, averaged over the repeats."),
    number("spread", "Standard deviation over the repeats."),
)  # fmt: skip
BEST_SUBSETS = declare(
    "best_subsets", "One row per learner and set of features.", "experiment learner rank",
    EXPERIMENT, text("learner", "The learner."), count("rank", "The best set is 1."),
    Column("features", "varchar[]", "The set."),
    OVERALL_ACCURACY._replace(description="Out of bag. That of the best sets is optimistic, since they won on it."),
    text("picked_by", "The measures of importance whose top features are this set."),
)  # fmt: skip
