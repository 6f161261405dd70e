"""Running the stale steps as Dagster runs, in order. Only a backfill would order partitions by itself."""

import time
from collections.abc import Sequence

import dagster as dg
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from releve.pipeline.assets import build_assets, partition_key
from releve.pipeline.home import dagster_home
from releve.warehouse.workflow import Workflow

# A failure is reported once, by the command line.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_steps(workflow: Workflow, keys: Sequence[str], console: Console) -> None:
    assets = {tuple(asset.key.path): asset for asset in build_assets(workflow)}
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with (
        dg.DagsterInstance.from_config(str(dagster_home(workflow.study.root))) as instance,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        bar = progress.add_task("", total=len(keys))
        for batch in workflow.batches(keys):
            # An earlier batch may have come out unchanged, which leaves this one current.
            if steps := workflow.stale(batch):
                started, partition = time.monotonic(), steps[0].partition if steps[0].is_partitioned else None
                try:
                    dg.materialize(
                        [assets[step.asset] for step in steps],
                        partition_key=partition_key(partition) if partition else None,
                        resources={"workflow": dg.ResourceDefinition.hardcoded_resource(workflow)},
                        instance=instance,
                        run_config=_QUIET,
                    )
                except dg.DagsterExecutionInterruptedError:
                    raise KeyboardInterrupt from None
                except dg.Failure as failure:
                    raise failure.__cause__ or failure from None
                names = ", ".join(dict.fromkeys(step.name for step in steps))
                console.print(f"{partition or 'all years'}: {names} ({time.monotonic() - started:.1f} s)")
            progress.advance(bar, len(batch))
