"""When each layer of each file was taken."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.imagery import dates
from releve.warehouse.imagery.dates import Dated, When, find_date, find_days, parse_time
from releve.warehouse.imagery.headers import Raster
from releve.warehouse.imagery.products import Product, acquisition_of
from releve.warehouse.imagery.side_tables import read_dates
from releve.warehouse.inputs import InputFiles
from releve.warehouse.settings.sensor import SensorSettings

DATE_SOURCES = ("auto", "names", "descriptions", "tags", "none")
# TIFFTAG_DATETIME is when a file was saved, so it counts only where tags are asked for.
_ACQUISITION_TAG = re.compile("acqui|sensing|capture|flight|product_start|rangebeginningdate|^date(_?time)?$")
_FOLDERS_WITH_DAYS, _FOLDERS_WITH_YEARS = 4, 2


class UndatedError(StudyError):
    """Nothing says when these files were taken."""

    def __init__(self, paths: Sequence[str], source: str) -> None:
        looked = "names, band descriptions or tags" if source == "auto" else source
        super().__init__(
            f"{listing(paths, 3)}: no date{'' if source == 'none' else f' was found in {looked}'}. Set year for this "
            "sensor in study.toml, such as year = 2020, or say where the dates are with dates or date_format."
        )


@dataclass(frozen=True)
class Timing:
    """The times of a file's layers, and its texts with the dates taken out."""

    whens: list[When]
    stem: str
    labels: list[str]


def time_rasters(
    products: Mapping[Raster, Product | None],
    grounds: Mapping[Raster, int],
    settings: SensorSettings,
    inputs: InputFiles,
    notes: list[str],
) -> dict[Raster, Timing]:
    rasters, source = list(products), settings.dates
    if isinstance(source, list) or source not in DATE_SOURCES:
        return _as_stated(rasters, settings, inputs)
    found: dict[Raster, Timing] = {}

    def left() -> list[Raster]:
        return [raster for raster in rasters if raster not in found]

    if source == "auto":
        found |= {one: _timing(one, [when]) for one in rasters if (when := parse_time(one.tags.get("stac_time", "")))}
    if source in ("auto", "descriptions"):
        found |= _from_descriptions(left(), settings.date_format)
    if source in ("auto", "names"):
        found |= _from_names(left(), products, settings.date_format, notes)
    if source in ("auto", "tags"):
        found |= _from_tags(left(), is_asked=source == "tags")
    if source in ("auto", "names") and not settings.date_format:
        found |= _from_periods(left(), grounds, settings.year, notes)
    if undated := left():
        if settings.year is None:
            raise UndatedError([raster.path for raster in undated], source)
        if found:
            notes.append(f"{listing((raster.name for raster in undated), 3)}: no date, so taken as of {settings.year}.")
        found |= {raster: _timing(raster, [When(settings.year)]) for raster in undated}
    return found


def _timing(raster: Raster, whens: Sequence[When], stem: str | None = None, order: str = "by_date") -> Timing:
    count = len(raster.layers)
    if count % len(whens):
        raise StudyError(
            f"{raster.path} has {count} bands, which do not divide among the {len(whens)} dates given. List exactly "
            "the dates in the file, or leave the file out."
        )
    each = count // len(whens)
    spread = [when for when in whens for _ in range(each)] if order == "by_date" else list(whens) * each
    # In a stack, descriptions such as layer.17 count layers and name no band.
    labels = [layer.label for layer in raster.layers]
    return Timing(spread, raster.stem if stem is None else stem, labels if len(set(labels)) == each else [""] * count)


def _as_stated(rasters: Sequence[Raster], settings: SensorSettings, inputs: InputFiles) -> dict[Raster, Timing]:
    source = settings.dates
    rows = [("", text) for text in source] if isinstance(source, list) else [("", source)]
    if isinstance(source, str) and not parse_time(source):
        if not inputs.path(source).is_file():
            raise StudyError(f'dates = "{source}" is no date, no file, and none of {listing(DATE_SOURCES)}.')
        rows = read_dates(source, inputs)
    by_file = defaultdict(list)
    for file, text in rows:
        if not (when := parse_time(text)):
            raise StudyError(f'"{text}" in dates is no date. Write dates as 2020-06-15, or a year as 2020.')
        by_file[file.replace("\\", "/").removeprefix("./")].append(when)
    found = {}
    for raster in rasters:
        endings = ("/".join([*raster.folders[start:], raster.name]) for start in range(len(raster.folders) + 1))
        key = next((key for key in (*endings, raster.stem, "") if key in by_file), None)
        if key is None:
            raise StudyError(f"dates = {source!r} gives no date for {raster.path}. Add one, or exclude the file.")
        found[raster] = _timing(raster, by_file[key], order=settings.stack_order)
    return found


