"""What is found out about the images before features are computed, and how classes differ over time."""

from releve.warehouse.tables.columns import DATE, EXPERIMENT, PARTITION
from releve.warehouse.tables.declaration import count, declare, flag, number, text

_WINDOW = text("window_name", "The window, as it ends the names of its features, or `year` where there is only one.")
_COMPONENT = (text("method", "`pca`, `mnf` or `ica`."), count("component", "Its number, from 1."))

BAND_GREY_SCALES = declare(
    "band_grey_scales", "As grey_scales, where texture describes several bands: one row for each.", "experiment band",
    EXPERIMENT,
    text("band", "The band, index or component."),
    number("black", "This value and lower ones."),
    number("white", "This value and higher ones."),
)  # fmt: skip
BEST_DATES = declare(
    "best_dates", "One row per date among which each month's or season's was chosen.", "experiment sensor year date",
    *PARTITION,
    DATE,
    _WINDOW,
    number("clear_share", "Share of the year's imaged ground that is clear on that date."),
    flag("is_chosen", "The clearest of its window, or among equals the nearest to its middle."),
)  # fmt: skip
MASK_THRESHOLDS = declare(
    "mask_thresholds", "One row per date and index of the sunlit-vegetation mask.",
    "experiment sensor year date index_name",
    *PARTITION,
    DATE,
    text("index_name", "The index."),
    text("reason", "What it masks."),
    number("threshold", "Cells beyond it are masked. Null where the scene is left alone."),
    text("source", "`otsu`, `limit` (Otsu's would have cut into vegetation), `fixed` or `left_alone`."),
    number("masked_share", "Share of the clear cells that it masks, and no index before it."),
)  # fmt: skip
COMPONENTS = declare(
    "components", "One row per component.", "experiment method component",
    EXPERIMENT,
    *_COMPONENT,
    number("variance", "In the sample of the image. For `mnf` it is in units of the noise, so pure noise has about 1."),
    number("variance_share", "Share of the bands' total variance that the component explains."),
)  # fmt: skip
COMPONENT_LOADINGS = declare(
    "component_loadings", "One row per component and band. A component is the sum of weight * (value - mean).",
    "experiment method component band",
    EXPERIMENT,
    *_COMPONENT,
    text("band", "The band."),
    number("wavelength_nm", "Its centre, where that is known."),
    number("mean", "Its mean in the sample of the image."),
    number("weight", "Its weight."),
)  # fmt: skip
SEPARABILITY = declare(
    "separability", "One row per window, pair of classes and statistic: how far apart their spectra are.",
    "experiment sensor year position class_a class_b statistic",
    *PARTITION,
    count("position", "The window's place among the windows, from 1."),
    _WINDOW,
    text("class_a", "The class that comes first in the alphabet."),
    text("class_b", "The other."),
    text("statistic", "Whether the classes' `mean` or `median` spectra are compared."),
    count("n_bands", "Bands that both classes have in the window."),
    number("euclidean", "Root of the summed squares of the differences."),
    number("canberra", "Sum of each difference over the sum of the two values, all absolute."),
)  # fmt: skip
