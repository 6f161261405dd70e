"""The rasters that a study's maps give: classes, measures such as confidence, and change. Each has a byte per cell."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.warehouse.export.legend import NODATA, REJECTED, LegendEntry
from releve.warehouse.export.results import Results
from releve.warehouse.grid import Window
from releve.warehouse.storage.layout import OUT
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.maps import StoredMap
from releve.warehouse.tables.maps import MAP, TRANSITIONS

MAPS = OUT / "maps"
CLASS, CHANGE = "class", "change"
NO_MEASURE = 255
_STABLE = LegendEntry(251, "unchanged", "stable", "#f0f0f0")
_RECOVERY = LegendEntry(252, "was rejected, now classified", "recovery", "#b3b3b3")
_DISTURBANCE = LegendEntry(253, "was classified, now rejected", "disturbance", "#111111")
_STILL_REJECTED = REJECTED._replace(name="rejected in both years", colour="#777777")


class Measure(NamedTuple):
    description: str
    ramp: tuple[tuple[int, str], ...]
    """Values and their colours. Each ramp runs from light to dark, or from blue to orange, for colour-blind readers."""


MEASURES = {
    "confidence": Measure(
        "How sure the model is of its class, in percent.",
        ((0, "#fff7bc"), (40, "#fed976"), (60, "#7fcdbb"), (80, "#1d91c0"), (100, "#0c2c84")),
    ),
    "dissimilarity": Measure(
        "How unlike the training samples a cell is. Above 100, the measured accuracy does not apply to it.",
        ((0, "#2166ac"), (100, "#d1e5f0"), (101, "#fdb863"), (250, "#7f3b08")),
    ),
    "disagreement": Measure(
        "How much the models disagree, in percent.", ((0, "#f7f4f9"), (50, "#df65b0"), (100, "#67001f"))
    ),
}


@dataclass(frozen=True)
class Raster:
    layer: str
    """`class`, `change`, or the name of a measure."""
    maps: tuple[Entry, ...]
    """Change has two, the earlier first."""
    legend: Sequence[LegendEntry]
    """Of a measure, the stops of its ramp."""

    @property
    def path(self) -> Path:
        first, last = self.maps[0].details, self.maps[-1].details
        when = (first["year"], "to", last["year"]) if self.layer == CHANGE else (last["sensor"], last["year"])
        # The names come from a manifest, which someone else may have written.
        name = re.sub(r"[^\w-]", "_", "_".join(map(str, (last["experiment"], *when))))
        return (MAPS if self.layer == CLASS else MAPS / self.layer) / f"{name}.tif"

    @property
    def is_measure(self) -> bool:
        return self.layer in MEASURES

    @property
    def nodata(self) -> int:
        return NO_MEASURE if self.is_measure else NODATA

    def colours(self) -> dict[int, tuple[int, ...]]:
        """Red, green and blue of each value."""
        stops = {entry.value: tuple(bytes.fromhex(entry.colour[1:])) for entry in self.legend}
        if not self.is_measure:
            return stops
        values = range(max(stops) + 1)
        channels = [np.interp(values, list(stops), channel) for channel in zip(*stops.values(), strict=True)]
        return dict(zip(values, map(tuple, np.rint(channels).astype(int).T.tolist()), strict=True))

    def reader(self, stored: Sequence[StoredMap]) -> Callable[[Window], NDArray[np.uint8]]:
        """`stored` are its `maps`, opened."""
        if self.is_measure:
            return lambda window: np.fmin(stored[0].read_layer(self.layer, window), NO_MEASURE).astype(np.uint8)
        values = {entry.name: entry.value for entry in self.legend if entry.status == "classified"}
        others = {entry.status: entry.value for entry in self.legend}
        lookups = [
            np.array(
                [*(values.get(name or "") or others.get(status, NODATA) for name, status, _ in own.outcomes), NODATA],
                np.uint8,
            )
            for own in stored
        ]
        if self.layer == CLASS:
            return lambda window: lookups[0].take(stored[0].read(window))
        changes = _change_values(*lookups)
        return lambda window: changes[stored[0].read(window), stored[1].read(window)]


def class_rasters(results: Results) -> list[Raster]:
    return [Raster(CLASS, (entry,), results.legend) for entry in results.entries(MAP.name)]


def other_rasters(results: Results) -> Iterator[Raster]:
    maps = {}
    for entry in results.entries(MAP.name):
        maps[tuple(entry.details[key] for key in ("experiment", "sensor", "year"))] = entry
        for name, measure in MEASURES.items():
            if name == "confidence" or name in entry.details.get("layers", ()):
                yield Raster(name, (entry,), [LegendEntry(value, str(value), name, own) for value, own in measure.ramp])
    if TRANSITIONS.name in results:
        classes = [entry for entry in results.legend if entry.status == "classified"]
        legend = [*classes, _STABLE, _RECOVERY, _DISTURBANCE, _STILL_REJECTED]
        pairs = results.table(TRANSITIONS.name).select("experiment, year_from, year_to, sensor_from, sensor_to")
        for experiment, year_from, year_to, sensor_from, sensor_to in sorted(pairs.distinct().fetchall()):
            ends = (experiment, sensor_from, year_from), (experiment, sensor_to, year_to)
            if all(end in maps for end in ends):
                yield Raster(CHANGE, tuple(maps[end] for end in ends), legend)


def shown_name(raster: Raster, entry: LegendEntry) -> str:
    return f"became {entry.name}" if raster.layer == CHANGE and entry.status == "classified" else entry.name


def _change_values(earlier: NDArray[np.uint8], later: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For each pair of outcomes. The cases are the kinds of `transitions`, and a shift has its later class."""
    before, after = np.meshgrid(earlier, later, indexing="ij")
    was_rejected, is_rejected = before == REJECTED.value, after == REJECTED.value
    cases = [
        ((before == NODATA) | (after == NODATA), NODATA),
        (was_rejected & is_rejected, _STILL_REJECTED.value),
        (was_rejected, _RECOVERY.value),
        (is_rejected, _DISTURBANCE.value),
        (before == after, _STABLE.value),
    ]
    return np.select([case for case, _ in cases], [np.uint8(value) for _, value in cases], after)
