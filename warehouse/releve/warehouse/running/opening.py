"""Opening a study to work on it."""

from contextlib import suppress
from pathlib import Path

from releve.warehouse.errors import StudyError
from releve.warehouse.running.damaged import damaged_at_discovery
from releve.warehouse.running.settling import SettledInputs
from releve.warehouse.settings.study import STUDY_FILE, read_settings
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def open_workflow(folder: Path, must_be_settled: bool = False) -> Workflow:
    """A damaged image fails only its own partition. Raises StillChangingError where files must be settled."""
    root = folder.resolve()
    settings = read_settings(root)
    inputs = SettledInputs(root, settings.compute.settle_seconds if must_be_settled else 0)
    inputs.require_settled(root / STUDY_FILE)
    study = Study(root, settings, inputs)
    # Taken before the labels are read, so that labels saved in between are never taken to have been used.
    study.digests(settings.labels)
    workflow = Workflow(study, damaged_at_discovery(study))
    if must_be_settled:
        for step in workflow.steps.values():
            # Some inputs can only be named once the step's needs have results. Bad ones fail the step in its turn.
            with suppress(KeyError, StudyError):
                step.inputs()
        inputs.settle_seconds = 0
    return workflow
