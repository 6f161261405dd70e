"""What `releve status` prints."""

import csv
import json
import sys
from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from releve.warehouse.errors import listing
from releve.warehouse.running.freshness import State
from releve.warehouse.sensor import Partition

States = Mapping[Partition | None, State]
_STYLES = {"current": "green", "stale": "yellow", "failed": "bold red", "missing": "cyan", "empty": "dim"}
_ALL_YEARS = "all years"


def print_grid(states: States, console: Console) -> None:
    partitions = [partition for partition in states if partition]
    sensors = dict.fromkeys(partition.sensor for partition in partitions)
    table = Table("Year", *sensors, box=box.SIMPLE_HEAD, pad_edge=False)
    for year in dict.fromkeys(partition.year for partition in partitions):
        table.add_row(str(year), *(_styled(states[Partition(sensor, year)]) for sensor in sensors))
    console.print(table)
    console.print("Models, accuracy and change, which span all years:", _styled(states[None]))
    alike: dict[State, list[object]] = {}
    for partition, state in states.items():
        if state.name not in ("current", "empty"):
            alike.setdefault(state, []).append(partition or _ALL_YEARS)
    for state, own in sorted(alike.items(), key=lambda item: item[0].name != "failed"):
        console.print(Text.assemble("\n", _styled(state), f": {listing(own, 12)}\n  {state.reason}"))


def print_rows(states: States, output_format: str) -> None:
    """The steps that span years have no sensor and no year."""
    names = ("sensor", "year", "state", "reason")
    rows = [(*(partition or (None, None)), state.name, state.reason or None) for partition, state in states.items()]
    if output_format == "json":
        print(json.dumps([dict(zip(names, row, strict=True)) for row in rows], indent=1, ensure_ascii=False))
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows([names, *rows])


def _styled(state: State) -> Text:
    return Text(state.name, _STYLES[state.name])
