"""Finding the partitions whose imagery cannot be used, so that the others can go on."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from releve.warehouse.errors import StudyError
from releve.warehouse.imagery import dates
from releve.warehouse.imagery.errors import UnusableImageryError
from releve.warehouse.imagery.files import find_rasters
from releve.warehouse.sensor import Partition
from releve.warehouse.storage.view_parts import text_list
from releve.warehouse.study import Study
from releve.warehouse.tables.inputs import SCENE_BANDS

Damage = dict[Partition, str]
"""The reason for each partition."""


def damaged_at_discovery(study: Study) -> Damage:
    """Finds the scenes of every sensor, less the files that cannot be opened."""
    damage: Damage = {}
    # A simulated sensor has no files, and is made from one that has.
    for name in [name for name, settings in study.settings.sensors.items() if settings.files]:
        years = _damaged_years(study, name)
        damage |= {Partition(name, year): reason for year, reason in years.items()}
    for name, sensor in study.sensors.items():
        damage |= {Partition(name, year): why for (own, year), why in damage.items() if own == sensor.original.name}
    _stand_in(study, damage)
    return damage


def damaged_at_check(study: Study, open_again: Callable[[], Study]) -> tuple[Damage, list[str]]:
    """With the check's notes. Raises the problems that are not those of single partitions."""
    from releve.warehouse.check import check_study

    damage: Damage = {}
    while (findings := check_study(study)).problems:
        found = {own: str(error) for error in findings.errors for own in _partitions_behind(study, error)}
        sound = set(study.partitions) - damage.keys() - found.keys()
        if found.keys() <= damage.keys() or {own.sensor for own in found} - {own.sensor for own in sound}:
            raise StudyError("\n\n".join(dict.fromkeys([*damage.values(), *findings.problems])))
        # A check stops at its first problem, so the rest of it is made on a copy without these partitions.
        damage, study = found | damage, open_again()
        _stand_in(study, damage)
    return damage, findings.notes


def _damaged_years(study: Study, name: str) -> dict[int, str]:
    """Excludes bad files from the sensor's settings until it opens. Raises where that would not help."""
    given, reasons = study.settings.sensors[name], dict[int, str]()
    left_out: list[str] = []
    first_error = None
    while True:
        try:
            study.sensor(name)
            return reasons
        except StudyError as error:
            first_error = first_error or error
            path = _file_behind(study, error)
            paths = [own for own in find_rasters(given.files, study.inputs, given.exclude) if own not in left_out]
            if path in paths:
                years = [year for year in (_year_in_name(study, name, path), *_years_loaded(study, name, path)) if year]
                reasons = dict.fromkeys(years, str(error)) | reasons
                more = [path] if years else []
            else:
                # What is left of a scene that has lost a file may be no scene.
                more = [own for own in paths if reasons and _year_in_name(study, name, own) in reasons]
            if len(more) in (0, len(paths)):
                raise first_error from None
        left_out += more
        study.settings.sensors[name] = given.model_copy(update={"exclude": [*given.exclude, *left_out]})


def _file_behind(study: Study, error: StudyError) -> str | None:
    return study.inputs.text(error.path) if isinstance(error, UnusableImageryError) and error.path else None


def _year_in_name(study: Study, sensor: str, path: str) -> int | None:
    settings = study.settings.sensors[sensor]
    parts = path.split("/")[::-1]
    days = (dates.find_days([part], settings.date_format)[0] for part in parts)
    years = (dates.find_date(part, dates.BARE_YEAR) for part in parts[:3])
    dated = next(filter(None, days), None) or next(filter(None, years), None)
    return dated.when.year(settings.year_starts) if dated else settings.year


def _years_loaded(study: Study, sensor: str, path: str) -> list[int]:
    """Of the scenes that the file held while it was whole. A stack's name says nothing of its years."""
    files = [own for entry in study.manifest.shown().values() for own in entry.files.get(SCENE_BANDS.name, ())]
    if not files:
        return []
    with study.cursor() as db:
        bands = f"read_parquet({text_list(files)}, hive_partitioning = false, union_by_name = true)"
        rows = db.execute(f"select distinct year from {bands} where sensor = ? and path = ?", [sensor, path])
        return [year for (year,) in rows.fetchall()]


def _partitions_behind(study: Study, error: StudyError) -> list[Partition]:
    if isinstance(error, UnusableImageryError) and error.partition:
        return [Partition(*error.partition)]
    path = _file_behind(study, error)
    return [
        Partition(name, scene.year)
        for name, sensor in study.sensors.items()
        for scene in sensor.original.scenes
        if any(band.path == path for band in scene.bands)
    ]


def _stand_in(study: Study, damage: Mapping[Partition, str]) -> None:
    """Gives each damaged year the scenes of the nearest sound one. None of its steps runs, so they are never loaded.

    The study thus keeps its years, and neither forgets the damaged one's results nor trains as if it did not exist.
    """
    from dateutil.relativedelta import relativedelta

    for name, year in damage:
        for stage in study.sensors[name].lineage:
            sound = [own for own in stage.years if Partition(name, own) not in damage]
            if nearest := min(sound, key=lambda own: abs(own - year), default=None):
                later = relativedelta(years=year - nearest)
                stage.scenes_by_year[year] = {
                    key: replace(scene, year=year, time=scene.time and scene.time + later)
                    for key, scene in stage.scenes_by_year[nearest].items()
                }
            elif year not in stage.years:
                raise StudyError(damage[Partition(name, year)])
