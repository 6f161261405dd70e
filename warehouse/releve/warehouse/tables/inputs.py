"""What is loaded: imagery, labels, layers and zones."""

from releve.warehouse.tables.columns import (
    ATTRIBUTES,
    CLASS,
    COL,
    DATE,
    EXPERIMENT,
    FOLD,
    GROUP_ID,
    IS_TEST_ONLY,
    OBJECT_ID,
    REPEAT,
    ROW,
    SCENE_ID,
    SENSOR,
    SHAPE,
    SOURCE,
    SOURCE_ROW,
    YEAR,
    ZONE,
    X,
    Y,
)
from releve.warehouse.tables.declaration import Column, count, declare, flag, number, text

SCENES = declare(
    "scenes", "One row per scene: the bands of one acquisition on one piece of ground.", "sensor year date scene_id",
    SENSOR, YEAR, DATE, SCENE_ID,
    text("name", "The file or product."),
    Column("time", "timestamp", "Time of acquisition in UTC, midnight where only the day is known."),
    text("crs", "Coordinate system of the finest band."),
    count("width", "Columns of the finest band."),
    count("height", "Rows of the finest band."),
    count("n_bands", "Number of bands, quality bands included."),
)  # fmt: skip
SCENE_BANDS = declare(
    "scene_bands", "One row per scene and band: where it comes from, and what its numbers mean.",
    "sensor year scene_id band",
    SENSOR, YEAR, SCENE_ID,
    text("band", "The band's column in the pixel table."),
    text("path", "The file."),
    count("position", "Its position in the file, from 1."),
    text("digest", "Identifies the file's content."),
    text("stored_type", "Data type in the file."),
    number("scale", "The physical value is stored * scale + offset."),
    number("offset", "See scale."),
    number("wavelength_nm", "Centre wavelength, where known."),
    flag("is_categorical", "Holds quality codes, and is no feature."),
)  # fmt: skip
SCENE_SHIFTS = declare(
    "scene_shifts", "One row per scene: how far it lies from the reference date.", "sensor year scene_id",
    SENSOR, YEAR, SCENE_ID, DATE,
    Column("reference_date", "date", "The date that it is compared with."),
    number("shift_east_cells", "How far east of the reference it lies, or null where that cannot be told."),
    number("shift_north_cells", "How far north."),
    flag("is_corrected", "The pixels were moved back by this shift."),
)  # fmt: skip
PIXELS = declare(
    "pixels_<sensor>", "One row per scene and observed cell.", "scene_id row col",
    SENSOR, YEAR, DATE, SCENE_ID, ROW, COL, X, Y,
    flag("is_clear", "No quality rule matches."),
    text("flag", "Why the cell is not clear, such as `cloud`."),
    more="A band, after scale and offset. Null is no data.",
)  # fmt: skip
OBJECTS = declare(
    "objects", "One row per label.", "object_id",
    OBJECT_ID, SOURCE, SOURCE_ROW, CLASS, GROUP_ID, IS_TEST_ONLY,
    Column("date_from", "date", "First day for which the label holds."),
    Column("date_to", "date", "Last day."),
    Column("years", "integer[]", "The years of a label without dates."),
    ATTRIBUTES,
    SHAPE,
)  # fmt: skip
FOLDS = declare(
    "folds", "One row per group and repeat: the fold in which it tests, in all experiments.", "repeat group_id",
    REPEAT, GROUP_ID, FOLD,
)  # fmt: skip
LABEL_PROBLEMS = declare(
    "label_problems", "One row per label and step at which it lost cells or was left out.",
    "experiment sensor year object_id step",
    EXPERIMENT._replace(description="The experiment, or null where the label is left out of all."),
    SENSOR, YEAR, OBJECT_ID, SOURCE, SOURCE_ROW, CLASS,
    text("step", "The step."),
    text("reason", "What was wrong."),
    count("n_cells", "Cells lost, where the label had come as far as cells."),
    flag("is_left_out", "Nothing of the label is left after this step."),
)  # fmt: skip
LABEL_STEPS = declare(
    "label_steps", "One row per step from labels to training samples: what it removed, over all years.",
    "experiment position",
    EXPERIMENT,
    count("position", "Order of the steps."),
    text("step", "The step."),
    count("n_labels_left_out", "Labels of which nothing was left, in at least one year."),
    count("n_cells_removed", "Cells that it removed."),
)  # fmt: skip
LAYERS = declare(
    "layers", "One row per file of a layer.", "layer path",
    text("layer", "The layer."),
    text("kind", "`classes`, `continuous` or `elevation`."),
    text("path", "The file."),
    text("digest", "Identifies the file's content."),
    text("crs", "Its coordinate system."),
)  # fmt: skip
ZONES = declare(
    "zones", "One row per zone drawn as polygons, and one for the whole study area.", "zone",
    ZONE,
    number("area_m2", "True ground area, also of any part outside the study area."),
    SHAPE,
)  # fmt: skip
