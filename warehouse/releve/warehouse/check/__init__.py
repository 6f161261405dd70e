"""What a study's files were understood to hold, and every problem that can be found before any long work."""

from releve.warehouse.check import experiments, inputs, training
from releve.warehouse.check.findings import Findings
from releve.warehouse.patches import checks as patch_checks
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def check_study(study: Study) -> Findings:
    """Reads headers, labels and a few pixels, and changes nothing in the warehouse."""
    findings = Findings()
    sensors_are_sound = [findings.look(inputs.sensor, study, name) for name in study.settings.sensors]
    if not all(sensors_are_sound):
        findings.look(inputs.labels_alone, study)
        return findings
    findings.look(inputs.layers, study)
    findings.look(inputs.zones, study)
    has_labels = findings.look(inputs.labels, study)
    for experiment in study.experiments.values():
        findings.look(experiments.area, experiment)
        findings.look(patch_checks.check, experiment)
        if findings.look(experiments.features, experiment):
            findings.look(experiments.dates, experiment)
            findings.look(experiments.units_of_measure, experiment)
        if has_labels:
            findings.look(training.check, experiment)
    if not findings.problems:
        findings.look(_work_left, study)
    study.inputs.save()
    return findings


def _work_left(findings: Findings, study: Study) -> None:
    workflow = Workflow(study)
    findings.say(f"Steps to run: {len(workflow.stale())} of {len(workflow.steps)}")
