"""Whether each step and each partition is current, and if not, why."""

from typing import TYPE_CHECKING, NamedTuple

from releve.warehouse.errors import listing
from releve.warehouse.running.failures import WHOLE_STUDY
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Step

if TYPE_CHECKING:
    from releve.warehouse.workflow import Workflow

_WORST_FIRST = ("failed", "stale", "missing", "current")
_CHANGES = {
    "scenes": "Scenes were added, removed or changed.",
    "objects": "The labels, their settings or the extent of the imagery changed.",
}


class State(NamedTuple):
    name: str
    """`current`, `stale`, `failed` or `missing`, or `empty` for a partition without imagery."""
    reason: str = ""


def states_of(workflow: "Workflow") -> dict[str, State]:
    states = dict.fromkeys(workflow.steps, State("current"))
    entries = workflow.study.manifest.entries
    causes: dict[str, str] = {}
    for step in workflow.stale():
        key, waits_for = step.key, workflow.waits_for(step.key)
        name = "stale" if key in entries else "missing"
        if (failed := workflow.held_up_by.get(key)) == key:
            states[key] = State("failed", workflow.failure(key) or "")
        elif failed:
            states[key] = State(name, f"It waits for {workflow.steps[failed]}, which failed.")
        elif key not in entries:
            causes[key] = key
            states[key] = State(name, "It has not been computed yet.")
        elif waits_for:
            cause = causes[key] = causes[waits_for[0]]
            states[key] = State(name, f"It rests on {workflow.steps[cause]}. {states[cause].reason}")
        else:
            causes[key] = key
            states[key] = State(name, _what_changed(step))
    return states


def partition_states(workflow: "Workflow") -> dict[Partition | None, State]:
    """The worst state in each combination of sensor and year, and under None among the steps that span years."""
    study = workflow.study
    by_partition: dict[Partition | None, list[State]] = {
        Partition(sensor, year): []
        for year in sorted({own.year for own in study.partitions})
        for sensor in study.sensors
    }
    for key, state in states_of(workflow).items():
        step = workflow.steps[key]
        named = State(state.name, f"{'/'.join(step.asset)}: {state.reason}" if state.reason else "")
        by_partition.setdefault(step.partition if step.is_partitioned else None, []).append(named)
    is_behind = any(state.name != "current" for own in by_partition.values() for state in own)
    if is_behind and (problem := workflow.failures.by_key.get(WHOLE_STUDY)):
        by_partition[None].insert(0, State("failed", f"The last run stopped at its check: {problem.reason}"))
    return {
        partition: min(own, key=lambda state: _WORST_FIRST.index(state.name), default=State("empty", "No imagery."))
        for partition, own in by_partition.items()
    }


def _what_changed(step: Step) -> str:
    entry = step.entry
    if not entry.is_on_disk(step.study.root):
        return "One of its files is gone from the warehouse."
    before = entry.built_on or step.built_on()
    if changed := [need for need in step.sources() if before.get(need.key) != need.entry.digest()]:
        return f"What it rests on has changed: {listing(changed, 3)}."
    return _CHANGES.get(step.name, "Its settings, its input files or the way it is computed changed.")
