"""Columns that several tables have, so that each quantity has one name and one meaning."""

from releve.warehouse.tables.declaration import Column, count, flag, number, text

EXPERIMENT = text("experiment", "The experiment.")
SENSOR = text("sensor", "The sensor.")
YEAR = Column("year", "integer", "The sensor's year, named after the calendar year in which it starts.")
PARTITION = (EXPERIMENT, SENSOR, YEAR)
SCENE_ID = text("scene_id", "Identifies the scene by its content.")
DATE = Column("date", "date", "Day of acquisition, or null where only the year is known.")
ROW = Column("row", "integer", "Row on the grid, counted downwards from its origin.")
COL = Column("col", "integer", "Column on the grid.")
X = number("x", "x of the cell's centre, in the grid's CRS.")
Y = number("y", "y of the cell's centre, in the grid's CRS.")
CLASS = text("class", "The class, as the labels or the legend name it.")
OBJECT_ID = count("object_id", "The label: its position among the rows of all label files, from 1.")
SOURCE = text("source", "The label file.")
SOURCE_ROW = count("source_row", "The label's line or feature number in that file.")
GROUP_ID = text("group_id", "The plot, polygon or spatial block that stays on one side of every split.")
SAMPLE_ID = text("sample_id", "The sample: sensor, year, object, row and column.")
IS_TEST_ONLY = flag("is_test_only", "Never trains.")
REPEAT = Column("repeat", "integer", "Which dealing of groups into folds, from 1.")
FOLD = Column("fold", "integer", "The fold, from 1. Fold 0 is the final model with the test-only labels.")
MODEL = text("model", "The learner, with its year where it has one, `blend`, or `ensemble` for the vote of all.")
DESIGN = text(
    "design",
    "`unseen_groups` (held-out folds), `test_labels` (test-only labels), `other_years` (the training "
    "groups in another year, a test of transfer in time only), `out_of_bag` (resampled groups), or "
    "`random_pixels` (a random split, which is optimistic and only for comparison).",
)
REFERENCE = text("reference", "The labelled class.")
PREDICTED = text("predicted", "The leading class, also where the sample would be rejected.")
CONFIDENCE = number("confidence", "The model's probability of its class, or the share of models that voted for it.")
FEATURE = text("feature", "The feature.")
ZONE = text("zone", "The zone. `all` is the whole study area.")
STATUS = text("status", "`classified`, `rejected`, `masked` or `nodata`.")
REASON = text("reason", "Why the cell is not classified.")
AREA = number("area_m2", "Mapped area: the true ground area of the cells.")
N_CELLS = count("n_cells", "Number of cells.")
MAPPED_CLASS = text("class", "The class, or null where the ground is not classified.")
OVERALL_ACCURACY = number("overall_accuracy", "Share of the test samples that are right.")
KAPPA = number("kappa", "Cohen's kappa.")
MACRO_F1 = number("macro_f1", "Mean F1 over the classes.")
N_TESTED = count("n", "Test samples in one repeat.")
YEARS = (
    Column("year_from", "integer", "The earlier year."),
    Column("year_to", "integer", "The later year."),
    text("sensor_from", "The sensor of the earlier map."),
    text("sensor_to", "The sensor of the later map."),
)
CHANGE = (
    text("status", "`classified` or `rejected`."),
    *YEARS,
    number("area_from_m2", "Area in the earlier year."),
    number("area_to_m2", "Area in the later year."),
    number("change_m2", "The later less the earlier area."),
    number("change_pct", "Change as a percentage of the earlier area, or null where that is 0."),
)
UNIT_ID = count(
    "unit_id", "The object: its row in the file of polygons from 1, or a number given as it was delineated."
)
ATTRIBUTES = text("attributes", "Its other columns, as JSON.")
SHAPE = Column("geometry", "geometry", "Its shape, in the study's CRS.")
UNIT_AREA = number("area_m2", "Its area in the study's CRS, also of any part that other objects overlap.")
RESAMPLED = "from resampling groups"
DISSIMILARITY = number(
    "dissimilarity",
    "Distance from the training samples, where it is asked for. Above 1 is outside the area of applicability.",
)
DISAGREEMENT = number("disagreement", "Where several learners vote, the share of them that would give another class.")
