"""The links between assets, from what each step needs."""

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import dagster as dg

from releve.warehouse.steps.base import Step
from releve.warehouse.workflow import Workflow

Asset = tuple[str, ...]


def asset_dependencies(workflow: Workflow) -> dict[Asset, dict[Asset, dg.AssetDep]]:
    """Dagster allows no circle of assets, even where partitions form none, so a link that closes one is left out."""
    pairs: dict[tuple[Asset, Asset], list[tuple[Step, Step]]] = defaultdict(list)
    for key, step in workflow.steps.items():
        for need in map(workflow.steps.__getitem__, workflow.needs[key]):
            pairs[step.asset, need.asset].append((step, need))
    linked: dict[Asset, dict[Asset, dg.AssetDep]] = {step.asset: {} for step in workflow.steps.values()}
    for (asset, upstream), own in pairs.items():
        linked[asset][upstream] = dg.AssetDep(dg.AssetKey(upstream), partition_mapping=_mapping(own))
        try:
            TopologicalSorter(linked).prepare()
        except CycleError:
            del linked[asset][upstream]
    return linked


def _mapping(pairs: Sequence[tuple[Step, Step]]) -> dg.PartitionMapping | None:
    if not all(step.is_partitioned for step in pairs[0]) or all(
        one.partition == other.partition for one, other in pairs
    ):
        return None
    by_dimension = {}
    for dimension in ("sensor", "year"):
        downstream = defaultdict(set)
        for step, need in pairs:
            downstream[str(getattr(need.partition, dimension))].add(str(getattr(step.partition, dimension)))
        by_dimension[dimension] = dg.DimensionPartitionMapping(dimension, dg.StaticPartitionMapping(downstream))
    return dg.MultiPartitionMapping(by_dimension)
