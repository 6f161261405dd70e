"""A map as it is stored: one small number per cell, which stands for its class, status and reason."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql import literal
from releve.warehouse.grid import Grid, Window
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.view_parts import cell_coordinates, text_list
from releve.warehouse.tables.maps import MAP, OBJECT_MAP

if TYPE_CHECKING:
    import pyarrow as pa


class Outcome(NamedTuple):
    """What became of a cell. The map file holds each cell's position in a list of these."""

    name: str | None
    status: str
    reason: str | None = None

    @property
    def is_observed(self) -> bool:
        return self.status in ("classified", "rejected")


def outcome_table(outcomes: Sequence[Outcome]) -> "pa.Table":
    import pyarrow as pa

    names, statuses, reasons = (pa.array(texts, pa.string()) for texts in zip(*outcomes, strict=True))
    return pa.table({"outcome": range(len(names)), "class": names, "status": statuses, "reason": reasons})


class StoredMap:
    """A published map, read by windows."""

    def __init__(self, root: Path, entry: Entry) -> None:
        from releve.warehouse.imagery.pixel_files import TileFile

        self.grid = Grid(**entry.details["grid"])
        self.outcomes = [Outcome(*outcome) for outcome in entry.details["outcomes"]]
        self.classes = [outcome.name for outcome in self.outcomes if outcome.name is not None]
        """All that it could hold."""
        self._file = TileFile(root / entry.files[MAP.name][0])
        self.windows = self._file.windows
        self.layers: list[str] = ["confidence", *entry.details.get("layers", ())]
        """What `read_layer` can give. Some maps also have `dissimilarity` and `disagreement`."""

    def read(self, window: Window) -> NDArray[np.uint16]:
        """Outcomes, with one past the last for a cell outside the study area."""
        outcomes = np.full(window.shape, len(self.outcomes), np.uint16)
        self._file.read_into(window, {"outcome": outcomes})
        return outcomes

    def read_layer(self, name: str, window: Window) -> NDArray[np.float32]:
        """In hundredths, from 0 to at most 250. NaN where no model was asked."""
        values = np.full(window.shape, np.nan, np.float32)
        self._file.read_into(window, {f"{name}_pct": values})
        return values


def map_query(entry: Entry) -> str:
    details = entry.details
    stored = {name: name in details.get("layers", ()) for name in ("dissimilarity", "disagreement")}
    column = "{}" if OBJECT_MAP.name in entry.files else "{}_pct / 100"
    layers = ", ".join(
        f"{column.format(name) if is_stored else 'null::double'} as {name}" for name, is_stored in stored.items()
    )
    if OBJECT_MAP.name in entry.files:
        return (
            f"select experiment, sensor, year, {cell_coordinates(details['grid'])}, class, status, reason, "
            f"confidence, unit_id, {layers} "
            f"from read_parquet({text_list(entry.files[OBJECT_MAP.name])}, hive_partitioning = false)"
        )
    classes, statuses, reasons = (
        f"{text_list(texts)}[outcome + 1]" for texts in zip(*details["outcomes"], strict=True)
    )
    return (
        f"select {literal(details['experiment'])} as experiment, {literal(details['sensor'])} as sensor, "
        f"{int(details['year'])} as year, {cell_coordinates(details['grid'])}, {classes} as class, "
        f"{statuses} as status, {reasons} as reason, confidence_pct / 100 as confidence, "
        f"null::bigint as unit_id, {layers} "
        f"from read_parquet({text_list(entry.files[MAP.name])}, hive_partitioning = false)"
    )
