"""Where a map can be trusted."""

from releve.warehouse.tables.columns import AREA, CLASS, N_CELLS, OVERALL_ACCURACY, PARTITION
from releve.warehouse.tables.declaration import count, declare, number, text

MOST_SHARE_OUTSIDE = 0.25
"""With more of its ground outside the area of applicability, a map is not to be trusted."""

INAPPLICABLE_AREAS = declare(
    "inapplicable_areas", "One row per class and status: its ground outside the area of applicability.",
    "experiment sensor year status class",
    *PARTITION, CLASS._replace(description="The class, or null for rejected ground."),
    text("status", "`classified` or `rejected`."), N_CELLS, AREA,
    number("share", "Of all ground of that class and status."),
)  # fmt: skip
ACCURACY_BY_COVERAGE = declare(
    "accuracy_by_coverage", "One row per map, measure and limit: held-out accuracy if only the best ground is kept.",
    "experiment sensor year measure threshold",
    *PARTITION,
    text("measure", "`confidence`, of which the highest is kept, or `dissimilarity`, of which the lowest is."),
    number("threshold", "The least confidence, or the most dissimilarity, that is kept."),
    number("map_share", "The share of the classified and rejected ground that is kept."),
    count("n", "Samples of the headline accuracy, from all years, that are kept."),
    number("sample_share", "Their share of all its samples."),
    OVERALL_ACCURACY._replace(description="On those samples, or null where there are none."),
)  # fmt: skip
