"""One Dagster asset for each step. The work is in the steps, which also run without Dagster."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from releve.pipeline.metadata import column_schema, result_metadata
from releve.warehouse.errors import StudyError
from releve.warehouse.export.folder import EXPORTED_TABLES, export
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import CheckFailedError, Step
from releve.warehouse.workflow import Workflow

SHARED_GROUP = "shared_inputs"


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
    by_asset: dict[tuple[str, ...], list[Step]] = {}
    for step in workflow.steps.values():
        by_asset.setdefault(step.asset, []).append(step)
    with warnings.catch_warnings():
        # Checks per partition and mappings per dimension are why Dagster's version is pinned.
        warnings.simplefilter("ignore", dg.PreviewWarning)
        warnings.simplefilter("ignore", dg.BetaWarning)
        assets = [_asset(steps, partitions) for steps in by_asset.values()]
    results = [asset for asset, steps in by_asset.items() if steps[0].table in EXPORTED_TABLES]
    return [*assets, _export_asset(results)]


def partition_key(partition: Partition) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"sensor": partition.sensor, "year": str(partition.year)})


def _asset(steps: Sequence[Step], partitions: dg.MultiPartitionsDefinition) -> dg.AssetsDefinition:
    example = steps[0]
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
        deps=_dependencies(steps),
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
        try:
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


def _dependencies(steps: Sequence[Step]) -> list[dg.AssetDep]:
    crosses_sensors: dict[tuple[str, ...], bool] = {}
    for step in steps:
        for need in step.needs():
            crosses = step.is_partitioned and need.is_partitioned and need.partition != step.partition
            crosses_sensors[need.asset] = crosses or crosses_sensors.get(need.asset, False)
    same_year = dg.MultiPartitionMapping({"year": dg.DimensionPartitionMapping("year", dg.IdentityPartitionMapping())})
    return [
        dg.AssetDep(dg.AssetKey(asset), partition_mapping=same_year if crosses else None)
        for asset, crosses in crosses_sensors.items()
    ]


def _export_asset(results: Sequence[tuple[str, ...]]) -> dg.AssetsDefinition:
    @dg.asset(
        name="export",
        group_name="shared_outputs",
        deps=map(dg.AssetKey, results),
        required_resource_keys={"workflow"},
    )
    def export_files(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        """GeoTIFF maps and CSV tables, in the study's out folder."""
        workflow: Workflow = context.resources.workflow
        workflow.publish()
        return dg.MaterializeResult(metadata={"files": [path.as_posix() for path in export(workflow.study)]})

    return export_files
