"""What keeps neighbours from testing each other."""

from releve.warehouse.tables.columns import CLASS, EXPERIMENT
from releve.warehouse.tables.declaration import count, declare, flag, number

CORRELOGRAM = declare(
    "correlogram", "One row per band of distance: how often two labels that far apart agree.", "experiment from_m",
    EXPERIMENT,
    number("from_m", "The pairs are further apart than this."),
    number("to_m", "And no further than this."),
    count("n_pairs", "Pairs, among at most 3,000 labels. Those within a plot or polygon are left out."),
    number("agreement", "Share of the pairs with the same class."),
    number("chance_agreement", "That share if classes were placed at random."),
    flag("is_in_range", "Labels agree clearly more than chance, here and at every shorter distance."),
)  # fmt: skip
BUFFERS = declare(
    "buffers", "One row per class that trains in folds: its buffer, and what that costs.", "experiment class",
    EXPERIMENT, CLASS,
    number("buffer_m", "A fold does not train on the class's samples this near any of its test samples."),
    count("n_samples", "Training samples before the buffer, summed over folds and repeats."),
    count("n_left_out", "Those of them within the buffer."),
)  # fmt: skip
