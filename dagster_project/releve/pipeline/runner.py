"""Carrying out an update from the command line, as a Dagster run that the UI shows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from releve.pipeline.history import BY_HAND, close_killed_runs, open_history
from releve.pipeline.job import as_job, carry_out
from releve.warehouse.running.execution import Outcome
from releve.warehouse.running.update import Update

# A failure is reported once, by the command line.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_update(update: Update, console: Console) -> None:
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    bar, lines = progress.add_task("", total=len(update.stale)), _Lines(update)

    def on_outcome(outcome: Outcome) -> None:
        progress.advance(bar)
        if line := lines.after(outcome):
            console.print(line)

    @dg.op(out={})
    def compute(context: dg.OpExecutionContext) -> Iterator[Any]:
        yield from carry_out(update, context, lambda step: progress.update(bar, description=str(step)), on_outcome)

    try:
        with open_history(update.study.root) as instance, progress, suppress(dg.Failure):
            close_killed_runs(instance, by_hand=True)
            as_job(compute, BY_HAND).execute_in_process(_QUIET, instance)
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


class _Lines:
    """A line for each batch, once all its steps have ended."""

    def __init__(self, update: Update) -> None:
        self._steps = update.workflow.steps
        self._batch_of = {key: batch for batch in update.workflow.batches(update.stale) for key in batch}
        self._ended: dict[str, Outcome] = {}

    def after(self, outcome: Outcome) -> str | None:
        self._ended[outcome.key] = outcome
        batch, step = self._batch_of[outcome.key], self._steps[outcome.key]
        if not all(key in self._ended for key in batch):
            return None
        worked = [own for own in map(self._ended.__getitem__, batch) if own.result == "computed" or own.reason]
        names = dict.fromkeys(self._steps[own.key].name + " FAILED" * bool(own.reason) for own in worked)
        subject = step.partition if step.is_partitioned else "all years"
        return f"{subject}: {', '.join(names)} ({sum(own.seconds for own in worked):.1f} s)" if worked else None
