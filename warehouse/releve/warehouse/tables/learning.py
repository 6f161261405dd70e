"""From samples to models."""

from releve.warehouse.tables.columns import (
    ATTRIBUTES,
    CLASS,
    COL,
    EXPERIMENT,
    FEATURE,
    FOLD,
    GROUP_ID,
    IS_TEST_ONLY,
    KAPPA,
    MACRO_F1,
    MODEL,
    OBJECT_ID,
    OVERALL_ACCURACY,
    PARTITION,
    REPEAT,
    ROW,
    SAMPLE_ID,
    SENSOR,
    SHAPE,
    UNIT_AREA,
    UNIT_ID,
    YEAR,
    X,
    Y,
)
from releve.warehouse.tables.declaration import Column, count, declare, flag, number, text

DAYS = declare(
    "days", "One row per day of the year among which the least cloudy were chosen.", "experiment day_of_year",
    EXPERIMENT,
    count("day_of_year", "1 is 1 January."),
    number("clear_share_area", "Share of the study area that is clear, averaged over the years."),
    number("clear_share_labels", "The same at the labels."),
    flag("is_chosen", "Among the clearest by the mean of the two."),
)  # fmt: skip
GREY_SCALES = declare(
    "grey_scales", "One row per experiment with texture: the range that is divided into 256 greys.", "experiment",
    EXPERIMENT,
    number("black", "This value and lower ones."),
    number("white", "This value and higher ones."),
)  # fmt: skip
UNITS = declare(
    "units", "One row per object to classify.", "experiment sensor year unit_id",
    *PARTITION, UNIT_ID, ROW, COL, UNIT_AREA,
    text("left_out", "`duplicate` or `outside_study_area`, or null for one that is mapped."),
    ATTRIBUTES, SHAPE,
)  # fmt: skip
UNIT_MATCHES = declare(
    "unit_matches", "One row per labelled polygon: how well the delineated object at its centre matches it.",
    "experiment sensor year object_id",
    *PARTITION, OBJECT_ID,
    number("overlap", "Intersection over union. 0 where no object holds its centre."),
    number("box_overlap", "The same for their bounding boxes, for labels that were drawn as boxes."),
)  # fmt: skip
SAMPLES = declare(
    "samples", "One row per labelled cell or object and year that trains or tests.",
    "experiment sensor year object_id row col",
    *PARTITION, SAMPLE_ID, OBJECT_ID, GROUP_ID, CLASS, IS_TEST_ONLY, ROW, COL, X, Y,
    count("n_clear", "Clear dates among those that the features use."),
    Column("geometry", "geometry", "The cell's centre or the object's shape, in the study's CRS."),
)  # fmt: skip
FEATURES = declare(
    "features_<experiment>", "One row per sample, with every candidate feature.", "sample_id",
    SENSOR, YEAR, SAMPLE_ID, GROUP_ID, CLASS,
    more="A feature. Null is missing.",
)  # fmt: skip
CLASS_SPECTRA = declare(
    "class_spectra", "One row per class, year and feature: its distribution over the samples.",
    "experiment sensor year class feature",
    *PARTITION, CLASS, FEATURE,
    count("n", "Samples that have a value."),
    number("mean", "Mean."),
    number("spread", "Standard deviation."),
    number("p05", "5th percentile."),
    number("median", "Median."),
    number("p95", "95th percentile."),
)  # fmt: skip
LANDSCAPE = declare(
    "landscape_<experiment>",
    "One row per cell or object of an even sample of the mapped ground, from which spectral distances are judged.",
    "sensor year position",
    SENSOR, YEAR, count("position", "Its place in that sample."),
    more="A feature. Null is missing.",
)  # fmt: skip
SPLITS = declare(
    "splits", "One row per sample, repeat and fold in which it takes part.", "experiment repeat fold sample_id",
    EXPERIMENT, REPEAT, FOLD, SAMPLE_ID, GROUP_ID,
    text("role", "`train` or `test`."),
)  # fmt: skip
MODELS = declare(
    "models", "One row per model that makes the map.", "experiment model",
    EXPERIMENT, MODEL,
    text("learner", "The learner, or `blend`: see model_choice."),
    YEAR._replace(description="The model's own year, where each year has its models."),
    Column("train_years", "integer[]", "All years that it learned from."),
    text("parameters", "Its parameters after tuning, as JSON."),
    count("n_samples", "Training samples."),
    Column("classes", "varchar[]", "The classes that it knows."),
    Column("features", "varchar[]", "The features that it uses."),
    number("tuning_accuracy", "Its accuracy on halves of the training groups. Optimistic after tuning."),
    flag("is_best", "Has the highest tuning accuracy, and so decides close votes."),
    text("path", "Its arrays, as a NumPy file without pickles, or as safetensors."),
)  # fmt: skip
TRAINING_CLASSES = declare(
    "training_classes", "One row per training year and class: what the final models learned from.",
    "experiment year class",
    EXPERIMENT, YEAR, CLASS,
    count("n_samples", "Samples of that year."),
    count("n_filtered", "Of those, removed by the percentile filter."),
    count("n_borrowed", "Samples of other years that the year's own models also learn, since it lacks a class."),
    flag("is_year_skipped", "The year has no models of its own, since it holds fewer than two classes."),
)  # fmt: skip
SELECTED_FEATURES = declare(
    "selected_features", "One row per candidate feature: how far it came in the selection for the final models.",
    "experiment rank",
    EXPERIMENT, count("rank", "By importance, from 1."), FEATURE,
    number("importance", "VSURF: mean decrease in out-of-bag accuracy when it is shuffled. SFFS: pairs that chose it."),
    number("importance_spread", "Standard deviation of that over the forests."),
    flag("passed_threshold", "Kept by VSURF's first step."),
    flag("passed_interpretation", "Kept by its second."),
    flag("is_selected", "Used by the models."),
)  # fmt: skip
SEPARATING_FEATURES = declare(
    "separating_features", "One row per pair of classes and feature that SFFS chose to tell them apart.",
    "experiment class other_class position",
    EXPERIMENT, CLASS, text("other_class", "The other one."),
    count("position", "The order in which the pair's features were added, from 1."), FEATURE,
    number("hellinger_distance", "Between the two classes, on this feature and those before it. 1 is no overlap."),
)  # fmt: skip
MODEL_CHOICE = declare(
    "model_choice", "One row per candidate for a final blend, with its scores on inner folds of the training groups.",
    "experiment model learner feature_set",
    EXPERIMENT, MODEL, text("learner", "The learner."),
    text("feature_set", "`all`, or `core` with any one group of optional_features."),
    text("parameters", "Its parameters, as JSON."),
    OVERALL_ACCURACY, MACRO_F1,
    number("log_loss", "Of its calibrated probabilities, which decides the choice. Rare classes count more."),
    number("weight", "Its share of the blend. 0 where it was not chosen."),
)  # fmt: skip
TUNING = declare(
    "tuning", "One row per model, setting and half that the search for the final models scored.",
    "experiment model parameters repeat",
    EXPERIMENT, MODEL,
    text("parameters", "The setting, as JSON."),
    REPEAT._replace(description="Which halving of the training groups, from 1."),
    OVERALL_ACCURACY, KAPPA,
    flag("is_chosen", "The setting that the model was fitted with."),
)  # fmt: skip
