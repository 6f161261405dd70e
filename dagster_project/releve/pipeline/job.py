"""An update as one Dagster run. A run for each partition would take longer than the steps of many partitions do."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from releve.pipeline.assets import EXPORT, export_metadata, partition_key
from releve.pipeline.metadata import result_metadata
from releve.warehouse.running.execution import Outcome
from releve.warehouse.running.update import Update
from releve.warehouse.steps.base import Step

JOB = "update"
DESCRIPTION = "Computes whatever is missing or out of date, in the order of its needs, and exports it."


def as_job(op: dg.OpDefinition, tags: dict[str, str]) -> dg.JobDefinition:
    @dg.job(name=JOB, description=DESCRIPTION, executor_def=dg.in_process_executor, tags=tags)
    def update() -> None:
        op()

    return update


def carry_out(
    update: Update,
    context: dg.OpExecutionContext,
    on_start: Callable[[Step], Any] = id,
    on_outcome: Callable[[Outcome], Any] = id,
) -> Iterator[Any]:
    """The events by which each asset's page shows its partitions."""
    for outcome in update.compute(on_start):
        step = update.workflow.steps[outcome.key]
        if outcome.reason:
            context.log.error(f"{step} failed: {outcome.reason}\n{outcome.traceback}")
        yield from _events(step, outcome)
        on_outcome(outcome)
    update.finish()
    if update.failed:
        raise dg.Failure(update.summary_of_failures(), allow_retries=False)
    yield dg.AssetMaterialization(EXPORT, metadata=export_metadata(update.files))


def _events(step: Step, outcome: Outcome) -> Iterator[Any]:
    asset, partition = dg.AssetKey(step.asset), partition_key(step.partition) if step.is_partitioned else None
    if outcome.result == "computed":
        versions = {"dagster/data_version": step.entry.digest(), "dagster/code_version": str(step.version)}
        metadata = result_metadata(step, True) | {"seconds": round(outcome.seconds, 2)}
        yield dg.AssetMaterialization(asset, partition=partition, metadata=metadata, tags=versions)
    elif outcome.reason:
        yield dg.AssetObservation(asset, partition=partition, metadata={"failed": outcome.reason})
    if step.check and outcome.result in ("computed", "failed_check"):
        passed = outcome.result == "computed"
        yield dg.AssetCheckEvaluation(asset, step.check.name, passed, description=outcome.reason, partition=partition)
