"""Which failed results a step can do without, so that one bad year does not hold up the models and all maps."""

from functools import lru_cache

from releve.sql import query
from releve.warehouse.sensor import Partition
from releve.warehouse.steps.base import Step
from releve.warehouse.steps.ground_truth import Objects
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
    (sensor, year), objects = partition, Objects(study)
    period = {"year": year, "first_day": study.sensors[sensor].first_day(year)}
    with objects.database(objects.entry) as db:
        return bool(db.sql(query("objects_in_year"), params=period).limit(1).fetchall())
