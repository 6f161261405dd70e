"""Maps, areas and change."""

from releve.warehouse.tables.columns import (
    AREA,
    ATTRIBUTES,
    CHANGE,
    CLASS,
    COL,
    CONFIDENCE,
    DISAGREEMENT,
    DISSIMILARITY,
    EXPERIMENT,
    MAPPED_CLASS,
    N_CELLS,
    PARTITION,
    REASON,
    ROW,
    SHAPE,
    STATUS,
    UNIT_AREA,
    UNIT_ID,
    YEARS,
    ZONE,
    X,
    Y,
)
from releve.warehouse.tables.declaration import count, declare, number, text

MAP = declare(
    "map", "One row per mapped year and cell of the study area, or per object, at its central cell.",
    "experiment sensor year row col unit_id",
    *PARTITION, ROW, COL, X, Y, MAPPED_CLASS, STATUS, REASON,
    CONFIDENCE._replace(description=f"{CONFIDENCE.description} A cell's is in steps of 0.01."),
    UNIT_ID._replace(description="The object, or null in a map of pixels."),
    DISSIMILARITY._replace(description=f"{DISSIMILARITY.description} A cell's is in steps of 0.01, up to 2.5."),
    DISAGREEMENT,
)  # fmt: skip
OBJECT_MAP = declare(
    "object_map", "One row per object and mapped year, with its shape.", "experiment sensor year unit_id",
    *PARTITION, UNIT_ID, ROW, COL, MAPPED_CLASS, STATUS, REASON._replace(description="Why it is not classified."),
    CONFIDENCE._replace(description=f"{CONFIDENCE.description} A forest's is its unambiguity."),
    number("reliability", "Confidence times the held-out user's accuracy of its class, where that is known."),
    DISSIMILARITY, DISAGREEMENT, UNIT_AREA, ATTRIBUTES, SHAPE,
)  # fmt: skip
CLASS_AREAS = declare(
    "class_areas", "One row per zone, class and status. They add up to the zone.",
    "experiment sensor year zone status class",
    *PARTITION, ZONE, MAPPED_CLASS, STATUS, N_CELLS, AREA,
    number("share", "Of the zone."),
)  # fmt: skip
CLASS_SHARES = declare(
    "class_shares", "One row per zone and class of an object map: its share of the classified objects.",
    "experiment sensor year zone class",
    *PARTITION, ZONE, CLASS,
    count("n_objects", "Objects whose central cell is in the zone."),
    AREA,
    number("share_by_count", "Of the classified objects."),
    number("share_by_area", "Of the classified ground."),
)  # fmt: skip
UNCLASSIFIED_AREAS = declare(
    "unclassified_areas", "One row per zone and reason for which ground has no class.",
    "experiment sensor year zone status reason",
    *PARTITION, ZONE, STATUS, REASON, N_CELLS, AREA,
    number("share", "Of the zone."),
)  # fmt: skip
TRANSITIONS = declare(
    "transitions", "One row per zone, pair of classes and pair of years, on ground observed in both.",
    "experiment zone year_from year_to class_from class_to",
    EXPERIMENT, ZONE, *YEARS,
    text("class_from", "The earlier class, or null where the ground was rejected."),
    text("class_to", "The later class, or null where the ground is rejected."),
    text("kind", "`stable`, `shift` (class to class), `disturbance` (class to rejected), `recovery` or `rejected`."),
    N_CELLS, AREA,
)  # fmt: skip
AREA_CHANGE = declare(
    "area_change", "One row per zone, class and pair of years, on ground observed in both.",
    "experiment zone year_from year_to class",
    EXPERIMENT, ZONE, CLASS._replace(description="The class, or null for rejected ground."), *CHANGE,
)  # fmt: skip
MERGED_AREA_CHANGE = declare(
    "merged_area_change", "As `area_change`, with each class that has a parent in the legend counted under it.",
    "experiment zone year_from year_to class",
    EXPERIMENT, ZONE, CLASS._replace(description="The parent or class, or null for rejected ground."), *CHANGE,
)  # fmt: skip
