"""Numbers and dates from text. A value that can be read in two ways is settled by its column, or refused."""

import re
from datetime import datetime

import numpy as np
import pandas as pd
from dateutil import parser

from releve.warehouse.errors import StudyError

MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "–", "—", "?"]
GROUPED_BY_COMMA = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+"
GROUPED_BY_POINT = r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+"
YEAR_LAST = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
DATE_REMEDY = "Write dates as year-month-day, such as 2021-06-30."


def is_missing(texts: pd.Series) -> pd.Series:
    """Where a cell meant for a number or date is empty, or says so: NA, null, a dash."""
    return texts.isna() | texts.str.lower().isin(MISSING)


def refuse_first(texts: pd.Series, is_wrong: pd.Series, where: str, problem: str) -> None:
    """Raise for the first wrong value, if any, naming its line by the index of `texts`."""
    if is_wrong.any():
        position = int(np.argmax(is_wrong.to_numpy()))
        place = f"{where}, {texts.index.name or 'line'} {texts.index[position]}"
        column = f' in column "{texts.name}"' if texts.name else ""
        raise StudyError(f'{place}: "{str(texts.iloc[position])[:60]}"{column} {problem}')


def parse_numbers(series: pd.Series, where: str, may_be_thousands: bool = True) -> pd.Series:
    """Floats, NaN where missing, from text with decimal points or commas and any grouping of thousands.

    `where` names the file in messages. 46,123 is refused unless other values show what the comma means,
    or `may_be_thousands` is false, as for degrees.
    """
    given = series.astype("str").str.strip()
    missing = is_missing(given)
    texts = given.mask(missing, "nan").str.replace("−", "-").str.rstrip("%° \u00a0")
    is_spaced = texts.str.fullmatch("[-+]?\\d{1,3}(?:[ '’\u00a0\u202f\u2009]\\d{3})+(?:[.,]\\d+)?")
    texts = texts.mask(is_spaced, texts[is_spaced].str.replace(r"[^-\d.,]", "", regex=True))
    if may_be_thousands:
        texts = _without_thousands(texts, given, where)
    texts = texts.str.replace(",", ".")
    is_number = texts.str.fullmatch(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
    problem = "is not a number. Write it with digits alone, such as 46.125, or leave the cell empty."
    refuse_first(given, ~is_number & ~missing, where, problem)
    return texts.astype("float64")


def _without_thousands(texts: pd.Series, given: pd.Series, where: str) -> pd.Series:
    either_comma = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}")
    either_point = texts.str.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}")
    commas_group = texts.str.fullmatch(GROUPED_BY_COMMA + r"(?:\.\d*)?") & ~either_comma
    points_group = texts.str.fullmatch(GROUPED_BY_POINT + r"(?:,\d*)?") & ~either_point
    has_comma, has_point = texts.str.contains(",", regex=False), texts.str.contains(".", regex=False)
    shows_decimal_comma = (points_group | (has_comma & ~commas_group & ~either_comma)).any()
    shows_decimal_point = (commas_group | (has_point & ~points_group & ~either_point)).any()
    if shows_decimal_comma == shows_decimal_point:
        problem = (
            "could hold a decimal mark or a thousands separator. "
            "Save the numbers with a decimal point and without thousands separators."
        )
        refuse_first(given, either_comma | (either_point & shows_decimal_comma), where, problem)
    elif shows_decimal_comma:
        points_group |= either_point
    else:
        commas_group |= either_comma
    texts = texts.mask(commas_group, texts.str.replace(",", ""))
    return texts.mask(points_group, texts.str.replace(".", ""))


def parse_dates(series: pd.Series, where: str, day_first: bool | None = None) -> pd.Series:
    """Timestamps by the clock as written, NaT where missing. `where` names the file in messages.

    01/02/2024 is refused unless `day_first` or another date in the column shows the order.
    """
    texts = series.astype("str").str.strip()
    distinct = texts[~is_missing(texts)].drop_duplicates()
    if day_first is None:
        day_first = _day_comes_first(distinct, where)
    dates = {}
    for text in distinct:
        try:
            dates[text] = _date(text, day_first)
        except (ValueError, OverflowError):
            refuse_first(texts, texts == text, where, f"{_why_not_a_date(text)} {DATE_REMEDY}")
    return pd.to_datetime(texts.map(dates).astype(object)).astype("datetime64[us]")


def _day_comes_first(texts: pd.Series, where: str) -> bool:
    parts = texts.astype(object).str.extract(f"^{YEAR_LAST.pattern}")
    first, second = parts[0].astype(float), parts[2].astype(float)
    remedy = f"{DATE_REMEDY} For labels you can instead set day_first = true or false."
    refuse_first(texts, parts[3].str.len() == 2, where, f"does not show which number is the year. {remedy}")
    # Where dates are written with points, the day comes first.
    shows_day_first = (first > 12).any() or ((parts[1] == ".").any() and not (second > 12).any())
    if not shows_day_first and not (second > 12).any():
        refuse_first(texts, first.notna() & (first != second), where, f"could be day or month first. {remedy}")
    return bool(shows_day_first)


def _date(text: str, day_first: bool) -> datetime:
    if match := YEAR_LAST.fullmatch(text):
        first, _, second, year, time = match.groups()
        day, month = (first, second) if day_first else (second, first)
        # The parser would swap an impossible month with the day, without a word.
        date = datetime.strptime(f"{day} {month} {year}", "%d %m %Y" if len(year) == 4 else "%d %m %y")
        text = f"{date:%Y-%m-%d}{time}"
    elif match := re.fullmatch(r"(\d{4})[./:-] ?(\d{1,2})[./:-] ?(\d{1,2})\.?(\D.*|)", text):
        text = f"{datetime(*map(int, match.groups()[:3])):%Y-%m-%d}{match[4]}"  # type: ignore[arg-type]
    elif re.fullmatch(r"\d{8}(\.0)?", text):
        text = f"{datetime.strptime(text[:8], '%Y%m%d'):%Y-%m-%d}"
    elif not re.search(r"[A-Za-z]{3}|^\d{8}T?\d{4}", text):
        raise ValueError(text)
    # What the text leaves out comes from the default, so two defaults expose an incomplete date.
    date, other = (
        parser.parse(text, default=default, ignoretz=True) for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if date != other or not 1800 <= date.year <= 2200:
        raise ValueError(text)
    return date


def _why_not_a_date(text: str) -> str:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return "looks like a spreadsheet's day number. Format the column as dates."
    if YEAR_LAST.fullmatch(text):
        return "is not a date with day and month in the same order as the others."
    return "is not a whole date."
