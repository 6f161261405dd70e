"""What a study's files were understood to hold, and every problem that can be found before any long work."""

from releve.warehouse.check import borrowed, experiments, inputs, patches, reference, training, units
from releve.warehouse.check.findings import Findings
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def check_study(study: Study) -> Findings:
    """Reads headers, labels and a few pixels, and changes nothing in the warehouse."""
    findings = Findings()
    sensors_are_sound = [findings.look(inputs.sensor, study, name) for name in study.settings.sensors]
    if not all(sensors_are_sound):
        if study.settings.labels:
            findings.look(inputs.labels_alone, study)
        return findings
    findings.look(inputs.layers, study)
    findings.look(inputs.zones, study)
    has_labels = bool(study.settings.labels) and findings.look(inputs.labels, study)
    if has_labels:
        findings.look(reference.check, study)
    for experiment in study.experiments.values():
        findings.look(experiments.area, experiment)
        findings.look(patches.check, experiment)
        if findings.look(experiments.features, experiment):
            if findings.look(experiments.dates, experiment) and experiment.settings.trained:
                findings.look(borrowed.check, experiment)
            findings.look(units.check, experiment)
        if has_labels and not experiment.settings.trained:
            findings.look(training.check, experiment)
    if not findings.problems:
        findings.look(_work_left, study)
    study.inputs.save()
    return findings


def _work_left(findings: Findings, study: Study) -> None:
    workflow = Workflow(study)
    findings.say(f"Steps to run: {len(workflow.stale())} of {len(workflow.steps)}")
