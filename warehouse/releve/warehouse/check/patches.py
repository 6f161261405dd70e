"""What can be known of an experiment's patches and networks before any long work."""

from releve.udfs.learners import learner
from releve.udfs.networks import require_extra
from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import StudyError, counted, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.patches import network_errors

_MOST_ENLARGEMENT = 2


def check(findings: Findings, experiment: Experiment) -> None:
    settings = experiment.settings
    if settings.unit == "patch":
        _images(findings, experiment)
        _labels(experiment)
        _networks(findings, experiment)
    elif experiment.sees_images:
        seeing = [name for name in settings.learners if learner(name).sees_images]
        raise StudyError(
            f"{experiment.section} classifies each {settings.unit}, but {seeing[0]} looks at patches. "
            'Set unit = "patch", or choose another learner.'
        )


def _images(findings: Findings, experiment: Experiment) -> None:
    plan, resolution = experiment.patches, experiment.pixel_grid.cell_width
    black, white = plan.grey_range
    findings.say(
        f"  patches: {experiment.grid.cell_width:g} m, as {plan.side} × {plan.side} pixels of {resolution:.3g} m in "
        f"{'grey from ' * plan.is_turned_grey}{listing(plan.image)} ({black:g} to {white:g})"
    )
    sizes = {sensor.name: nominal_cell_size_m(sensor.grid) for sensor in experiment.sensors}
    finest, coarsest = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    if sizes[coarsest] > _MOST_ENLARGEMENT * max(resolution, sizes[finest]):
        findings.notes.append(
            f"In {experiment.name}, {coarsest} has pixels of {sizes[coarsest]:.3g} m, so its patches lack detail that "
            f"those of {finest} show, which can pass for change. Set resolution_m = {sizes[coarsest]:.3g} under "
            f"{plan.section}."
        )


def _labels(experiment: Experiment) -> None:
    size = experiment.settings.patches.size_m
    for source in experiment.study.settings.labels:
        if source.cover and source.cover.size_m != size:
            raise StudyError(
                f"The labels from {source.path} describe patches of {source.cover.size_m:g} m, but those of "
                f"{experiment.section} are {size:g} m. Set the same size_m under [labels.cover] and "
                f"{experiment.patches.section}."
            )


def _networks(findings: Findings, experiment: Experiment) -> None:
    settings, sources = experiment.settings, experiment.patches.networks
    has_embeddings = "embeddings" in settings.patches.features
    if experiment.sees_images or has_embeddings:
        with network_errors():
            require_extra()
    if "cnn" in settings.learners or has_embeddings:
        findings.say(f"  backbone: {settings.patches.backbone}, with {counted(sources.embedding_width(), 'output')}")
    if "alexnet" in settings.learners:
        sources.try_weights()
        findings.say(f"  alexnet starts from {settings.patches.weights or 'scratch'}")
