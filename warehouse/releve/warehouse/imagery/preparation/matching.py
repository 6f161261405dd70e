"""Which images a sensor's histograms are matched to."""

from typing import TYPE_CHECKING

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.sensor import Partition
from releve.warehouse.settings.preparation import MatchSettings

if TYPE_CHECKING:
    from releve.warehouse.study import Study


def reference_of(study: "Study", name: str) -> Partition:
    """A reference that is itself matched stands for its own reference, whose histogram it has."""
    chain, reference = [name], _named_by(study, name)
    while reference.sensor != chain[-1] and study.settings.sensors[reference.sensor].prepare.radiometry == "match":
        if reference.sensor in chain:
            raise StudyError(f"match_to runs in a circle: {' to '.join([*chain, reference.sensor])}. Remove one.")
        chain.append(reference.sensor)
        reference = _named_by(study, reference.sensor)
    return reference


def _named_by(study: "Study", name: str) -> Partition:
    sensors, where = study.settings.sensors, f"match_to under [sensors.{name}.prepare]"
    wanted = sensors[name].prepare.match_to or MatchSettings()
    if wanted.sensor and wanted.sensor not in sensors:
        hint = did_you_mean(wanted.sensor, sensors) or f" The sensors are {listing(sensors)}."
        raise StudyError(f'{where} names "{wanted.sensor}", which is no sensor.{hint}')
    other = study.sensor(wanted.sensor or name)
    if wanted.year and wanted.year not in other.years:
        raise StudyError(f"{where} names {wanted.year}, but {other.name} has {listing(other.years)}. Use one of those.")
    bands = study.sensor(name).bands
    if lacking := [band for band in bands if band not in other.bands]:
        raise StudyError(
            f"{where} names {other.name}, which has no {listing(lacking, 6)} but {listing(other.bands, 6)}. "
            "Give both sensors the same bands, for instance with grey = true."
        )
    if other.settings.prepare.radiometry == "none":
        if adjusted := [own.name for own in other.lineage if own.settings.prepare.radiometry != "none"]:
            raise StudyError(f"{where} names {other.name}, which is simulated from {adjusted[0]}. Name that instead.")
        if not all(other.bands[band].holds_bytes for band in bands):
            raise StudyError(
                f"{where} names {other.name}, which is not stored as bytes from 0 to 255, as matched images are. "
                f'Set radiometry = "stretch" under [sensors.{other.name}.prepare].'
            )
    return Partition(other.name, wanted.year or other.years[-1])
