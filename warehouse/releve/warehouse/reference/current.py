"""Choosing the results that a command starts from, and requiring them to be current."""

from collections.abc import Sequence

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.sensor import Partition, first_of_year
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.corrections import CorrectionRounds
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow


def choose_experiment(study: Study, name: str | None) -> Experiment:
    """By default the only one that has maps, variants aside."""
    if name is None:
        bases = [own for own in study.experiments.values() if not own.base]
        candidates = [own for own in bases if own.mapped_partitions] or bases
        if len(candidates) > 1:
            raise StudyError(f"Choose one of {listing(own.name for own in candidates)} with --experiment.")
        return candidates[0]
    if name not in study.experiments:
        raise StudyError(
            f'The study has no experiment "{name}".{did_you_mean(name, study.experiments)} '
            f"It has {listing(study.experiments)}."
        )
    return study.experiments[name]


def map_of_year(experiment: Experiment, year: int) -> Partition:
    if partition := first_of_year(experiment.mapped_partitions, year):
        return partition
    years = listing(sorted({own.year for own in experiment.mapped_partitions})) or "none"
    raise StudyError(f"{experiment.section} has no map of {year}. Its mapped years: {years}. See map_years.")


def require_current(study: Study, steps: Sequence[Step]) -> None:
    workflow = Workflow(study)
    if behind := workflow.stale(workflow.with_all_they_need([step.key for step in steps])):
        raise StudyError(f"{listing(behind, 3)}: missing or out of date in {study.root}. Use `releve run` first.")


def keep_scores(study: Study) -> None:
    """Put the present maps' answers on record, before corrections replace those maps."""
    workflow = Workflow(study)
    for key, step in workflow.steps.items():
        if isinstance(step, CorrectionRounds) and not workflow.stale(workflow.with_all_they_need(workflow.needs[key])):
            step.run()
    workflow.publish()
