"""What follows from the maps: diversity, and forest by elevation."""

from releve.warehouse.tables.columns import (
    AREA,
    CLASS,
    EXPERIMENT,
    MAPPED_CLASS,
    N_CELLS,
    PARTITION,
    STATUS,
    YEARS,
    ZONE,
)
from releve.warehouse.tables.declaration import count, declare, number, text

_SHARE = number("share", "Of the zone's classified ground, without the classes that are left out.")

DIVERSITY = declare(
    "diversity", "One row per zone and map. An index is null where it has nothing to divide by.",
    "experiment sensor year zone",
    *PARTITION, ZONE,
    number("area_m2", "Classified ground, without the classes that are left out."),
    count("n_classes", "S: the map's classes that are not left out, whether or not the zone has them."),
    count("richness", "Classes that the zone has."),
    number("shannon_bits", "Shannon's entropy of the classes' shares, from 0 to log2(S)."),
    number("simpson_dominance", "Sum of the squared shares. Low is diverse."),
    number("pielou", "Entropy over log2(S). 1 is even."),
    number("simpson_equitability", "(1 - dominance) / (1 - 1/S). 1 is even."),
)  # fmt: skip
ABUNDANCE = declare(
    "abundance", "One row per zone and class that is not left out, also where the zone lacks it.",
    "experiment sensor year zone class",
    *PARTITION, ZONE, CLASS, AREA, _SHARE,
)  # fmt: skip
ABUNDANCE_DIFFERENCES = declare(
    "abundance_differences", "One row per class and pair of drawn zones.",
    "experiment sensor year zone other_zone class",
    *PARTITION, ZONE,
    text("other_zone", "A zone later in the alphabet, or `all` where there are too many zones to pair."),
    CLASS, _SHARE,
    number("other_share", "The same in the other zone."),
    number("difference", "The share less the other share."),
)  # fmt: skip
ELEVATION_AREAS = declare(
    "elevation_areas", "The rows of `class_areas` for bands of elevation, with each band's limits as numbers.",
    "experiment sensor year bands elevation_from_m status class",
    *PARTITION,
    text("bands", "The section under [zones] that the band belongs to."),
    ZONE,
    number("elevation_from_m", "The band's lower limit, which it includes."),
    number("elevation_to_m", "Its upper limit."),
    MAPPED_CLASS, STATUS, N_CELLS, AREA,
    number("share", "Of the band."),
)  # fmt: skip
FOREST_LIMITS = declare(
    "forest_limits", "One row per zone and map: how high the forest reaches.", "experiment sensor year zone",
    *PARTITION, ZONE,
    number("limit_m", "The elevation at which the forest's share falls through `share_pct`, atop its main belt."),
    text("reason", "Why the limit is null."),
    number("high_m", "The elevation below which `percentile` percent of the forest lies."),
    number("forest_area_m2", "The forest."),
    number("area_m2", "All classified ground that has an elevation."),
)  # fmt: skip
FOREST_LIMIT_SHIFTS = declare(
    "forest_limit_shifts", "One row per zone and pair of years, on ground that is classified in both.",
    "experiment zone year_from year_to",
    EXPERIMENT, ZONE, *YEARS,
    number("limit_from_m", "The limit in the earlier year, on this ground."),
    number("limit_to_m", "The limit in the later year."),
    number("shift_m", "The later less the earlier limit."),
    number("high_from_m", "The percentile of the forest's elevations in the earlier year."),
    number("high_to_m", "The same in the later year."),
    number("high_shift_m", "The later less the earlier percentile."),
    number("area_m2", "The ground compared."),
)  # fmt: skip
