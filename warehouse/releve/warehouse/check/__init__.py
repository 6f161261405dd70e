"""What a study's files were understood to hold, and every problem that can be found before any long work."""

from releve.warehouse.check import borrowed, experiments, inputs, patches, reference, training, value_ranges
from releve.warehouse.check.findings import Findings
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def check_study(study: Study) -> Findings:
    """Reads headers, labels and a few pixels, and changes nothing in the warehouse."""
    findings = Findings()
    sensors_are_sound = [findings.run(inputs.sensor, study, name) for name in study.settings.sensors]
    if not all(sensors_are_sound):
        if study.settings.labels:
            findings.run(inputs.labels_alone, study)
        return findings
    findings.run(inputs.layers, study)
    findings.run(inputs.zones, study)
    has_labels = bool(study.settings.labels) and findings.run(inputs.labels, study)
    if has_labels:
        findings.run(reference.check, study)
    for experiment in study.experiments.values():
        findings.run(experiments.area, experiment)
        findings.run(patches.check, experiment)
        if findings.run(experiments.features, experiment):
            if findings.run(experiments.dates, experiment) and experiment.settings.trained:
                findings.run(borrowed.check, experiment)
            findings.run(value_ranges.check, experiment)
        if has_labels and not experiment.settings.trained:
            findings.run(training.check, experiment)
    if not findings.problems:
        findings.run(_work_left, study)
    study.inputs.save()
    return findings


def _work_left(findings: Findings, study: Study) -> None:
    workflow = Workflow(study)
    findings.say(f"Steps to run: {len(workflow.stale())} of {len(workflow.steps)}")
