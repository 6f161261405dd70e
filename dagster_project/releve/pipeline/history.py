"""Dagster's record of a study's runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from sqlalchemy.exc import DBAPIError

from releve.pipeline.home import dagster_home
from releve.warehouse.errors import StudyError

BY_HAND = {"releve/launched_from": "command line"}
_UNDER_WAY = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


@contextmanager
def open_history(root: Path) -> Iterator[dg.DagsterInstance]:
    home = dagster_home(root)
    try:
        with dg.DagsterInstance.from_config(str(home)) as instance:
            yield instance
    except DBAPIError as error:
        raise StudyError(
            f"Dagster cannot keep its history, which {home} sets up: {str(error.orig).strip()}. Check the free space "
            "and the database. Deleting a damaged history loses no result."
        ) from None


def close_killed_runs(instance: dg.DagsterInstance, by_hand: bool) -> None:
    """For a caller that knows that none of this kind is alive. Each would keep its place in the queue forever."""
    for run in instance.get_runs(dg.RunsFilter(statuses=_UNDER_WAY)):
        if (BY_HAND.items() <= run.tags.items()) == by_hand:
            instance.report_run_failed(run, "The process was killed.")
