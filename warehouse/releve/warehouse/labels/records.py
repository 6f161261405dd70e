"""Vegetation records: one row per plot, visit and species, with names and cover codes made comparable."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path

import pandas as pd

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.labels.classes import label_keys
from releve.warehouse.labels.periods import YEAR
from releve.warehouse.labels.shapes import read_rows
from releve.warehouse.settings.labels import SurveySettings
from releve.warehouse.tabular import find_column, is_missing, match_column, parse_dates, parse_numbers, refuse_first

SECTION = "[labels.survey]"
USUAL_COLUMNS = {
    "plot": ("plot", "plot id", "plot name", "plot no", "plot number", "plot code", "quadrat", "releve", "relevé"),
    "date": ("date", "survey date", "visit date", "event date", "datum", "year"),
    "species": ("species", "species name", "taxon", "taxon name", "scientific name", "latin name"),
    "cover": ("cover", "cover pct", "cover percent", "percent cover", "cover code", "coverage", "abundance"),
}
COVER_PCT: dict[str, dict[str, float]] = {
    "braun_blanquet": {
        "r": 0.1, "+": 0.5, "1": 2.5, "2m": 4, "2a": 8.75, "2b": 18.75, "2": 15, "3": 37.5, "4": 62.5, "5": 87.5,
    },
    "domin": {"+": 0.1, "1": 1, "2": 2, "3": 3, "4": 7, "5": 18, "6": 29.5, "7": 42, "8": 63, "9": 83, "10": 95.5},
    "londo": {
        **{f"{abundance}{code}": pct for code, pct in ((1, 0.5), (2, 2), (4, 4)) for abundance in ".*rpam"},
        **{str(tenth): 10 * tenth for tenth in range(1, 10)},
        "1-": 7.5, "1+": 12.5, "5-": 47.5, "5+": 52.5, "10": 97.5,
    },
}  # fmt: skip
_ABSENT = ["0", "-", "–", "."]
_QUALIFIERS = {"sp", "spp", "spec", "species", "cf", "aff", "agg", "x"}
_RANKS = {"subsp": "subsp", "ssp": "subsp", "var": "var", "sect": "sect"}


def taxon_key(name: str) -> str:
    """The genus, the epithet and any lower rank, in lower case and without authors or qualifiers."""
    unaccented = re.sub("[\u0300-\u036f\u200b]", "", unicodedata.normalize("NFKD", name))
    genus, *words = re.sub(r"\(.*?\)|_|[^\w.-]", " ", unaccented).replace(".", ". ").split() or [""]
    words = [word for word in words if word.rstrip(".").casefold() not in _QUALIFIERS]
    plain = [word.strip(".").casefold() for word in words]
    # An abbreviation with a capital is the genus's author.
    has_epithet = bool(words) and plain[0] not in _RANKS and not re.fullmatch(r"[A-Z]\w*\.|L", words[0])
    lower = [f"{_RANKS[rank]} {word}" for rank, word in pairwise(plain) if rank in _RANKS]
    return " ".join([genus.rstrip(".").casefold(), *plain[:has_epithet], *lower])


def survey_column(table: pd.DataFrame, role: str, survey: SurveySettings, file: str) -> str:
    if named := getattr(survey, f"{role}_column"):
        return find_column(table.columns, named, file)
    if found := match_column(table.columns, *USUAL_COLUMNS[role]):
        return found
    raise StudyError(
        f"Which column of {file} holds the {role}? Set {role}_column under {SECTION} in study.toml. "
        f"Its columns are {listing(table.columns, 40)}."
    )


def read_records(survey: SurveySettings, root: Path, day_first: bool | None) -> pd.DataFrame:
    """A row without a species or a cover records a visit to a bare plot."""
    table, file = read_rows(survey.records, root), survey.records.path
    plots, dates, species, covers = (table[survey_column(table, role, survey, file)] for role in USUAL_COLUMNS)
    refuse_first(plots, plots == "", file, "is empty. Name the plot in every row.")
    refuse_first(dates, is_missing(dates), file, "is no date. Give the date of the visit in every row.")
    is_bare = is_missing(species)
    cover_pct = _cover_pct(covers.mask(covers.isin(_ABSENT) | (is_bare & is_missing(covers)), "0"), survey, file)
    refuse_first(covers, is_bare & (cover_pct > 0), file, "is the cover of no species. Name it, or remove the row.")
    first_days = dates.str[:4] + f"-{survey.year_starts:02}-01"
    days = parse_dates(dates.mask(dates.str.fullmatch(YEAR), first_days), file, day_first).dt.normalize()
    return pd.DataFrame(
        {
            "line": table.index,
            "plot": plots,
            "plot_key": label_keys(plots),
            "visit": days,
            "year": days.dt.year - (days.dt.month < survey.year_starts),
            "taxon": species.map({name: taxon_key(name) for name in species.unique()}).astype("str"),
            "cover_pct": cover_pct,
        }
    )


def _cover_pct(covers: pd.Series, survey: SurveySettings, file: str) -> pd.Series:
    refuse_first(covers, is_missing(covers), file, "is no cover. Give one, or 0 for a species that is absent.")
    remedy = f"Correct it, or change scale under {SECTION}."
    if survey.scale == "percent":
        refuse_first(covers, ~covers.str.contains(r"\d"), file, f"is not a percentage. {remedy}")
        numbers = parse_numbers(covers, file, may_be_thousands=False)
        refuse_first(covers, ~numbers.between(0, 100), file, f"is not a percentage from 0 to 100. {remedy}")
        return numbers
    scale = COVER_PCT[survey.scale]
    # A spreadsheet makes 0.1 or 0,1 of Londo's .1, and needs an apostrophe before a plus.
    codes = label_keys(covers).str.replace(r"[\s']", "", regex=True).str.replace(r"^0?[.,](\d)0*$", r".\1", regex=True)
    numbers = codes.map(scale | {"0": 0}).astype("float64")
    refuse_first(covers, numbers.isna(), file, f"is no {survey.scale} code ({listing(scale, 40)}). {remedy}")
    return numbers
