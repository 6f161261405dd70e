"""What is measured on images in order to prepare them."""

from releve.warehouse.tables.columns import DATE, SENSOR, YEAR
from releve.warehouse.tables.declaration import Column, count, declare, number, text

_BAND = text("band", "The band.")

EMPIRICAL_LINES = declare(
    "empirical_lines", "One row per date and band: the line that turns its values into reflectance.",
    "sensor year date band",
    SENSOR, YEAR, DATE, _BAND,
    number("wavelength_nm", "Its centre wavelength, where known."),
    number("gain", "Reflectance is value * gain + offset."),
    number("offset", "See gain."),
    count("n_targets", "Targets that the line is fitted to."),
    number("r_squared", "Share of the variance in their reflectance that it explains. Null for two, which always fit."),
    number("rmse", "Root mean square of their residuals, in reflectance. Null for two."),
)  # fmt: skip
IMAGE_STATISTICS = declare(
    "image_statistics", "One row per image and band: its clear values, before their radiometry is adjusted.",
    "sensor year image band",
    SENSOR, YEAR,
    text("image", "The date, the scene's id or the year, as `radiometry_per` has it. Undated images go by their year."),
    _BAND,
    count("n_cells", "Clear cells. Where scenes overlap, each counts."),
    number("minimum", "The lowest value."),
    number("median", "The middle value."),
    number("maximum", "The highest value."),
    Column("quantiles", "double[]", "The values at 0, 0.1, ... 100 percent of the cells."),
)  # fmt: skip
REFERENCE_HISTOGRAMS = declare(
    "reference_histograms", "One row per sensor whose histograms are matched, and band: what its images are given.",
    "sensor band",
    SENSOR, _BAND,
    text("reference_sensor", "The sensor that the histogram comes from."),
    count("reference_year", "Its year."),
    Column("quantiles", "double[]", "The values, from 0 to 255, at 0, 0.1, ... 100 percent of the cells."),
)  # fmt: skip
