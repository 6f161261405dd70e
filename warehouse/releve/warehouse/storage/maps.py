"""A map as it is stored: one small number per cell, which stands for its class, status and reason."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.grid import Grid, Window
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.tables.maps import MAP

if TYPE_CHECKING:
    import pyarrow as pa


class Outcome(NamedTuple):
    """What became of a cell. The map file holds each cell's position in a list of these."""

    name: str | None
    status: str
    reason: str | None = None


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
        self._file = TileFile(root / entry.files[MAP.name][0])
        self.windows = self._file.windows

    def read(self, window: Window) -> NDArray[np.uint16]:
        """Outcomes, with one past the last for a cell outside the study area."""
        outcomes = np.full(window.shape, len(self.outcomes), np.uint16)
        self._file.read_into(window, {"outcome": outcomes})
        return outcomes
