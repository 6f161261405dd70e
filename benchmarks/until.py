"""Build a study up to one step, without Dagster or validation: `until.py DIR STEP`."""

import sys

from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def build_until(folder: object, name: str) -> Workflow:
    workflow = Workflow(Study(str(folder)))
    for key in workflow.with_all_they_need([key for key, step in workflow.steps.items() if step.name == name]):
        workflow.run(key)
    return workflow


if __name__ == "__main__":
    from releve.pipeline.cli import spare_garbage_collection
    from releve.warehouse.export.folder import export_maps_and_tables

    spare_garbage_collection()  # as the command line does
    built = build_until(*sys.argv[1:])
    built.publish()
    export_maps_and_tables(built.study)
