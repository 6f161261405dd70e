"""Tables about the results: where each came from, and whether it is current."""

from releve.warehouse.tables.columns import PARTITION
from releve.warehouse.tables.declaration import Column, declare, flag, text

STEP = text("step", "The result: its experiment, name, sensor and year, as far as it has them, joined by `/`.")
NAME = text("name", "What the step makes, such as `map` or `models`. The name of its asset.")
TABLE_NAMES = Column("tables", "varchar[]", "The tables that hold its rows.")

PROVENANCE = declare(
    "provenance",
    "One row per published result: when it was computed, and with which settings and software. "
    "These three are null for a result from before they were recorded.",
    "step",
    STEP,
    NAME,
    *PARTITION,
    TABLE_NAMES,
    text("fingerprint", "Identifies all that the step read."),
    text("digest", "Identifies what it wrote."),
    Column("computed_at", "timestamp", "In UTC."),
    text("settings", "The study file as it then stood, as JSON, with its defaults filled in."),
    text("software", "The versions of Python, Relevé and its libraries, as JSON."),
)
LINEAGE = declare(
    "lineage",
    "One row per result and each result that it rests on, however far back.",
    "step upstream",
    STEP,
    text("upstream", "The `step` of the earlier result."),
    flag("is_direct", "The step read it itself."),
    flag(
        "is_replaced", "It, or a result between the two, has changed since, so its rows are not those that were used."
    ),
)
FRESHNESS = declare(
    "freshness",
    "One row per step of the study: whether its result matched the inputs when the catalog was last published.",
    "step",
    STEP,
    NAME,
    *PARTITION,
    TABLE_NAMES,
    text("state", "`current`, `stale`, `failed` or `missing`. Null until a run or an export has looked."),
    text("reason", "Why it is not current."),
)