def _from_descriptions(rasters: Sequence[Raster], date_format: str | None) -> dict[Raster, Timing]:
    found = {}
    for raster in rasters:
        labels = [layer.label for layer in raster.layers]
        if not any(labels):
            continue
        days = [dated for dated in find_days(labels, date_format) if dated]
        for spellings in (dates.NAMED_MONTH, dates.PERIODS[:1]):
            days = days or [dated for label in labels if (dated := find_date(label, spellings))]
        if len(days) == len(labels):
            found[raster] = Timing([dated.when for dated in days], raster.stem, [dated.rest for dated in days])
        elif len(days) > len(labels) / 2:
            raise StudyError(
                f"Only {len(days)} of the {len(labels)} band descriptions of {raster.path} hold a date. List the "
                "dates under dates for this sensor in study.toml."
            )
    return found


def _from_names(
    rasters: Sequence[Raster], products: Mapping[Raster, Product | None], date_format: str | None, notes: list[str]
) -> dict[Raster, Timing]:
    found: dict[Raster, Timing] = {}
    for depth in range(_FOLDERS_WITH_DAYS + 1):
        texts = {
            raster: raster.folders[-depth] if depth else acquisition_of(raster, products[raster]) or raster.stem
            for raster in rasters
            if raster not in found and depth <= len(raster.folders)
        }
        days = dict(zip(texts, find_days(list(texts.values()), date_format), strict=True))
        for raster, dated in days.items():
            if dated:
                found[raster] = _timing(raster, [dated.when], dated.rest if texts[raster] == raster.stem else None)
        if several := [texts[one] for one, dated in days.items() if dated and dated.has_others and not products[one]]:
            notes.append(
                f"Names such as {several[0]} hold several dates. The earliest is used; date_format picks another."
            )
    return found


def _from_tags(rasters: Sequence[Raster], is_asked: bool) -> dict[Raster, Timing]:
    found = {}
    for raster in rasters:
        texts = [text for key, text in raster.tags.items() if _ACQUISITION_TAG.search(key)]
        if is_asked and not texts:
            texts = [raster.tags.get("tifftag_datetime", "")]
        whens = [when for text in texts if (when := parse_time(text)) and when.time]
        if len({when.time.date() for when in whens if when.time}) > 1:
            raise StudyError(
                f"The tags of {raster.path} give several dates ({listing(texts)}). Set dates in study.toml."
            )
        if whens:
            found[raster] = _timing(raster, [max(whens)])
    return found


def _from_periods(
    rasters: Sequence[Raster], grounds: Mapping[Raster, int], year: int | None, notes: list[str]
) -> dict[Raster, Timing]:
    """Months, days of the year and years. Such numbers are surely times where they differ on the same ground."""

    def in_names(spellings: Sequence[str], depth: int = 0) -> dict[Raster, Dated]:
        texts = {one: [*one.folders, one.stem][-1 - depth] for one in rasters if depth <= len(one.folders)}
        found = {raster: dated for raster, text in texts.items() if (dated := find_date(text, spellings))}
        return {raster: dated._replace(rest=raster.stem) if depth else dated for raster, dated in found.items()}

    def is_series(found: dict[Raster, Dated]) -> bool:
        places = {raster: (grounds[raster], dated.when.calendar_year) for raster, dated in found.items()}
        return len({(places[raster], dated.when) for raster, dated in found.items()}) > len(set(places.values()))

    def timings(found: dict[Raster, Dated]) -> dict[Raster, Timing]:
        return {raster: _timing(raster, [dated.when], dated.rest) for raster, dated in found.items()}

    if len(found := in_names(dates.NAMED_MONTH)) == len(rasters):
        return timings(found)
    for spelling in dates.PERIODS:
        if len(found := in_names([spelling])) == len(rasters) and is_series(found):
            return timings(found)
    for depth in range(_FOLDERS_WITH_YEARS + 1):
        found = in_names(dates.BARE_YEAR, depth)
        # Years that never share ground, one to a file, may as well be plot numbers.
        is_numbering = len({dated.when for dated in found.values()}) == len(found) > 2
        if found and (_is_revisited(found) or (year is None and len(found) == len(rasters) and not is_numbering)):
            if torn := [raster.path for raster, dated in found.items() if dated.has_others]:
                raise StudyError(
                    f'{torn[0]} has several years in its name. Set dates = "none" and year, or date_format.'
                )
            if depth:
                notes.append(f"The year is taken from the name of the folder {next(iter(found)).folders[-depth]}.")
            return timings(found)
        others = ([*one.folders, one.name][-1 - depth] for one in found if found[one].when.calendar_year != year)
        if year and (names := listing(dict.fromkeys(others), 3)):
            notes.append(f"The numbers in {names} are not taken as years, since year is {year}.")
    return {}


def _is_revisited(found: Mapping[Raster, Dated]) -> bool:
    """Whether files of different times show much the same ground, though their edges may differ."""
    crs, whens = next(iter(found)).frame.crs, [dated.when for dated in found.values()]
    outlines = [raster.frame.outline(crs) for raster in found]
    pairs = shapely.STRtree(outlines).query(shapely.centroid(outlines), predicate="within")
    return any(whens[one] != whens[other] for one, other in pairs.T)
