"""One Dagster asset for each step. The work is in the steps, which also run without Dagster."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from releve.pipeline.dependencies import Asset, asset_dependencies
from releve.pipeline.metadata import column_schema, result_metadata
from releve.warehouse.errors import StudyError
from releve.warehouse.running.exporting import export_results
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import CheckFailedError, Step
from releve.warehouse.workflow import Workflow

SHARED_GROUP = "shared_inputs"
EXPORT = "export"


def build_assets(workflow: Workflow) -> list[dg.AssetsDefinition]:
    """They need the resource `workflow`."""
    study = workflow.study
    years = sorted({str(partition.year) for partition in study.partitions})
    partitions = dg.MultiPartitionsDefinition(
        {
            "year": dg.StaticPartitionsDefinition(years),
            "sensor": dg.StaticPartitionsDefinition(list(study.sensors)),
        }
    )
    examples = {step.asset: step for step in workflow.steps.values()}
    with warnings.catch_warnings():
        # Checks per partition and mappings per dimension are why Dagster's version is pinned.
        warnings.simplefilter("ignore", dg.PreviewWarning)
        warnings.simplefilter("ignore", dg.BetaWarning)
        linked = asset_dependencies(workflow)
        assets = [_asset(example, partitions, linked[asset]) for asset, example in examples.items()]
    return [*assets, _export_asset(list(examples))]


def partition_key(partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"sensor": partition.sensor, "year": str(partition.year)})


def export_metadata(files: Sequence[Path]) -> dict[str, Any]:
    return {"files": [path.as_posix() for path in files]}


def _asset(
    example: Step, partitions: dg.MultiPartitionsDefinition, links: Mapping[Asset, dg.AssetDep]
) -> dg.AssetsDefinition:
    key, own_partitions = dg.AssetKey(example.asset), partitions if example.is_partitioned else None
    checks = [
        dg.AssetCheckSpec(
            check.name, asset=key, description=check.description, blocking=True, partitions_def=own_partitions
        )
        for check in [example.check]
        if check
    ]

    @dg.asset(
        key=key,
        description=example.__doc__,
        group_name=example.experiment.name if example.is_per_experiment else SHARED_GROUP,
        partitions_def=own_partitions,
        deps=links.values(),
        check_specs=checks,
        code_version=str(example.version),
        metadata={"dagster/column_schema": column_schema(example.table)},
        required_resource_keys={"workflow"},
        output_required=False,
    )
    def materialise(context: dg.AssetExecutionContext) -> Iterator[Any]:
        workflow: Workflow = context.resources.workflow
        step_key = "/".join(example.asset)
        if example.is_partitioned:
            step_key += "/{sensor}/{year}".format(**context.multi_partition_key.keys_by_dimension)
        passed = [dg.AssetCheckResult(passed=True, check_name=check.name) for check in checks]
        # Skipping a combination without data would make a backfill end as failed.
        if step_key not in workflow.steps:
            yield dg.MaterializeResult(metadata={"dagster/row_count": 0, "result": "empty"}, check_results=passed)
            return
        unlinked = [need for need in workflow.needs[step_key] if workflow.steps[need].asset not in links]
        try:
            # Dagster does not know of these needs, so it would not have them computed first.
            for need in workflow.stale(workflow.with_all_they_need(unlinked)):
                workflow.run(need.key)
            was_computed = workflow.run(step_key)
        except CheckFailedError as error:
            yield dg.AssetCheckResult(passed=False, check_name=checks[0].name, description="\n".join(error.problems))
            raise dg.Failure(str(error), allow_retries=False) from error
        except StudyError as error:
            raise dg.Failure(str(error), allow_retries=False) from error
        step = workflow.steps[step_key]
        version = dg.DataVersion(step.entry.digest())
        yield dg.MaterializeResult(
            metadata=result_metadata(step, was_computed), data_version=version, check_results=passed
        )

    return materialise


def _export_asset(results: Sequence[Asset]) -> dg.AssetsDefinition:
    @dg.asset(
        name=EXPORT,
        group_name="shared_outputs",
        deps=map(dg.AssetKey, results),
        required_resource_keys={"workflow"},
    )
    def export_files(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """The report, maps for QGIS, and tables for spreadsheets, in the study's out folder."""
        workflow: Workflow = context.resources.workflow
        workflow.publish()
        return dg.MaterializeResult(metadata=export_metadata(export_results(workflow.study)))

    return export_files
