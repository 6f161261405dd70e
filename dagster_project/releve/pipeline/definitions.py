"""What `releve ui` loads: the study whose folder RELEVE_STUDY names."""

import os
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from releve.pipeline.assets import build_assets
from releve.pipeline.automation import input_sensor, schedules, update_job
from releve.pipeline.home import STUDY_VARIABLE
from releve.warehouse.running.opening import open_workflow
from releve.warehouse.workflow import Workflow


def study_definitions(folder: Path) -> dg.Definitions:
    @dg.resource(description="The study as its files stand at the start of a run. The catalog is swapped at its end.")
    def workflow() -> Iterator[Workflow]:
        opened = open_workflow(folder)
        try:
            yield opened
        finally:
            opened.publish()

    loaded = open_workflow(folder)
    job = update_job(loaded)
    return dg.Definitions(
        assets=build_assets(loaded),
        jobs=[job],
        schedules=schedules(loaded, job),
        sensors=[input_sensor(loaded, job)],
        resources={"workflow": workflow},
        # A process for each step would take longer to start than most steps take to run.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    return study_definitions(Path(os.environ[STUDY_VARIABLE]))
