"""The job that keeps a study current, and the schedule and sensor that launch it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dagster as dg

from releve.pipeline.home import UI_VARIABLE
from releve.pipeline.job import JOB, as_job, carry_out
from releve.warehouse.errors import StudyError, listing
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.running.settling import StillChangingError
from releve.warehouse.running.update import Request, updating
from releve.warehouse.storage.locks import UPDATING, is_held
from releve.warehouse.storage.manifest import fingerprint
from releve.warehouse.workflow import Workflow

_ABOUT_TO_RUN = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]
_SHOWN = "releve/definitions"
_UP_TO_DATE = "Everything is up to date."


class Selection(dg.Config):
    years: str = ""
    """Such as 2000-2010, 2015. By default all."""
    sensors: str = ""
    jobs: int | None = None


def update_job(loaded: Workflow) -> dg.JobDefinition:
    root = loaded.study.root

    @dg.op(out={})
    def compute(context: dg.OpExecutionContext, config: Selection) -> Iterator[Any]:
        years, sensors = ([text] if text else [] for text in (config.years, config.sensors))
        try:
            with updating(root, Request(years, sensors, config.jobs, waits_for_files=True), context.log.info) as update:
                try:
                    yield from carry_out(update, context)
                finally:
                    if _as_shown(update.workflow) != context.run.tags.get(_SHOWN):
                        _reload_definitions(context)
        except StudyError as error:
            raise dg.Failure(str(error), allow_retries=False) from error

    # A run loads definitions of its own, so only its tag tells it which ones the UI has.
    return as_job(compute, {_SHOWN: _as_shown(loaded)})


def schedules(loaded: Workflow, job: dg.JobDefinition) -> list[dg.ScheduleDefinition]:
    root, settings = loaded.study.root, loaded.study.settings.compute
    if not settings.schedule:
        return []

    @dg.schedule(
        cron_schedule=settings.schedule,
        execution_timezone=settings.timezone,
        job=job,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def keep_current(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Computes what is out of date at the times of `schedule` in study.toml, and tries again what has failed."""
        if busy := _busy(root, context.instance):
            return busy
        try:
            workflow = open_workflow(root, must_be_settled=True)
        except (StillChangingError, StudyError):
            # The run waits for the file, or fails where an operator will see it.
            return dg.RunRequest()
        return _request(workflow) if _work_in(workflow) else dg.SkipReason(_UP_TO_DATE)

    return [keep_current]


def input_sensor(loaded: Workflow, job: dg.JobDefinition) -> dg.SensorDefinition:
    root, settings = loaded.study.root, loaded.study.settings.compute

    @dg.sensor(
        job=job,
        minimum_interval_seconds=settings.watch_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING if settings.watch else dg.DefaultSensorStatus.STOPPED,
    )
    def watch_inputs(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Computes what new scenes, labels or settings have put out of date, once their files have settled."""
        if busy := _busy(root, context.instance):
            return busy
        try:
            workflow = open_workflow(root, must_be_settled=True)
            work, request = _work_in(workflow), _request(workflow)
        except StillChangingError as error:
            return dg.SkipReason(str(error))
        except StudyError as error:
            work, request = fingerprint(str(error)), dg.RunRequest()
        was_tried = work == context.cursor
        context.update_cursor(work)
        if not work:
            return dg.SkipReason(_UP_TO_DATE)
        return dg.SkipReason("Nothing has changed since the last run failed.") if was_tried else request

    return watch_inputs


def _busy(root: Path, instance: dg.DagsterInstance) -> dg.SkipReason | None:
    is_queued = instance.get_runs(dg.RunsFilter(job_name=JOB, statuses=_ABOUT_TO_RUN), limit=1)
    return dg.SkipReason("The study is being updated.") if is_queued or is_held(root / UPDATING) else None


def _work_in(workflow: Workflow) -> str:
    """Identifies what a run would start with. Empty where it would change nothing."""
    manifest = workflow.study.manifest
    ready = {step.key: workflow.fingerprint(step.key) for step in workflow.stale() if not workflow.waits_for(step.key)}
    removed = sorted(manifest.entries.keys() - workflow.steps.keys())
    workflow.study.inputs.save()
    # A run may have been killed after its last step and before it published.
    has_work = ready or removed or manifest.behind != {}
    return fingerprint(ready, removed, workflow.damaged, workflow.study.settings) if has_work else ""


def _request(workflow: Workflow) -> dg.RunRequest:
    names = dict.fromkeys(str(step.partition) if step.is_partitioned else "all years" for step in workflow.stale())
    return dg.RunRequest(tags={"releve/out_of_date": listing(names, 12) or "the catalog"})


def _as_shown(workflow: Workflow) -> str:
    """What the definitions are built from."""
    return fingerprint(sorted(workflow.needs.items()), workflow.study.settings.compute)


def _reload_definitions(context: dg.OpExecutionContext) -> None:
    """So that the UI offers a new year, and shows a new experiment."""
    from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

    if (address := os.environ.get(UI_VARIABLE)) and (origin := context.run.remote_job_origin):
        try:
            DagsterGraphQLClient(urlsplit(address).netloc).reload_repository_location(origin.location_name)
        except DagsterGraphQLClientError as error:
            context.log.warning(f"Reload the definitions to see the study as it now is: {error}")
