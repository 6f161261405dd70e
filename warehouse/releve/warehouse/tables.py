"""Every table of the warehouse, declared once. Storage, the catalog, Dagster and the docs all read this."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Column(NamedTuple):
    name: str
    type: str
    description: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    keys: tuple[str, ...]
    """Together they identify a row, and they order the rows in a file."""
    columns: tuple[Column, ...]
    more_columns: str | None = None
    """Describes the columns that follow, in a table where they depend on the study."""

    def of(self, owner: str) -> "Table":
        """The one table, such as pixels_<sensor>, that belongs to a sensor or an experiment."""
        return replace(self, name=f"{self.name.partition('<')[0]}{owner}")


TABLES: dict[str, Table] = {}


def _table(name: str, description: str, keys: str, *columns: Column, more: str | None = None) -> Table:
    TABLES[name] = Table(name, description, tuple(keys.split()), columns, more)
    return TABLES[name]


def _text(name: str, description: str) -> Column:
    return Column(name, "varchar", description)


def _count(name: str, description: str) -> Column:
    return Column(name, "bigint", description)


def _number(name: str, description: str) -> Column:
    return Column(name, "double", description)


def _flag(name: str, description: str) -> Column:
    return Column(name, "boolean", description)


def _interval(name: str, method: str) -> tuple[Column, Column]:
    return (
        _number(f"{name}_low", f"Lower limit of the 95% interval, {method}."),
        _number(f"{name}_high", "Its upper limit."),
    )


EXPERIMENT = _text("experiment", "The experiment.")
SENSOR = _text("sensor", "The sensor.")
YEAR = Column("year", "integer", "The sensor's year, named after the calendar year in which it starts.")
PARTITION = (EXPERIMENT, SENSOR, YEAR)
SCENE_ID = _text("scene_id", "Identifies the scene by its content.")
DATE = Column("date", "date", "Day of acquisition, or null where only the year is known.")
ROW = Column("row", "integer", "Row on the grid, counted downwards from its origin.")
COL = Column("col", "integer", "Column on the grid.")
X = _number("x", "x of the cell's centre, in the grid's CRS.")
Y = _number("y", "y of the cell's centre, in the grid's CRS.")
CLASS = _text("class", "The class, as the labels or the legend name it.")
OBJECT_ID = _count("object_id", "The label: its position among the rows of all label files, from 1.")
SOURCE = _text("source", "The label file.")
SOURCE_ROW = _count("source_row", "The label's line or feature number in that file.")
GROUP_ID = _text("group_id", "The plot, polygon or spatial block that stays on one side of every split.")
SAMPLE_ID = _text("sample_id", "The sample: sensor, year, object, row and column.")
IS_TEST_ONLY = _flag("is_test_only", "Never trains.")
REPEAT = Column("repeat", "integer", "Which dealing of groups into folds, from 1.")
FOLD = Column("fold", "integer", "The fold, from 1. Fold 0 is the final model with the test-only labels.")
MODEL = _text("model", "The learner, with its year where it has one, or `ensemble` for the vote of all.")
DESIGN = _text(
    "design",
    "`unseen_groups` (held-out folds), `test_labels` (test-only labels), or `other_years` (the training "
    "groups in another year, a test of transfer in time only).",
)
REFERENCE = _text("reference", "The labelled class.")
PREDICTED = _text("predicted", "The leading class, also where the sample would be rejected.")
CONFIDENCE = _number("confidence", "The model's probability of its class, or the share of models that voted for it.")
FEATURE = _text("feature", "The feature.")
ZONE = _text("zone", "The zone. `all` is the whole study area.")
STATUS = _text("status", "`classified`, `rejected`, `masked` or `nodata`.")
REASON = _text("reason", "Why the cell is not classified.")
AREA = _number("area_m2", "Mapped area: the true ground area of the cells.")
N_CELLS = _count("n_cells", "Number of cells.")
MAPPED_CLASS = _text("class", "The class, or null where the ground is not classified.")
OVERALL_ACCURACY = _number("overall_accuracy", "Share of the test samples that are right.")
KAPPA = _number("kappa", "Cohen's kappa.")
MACRO_F1 = _number("macro_f1", "Mean F1 over the classes.")
N_TESTED = _count("n", "Test samples in one repeat.")
YEARS = (
    Column("year_from", "integer", "The earlier year."),
    Column("year_to", "integer", "The later year."),
    _text("sensor_from", "The sensor of the earlier map."),
    _text("sensor_to", "The sensor of the later map."),
)
CHANGE = (
    _text("status", "`classified` or `rejected`."),
    *YEARS,
    _number("area_from_m2", "Area in the earlier year."),
    _number("area_to_m2", "Area in the later year."),
    _number("change_m2", "The later less the earlier area."),
    _number("change_pct", "Change as a percentage of the earlier area, or null where that is 0."),
)
RESAMPLED = "from resampling groups"

SCENES = _table(
    "scenes", "One row per scene: the bands of one acquisition on one piece of ground.", "sensor year date scene_id",
    SENSOR, YEAR, DATE, SCENE_ID,
    _text("name", "The file or product."),
    Column("time", "timestamp", "Time of acquisition in UTC, midnight where only the day is known."),
    _text("crs", "Coordinate system of the finest band."),
    _count("width", "Columns of the finest band."),
    _count("height", "Rows of the finest band."),
    _count("n_bands", "Number of bands, quality bands included."),
)  # fmt: skip
SCENE_BANDS = _table(
    "scene_bands", "One row per scene and band: where it comes from, and what its numbers mean.",
    "sensor year scene_id band",
    SENSOR, YEAR, SCENE_ID,
    _text("band", "The band's column in the pixel table."),
    _text("path", "The file."),
    _count("position", "Its position in the file, from 1."),
    _text("digest", "Identifies the file's content."),
    _text("stored_type", "Data type in the file."),
    _number("scale", "The physical value is stored * scale + offset."),
    _number("offset", "See scale."),
    _number("wavelength_nm", "Centre wavelength, where known."),
    _flag("is_categorical", "Holds quality codes, and is no feature."),
)  # fmt: skip
SCENE_SHIFTS = _table(
    "scene_shifts", "One row per scene: how far it lies from the reference date.", "sensor year scene_id",
    SENSOR, YEAR, SCENE_ID, DATE,
    Column("reference_date", "date", "The date that it is compared with."),
    _number("shift_east_cells", "How far east of the reference it lies, or null where that cannot be told."),
    _number("shift_north_cells", "How far north."),
    _flag("is_corrected", "The pixels were moved back by this shift."),
)  # fmt: skip
PIXELS = _table(
    "pixels_<sensor>", "One row per scene and observed cell.", "scene_id row col",
    SENSOR, YEAR, DATE, SCENE_ID, ROW, COL, X, Y,
    _flag("is_clear", "No quality rule matches."),
    _text("flag", "Why the cell is not clear, such as `cloud`."),
    more="A band, after scale and offset. Null is no data.",
)  # fmt: skip
OBJECTS = _table(
    "objects", "One row per label.", "object_id",
    OBJECT_ID, SOURCE, SOURCE_ROW, CLASS, GROUP_ID, IS_TEST_ONLY,
    Column("date_from", "date", "First day for which the label holds."),
    Column("date_to", "date", "Last day."),
    Column("years", "integer[]", "The years of a label without dates."),
    _text("attributes", "Its other columns, as JSON."),
    Column("geometry", "geometry", "Its shape, in the study's CRS."),
)  # fmt: skip
FOLDS = _table(
    "folds", "One row per group and repeat: the fold in which it tests, in all experiments.", "repeat group_id",
    REPEAT, GROUP_ID, FOLD,
)  # fmt: skip
LABEL_PROBLEMS = _table(
    "label_problems", "One row per label and step at which it lost cells or was left out.",
    "experiment sensor year object_id step",
    EXPERIMENT._replace(description="The experiment, or null where the label is left out of all."),
    SENSOR, YEAR, OBJECT_ID, SOURCE, SOURCE_ROW, CLASS,
    _text("step", "The step."),
    _text("reason", "What was wrong."),
    _count("n_cells", "Cells lost, where the label had come as far as cells."),
    _flag("is_left_out", "Nothing of the label is left after this step."),
)  # fmt: skip
LABEL_STEPS = _table(
    "label_steps", "One row per step from labels to training samples: what it removed, over all years.",
    "experiment position",
    EXPERIMENT,
    _count("position", "Order of the steps."),
    _text("step", "The step."),
    _count("n_labels_left_out", "Labels of which nothing was left, in at least one year."),
    _count("n_cells_removed", "Cells that it removed."),
)  # fmt: skip
LAYERS = _table(
    "layers", "One row per file of a layer.", "layer path",
    _text("layer", "The layer."),
    _text("kind", "`classes`, `continuous` or `elevation`."),
    _text("path", "The file."),
    _text("digest", "Identifies the file's content."),
    _text("crs", "Its coordinate system."),
)  # fmt: skip
ZONES = _table(
    "zones", "One row per zone drawn as polygons, and one for the whole study area.", "zone",
    ZONE,
    _number("area_m2", "True ground area, also of any part outside the study area."),
    Column("geometry", "geometry", "Its shape, in the study's CRS."),
)  # fmt: skip
DAYS = _table(
    "days", "One row per day of the year among which the least cloudy were chosen.", "experiment day_of_year",
    EXPERIMENT,
    _count("day_of_year", "1 is 1 January."),
    _number("clear_share_area", "Share of the study area that is clear, averaged over the years."),
    _number("clear_share_labels", "The same at the labels."),
    _flag("is_chosen", "Among the clearest by the mean of the two."),
)  # fmt: skip
SAMPLES = _table(
    "samples", "One row per labelled cell and year that trains or tests.", "experiment sensor year object_id row col",
    *PARTITION, SAMPLE_ID, OBJECT_ID, GROUP_ID, CLASS, IS_TEST_ONLY, ROW, COL, X, Y,
    _count("n_clear", "Clear dates among those that the features use."),
    Column("geometry", "geometry", "The cell's centre, in the study's CRS."),
)  # fmt: skip
FEATURES = _table(
    "features_<experiment>", "One row per sample, with every candidate feature.", "sample_id",
    SENSOR, YEAR, SAMPLE_ID, GROUP_ID, CLASS,
    more="A feature. Null is missing.",
)  # fmt: skip
CLASS_SPECTRA = _table(
    "class_spectra", "One row per class, year and feature: its distribution over the samples.",
    "experiment sensor year class feature",
    *PARTITION, CLASS, FEATURE,
    _count("n", "Samples that have a value."),
    _number("mean", "Mean."),
    _number("spread", "Standard deviation."),
    _number("p05", "5th percentile."),
    _number("median", "Median."),
    _number("p95", "95th percentile."),
)  # fmt: skip
LANDSCAPE = _table(
    "landscape_<experiment>",
    "One row per cell of an even sample of the mapped ground, from which spectral distances are judged.",
    "sensor year row col",
    SENSOR, YEAR, ROW, COL,
    more="A feature. Null is missing.",
)  # fmt: skip
SPLITS = _table(
    "splits", "One row per sample, repeat and fold in which it takes part.", "experiment repeat fold sample_id",
    EXPERIMENT, REPEAT, FOLD, SAMPLE_ID, GROUP_ID,
    _text("role", "`train` or `test`."),
)  # fmt: skip
MODELS = _table(
    "models", "One row per model that makes the map.", "experiment model",
    EXPERIMENT, MODEL,
    _text("learner", "The learner."),
    YEAR._replace(description="The model's own year, where each year has its models."),
    Column("train_years", "integer[]", "All years that it learned from."),
    _text("parameters", "Its parameters after tuning, as JSON."),
    _count("n_samples", "Training samples."),
    Column("classes", "varchar[]", "The classes that it knows."),
    Column("features", "varchar[]", "The features that it uses."),
    _number("tuning_accuracy", "Its accuracy on halves of the training groups. Optimistic after tuning."),
    _flag("is_best", "Has the highest tuning accuracy, and so decides close votes."),
    _text("path", "Its arrays, as a NumPy file without pickles."),
)  # fmt: skip
TRAINING_CLASSES = _table(
    "training_classes", "One row per training year and class: what the final models learned from.",
    "experiment year class",
    EXPERIMENT, YEAR, CLASS,
    _count("n_samples", "Samples of that year."),
    _count("n_filtered", "Of those, removed by the percentile filter."),
    _count("n_borrowed", "Samples of other years that the year's own models also learn, since it lacks a class."),
    _flag("is_year_skipped", "The year has no models of its own, since it holds fewer than two classes."),
)  # fmt: skip
TUNING = _table(
    "tuning", "One row per model, setting and half that the search for the final models scored.",
    "experiment model parameters repeat",
    EXPERIMENT, MODEL,
    _text("parameters", "The setting, as JSON."),
    REPEAT._replace(description="Which halving of the training groups, from 1."),
    OVERALL_ACCURACY, KAPPA,
    _flag("is_chosen", "The setting that the model was fitted with."),
)  # fmt: skip
PREDICTIONS = _table(
    "predictions", "One row per test sample, model, design and repeat. The model never trained on the sample.",
    "experiment model design repeat sample_id",
    EXPERIMENT, MODEL, DESIGN, REPEAT, FOLD, SENSOR, YEAR, SAMPLE_ID, GROUP_ID, REFERENCE, PREDICTED, CONFIDENCE,
    _flag("is_accepted", "The map would show the class."),
    REASON._replace(description="Why the map would reject it."),
)  # fmt: skip
CONFUSION = _table(
    "confusion", "One row per cell of a confusion matrix that is not empty.",
    "experiment model design repeat reference predicted",
    EXPERIMENT, MODEL, DESIGN, REPEAT, REFERENCE, PREDICTED,
    _count("n", "Test samples."),
    _count("n_accepted", "Those of them that the map would not reject."),
)  # fmt: skip
ACCURACY = _table(
    "accuracy", "One row per model and validation design. Scores are means over the repeats.",
    "experiment model design",
    EXPERIMENT, MODEL, DESIGN,
    _flag("is_final", "The headline: the held-out score of the procedure that made the map."),
    N_TESTED,
    _count("n_groups", "Groups that those samples come from."),
    _count("n_repeats", "Repeats."),
    OVERALL_ACCURACY, *_interval("overall_accuracy", RESAMPLED),
    _number("overall_accuracy_spread", "Standard deviation over the repeats."),
    KAPPA, MACRO_F1,
    _number("accepted_share", "Share of the test samples that the map would not reject."),
    _number("accepted_overall_accuracy", "Overall accuracy on those alone."),
    _number("accepted_kappa", "Kappa on those alone."),
    _number("accepted_macro_f1", "Macro F1 on those alone."),
)  # fmt: skip
CLASS_ACCURACY = _table(
    "class_accuracy", "One row per model, validation design and class. Scores are means over the repeats.",
    "experiment model design class",
    EXPERIMENT, MODEL, DESIGN, CLASS,
    _flag("is_final", "Belongs to the headline in `accuracy`."),
    _flag("is_validated", "The class has test samples. One with a single group has none."),
    _number("n_reference", "Test samples of the class."),
    _number("n_predicted", "Test samples put in the class."),
    _number("users_accuracy", "Share of the samples put in the class that belong to it."),
    *_interval("users_accuracy", RESAMPLED),
    *_interval("users_accuracy_exact", "by Clopper-Pearson, which takes samples as independent"),
    _number("producers_accuracy", "Share of the class's samples that were put in it."),
    *_interval("producers_accuracy", RESAMPLED),
    *_interval("producers_accuracy_exact", "by Clopper-Pearson"),
    _number("f1", "Harmonic mean of the two."),
)  # fmt: skip
ACCURACY_BY_YEAR = _table(
    "accuracy_by_year", "One row per model, design, sensor and tested year: how models transfer between years.",
    "experiment model design sensor year",
    EXPERIMENT, MODEL, DESIGN,
    Column("train_year", "integer", "The model's own year, or the one that it learned from."),
    SENSOR, YEAR._replace(description="The year of the test samples."),
    N_TESTED, OVERALL_ACCURACY, KAPPA, MACRO_F1,
)  # fmt: skip
MAP = _table(
    "map", "One row per cell of the study area and mapped year.", "experiment sensor year row col",
    *PARTITION, ROW, COL, X, Y, MAPPED_CLASS, STATUS, REASON,
    CONFIDENCE._replace(description=f"{CONFIDENCE.description} In steps of 0.01, and null where no model was asked."),
)  # fmt: skip
CLASS_AREAS = _table(
    "class_areas", "One row per zone, class and status. They add up to the zone.",
    "experiment sensor year zone status class",
    *PARTITION, ZONE, MAPPED_CLASS, STATUS, N_CELLS, AREA,
    _number("share", "Of the zone."),
)  # fmt: skip
UNCLASSIFIED_AREAS = _table(
    "unclassified_areas", "One row per zone and reason for which ground has no class.",
    "experiment sensor year zone status reason",
    *PARTITION, ZONE, STATUS, REASON, N_CELLS, AREA,
    _number("share", "Of the zone."),
)  # fmt: skip
TRANSITIONS = _table(
    "transitions", "One row per zone, pair of classes and pair of years, on ground observed in both.",
    "experiment zone year_from year_to class_from class_to",
    EXPERIMENT, ZONE, *YEARS,
    _text("class_from", "The earlier class, or null where the ground was rejected."),
    _text("class_to", "The later class, or null where the ground is rejected."),
    _text("kind", "`stable`, `shift` (class to class), `disturbance` (class to rejected), `recovery` or `rejected`."),
    N_CELLS, AREA,
)  # fmt: skip
AREA_CHANGE = _table(
    "area_change", "One row per zone, class and pair of years, on ground observed in both.",
    "experiment zone year_from year_to class",
    EXPERIMENT, ZONE, CLASS._replace(description="The class, or null for rejected ground."), *CHANGE,
)  # fmt: skip
MERGED_AREA_CHANGE = _table(
    "merged_area_change", "As `area_change`, with each class that has a parent in the legend counted under it.",
    "experiment zone year_from year_to class",
    EXPERIMENT, ZONE, CLASS._replace(description="The parent or class, or null for rejected ground."), *CHANGE,
)  # fmt: skip

ALWAYS_IN_THE_CATALOG = (
    SCENES, OBJECTS, SAMPLES, SPLITS, MODELS, PREDICTIONS, CONFUSION, ACCURACY, CLASS_ACCURACY, MAP, CLASS_AREAS,
    TRANSITIONS, AREA_CHANGE,
)  # fmt: skip
"""Any other table has its view once a step of the study has written it."""
