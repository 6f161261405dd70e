"""Field surveys: the phase of each plot, and the habitat indicators."""

from releve.warehouse.tables.columns import CLASS, PARTITION, SHAPE, SOURCE, YEAR, ZONE
from releve.warehouse.tables.declaration import count, declare, flag, number, text

_REGENERATION = number("regeneration", "The phase's degree of regeneration, from 0 to 1.")

PLOT_PHASES = declare(
    "plot_phases", "One row per surveyed plot and year. Covers are means over the year's visits.", "source plot year",
    SOURCE, text("plot", "The plot."), YEAR._replace(description="The year of the visits."),
    text("phase", "The last phase whose rule it meets, or null where there is none."),
    CLASS._replace(description="The phase as the legend names it."),
    count("n_visits", "Dates with records."),
    count("n_species", "Taxa with any cover."),
    number("indicator_cover_pct", "Summed cover of its phase's indicators, or null where the phase has none."),
    number("invasive_cover_pct", "Summed cover of the invasive species, or null where none is listed."),
    number("food_cover_pct", "The same for the target's food."),
    number("avoided_cover_pct", "The same for the species that the target avoids."),
    text("target", "The target species."),
    flag("is_suitable", "It has enough food for the target, and little enough of what that avoids."),
    _REGENERATION, SHAPE,
)  # fmt: skip
HABITAT_INDICATORS = declare(
    "habitat_indicators", "One row per mapped year, zone and phase of development.",
    "experiment sensor year zone position",
    *PARTITION, ZONE, count("position", "The phase's place in the succession, from 1."), text("phase", "The phase."),
    CLASS._replace(description="The class as which it is mapped."),
    count("n_plots", "This year's plots in the zone and phase."),
    number("area_m2", "Its extent. Phases of one class share that class's area. Null where it is unknown."),
    number("share", "Of the zone."),
    text("area_basis", "`mapped`, `apportioned` (by numbers of plots), `no_plots` (to apportion by) or `not_mapped`."),
    number("zone_rejected_share", "The share of the whole zone that was rejected as uncertain."),
    number("invasive_cover_pct", "Mean over its plots."),
    _REGENERATION,
    number("suitability", "The share of its plots that suit the target species."),
)  # fmt: skip
