"""Which failed results a step can do without, so that one bad year does not hold up the models and all maps."""

from functools import lru_cache

from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.objects import Objects, objects_in_year
from releve.warehouse.study import Study
from releve.warehouse.tables.learning import FEATURES, MODELS, SAMPLES, SPLITS


def can_do_without(step: Step, need: Step) -> bool:
    """A year without labels has no samples to give, and a year that does not train has none for the models."""
    if step.is_partitioned or need.table not in (SAMPLES, FEATURES):
        return False
    if step.table in (SPLITS, MODELS) and need.partition.year not in need.experiment.train_years:
        return True
    objects = Objects(step.study)
    return objects.matches_its_inputs() and not _has_labels(step.study, need.partition, objects.entry.digest())


@lru_cache(maxsize=32)
def _has_labels(study: Study, partition: Partition, _objects_digest: str) -> bool:
    objects = Objects(study)
    with objects.database(objects.entry) as db:
        return bool(objects_in_year(db, study, partition).limit(1).fetchall())
