"""Finding dates in file names, band descriptions and tags."""

import calendar
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import NamedTuple

from releve.warehouse.errors import StudyError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = {
    "Y": r"(?P<Y>(?:19|20)\d\d)",
    "y": r"(?P<y>\d\d)",
    "m": r"(?P<m>0[1-9]|1[0-2])",
    "d": r"(?P<d>0[1-9]|[12]\d|3[01])",
    "j": r"(?P<j>[0-3]\d\d)",
    "b": r"(?P<b>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)",
    "H": r"(?P<H>[01]\d|2[0-3])",
    "M": r"(?P<M>[0-5]\d)",
    "S": r"(?P<S>[0-5]\d)",
}
_FIELDS["B"] = _FIELDS["b"]
_SHORT_DAY, _SHORT_MONTH = r"(?P<d>[0-3]?\d)", r"(?P<m>[01]?\d)"
# After an underscore only six digits are a time: four might be a plot number.
_CLOCK = r"(?:(?:T|[ _-](?=\d{6}(?!\d)|\d\d[:h]|\d\d[-.]\d\d[-.]\d\d(?!\d)))?%H[:h._-]?%M(?:[:._-]?%S)?)?"
_DAY_OF_YEAR = (r"(?<![a-z])(?:A|doy_?)%Y%j", r"%Y_?doy_?%j", r"%Y%jT%H%M%S")
_UNAMBIGUOUS = (
    rf"%Y(?P<gap>[-_./: ]?)%m(?P=gap)%d{_CLOCK}",
    rf"%Y(?P<gap>[-./]){_SHORT_MONTH}(?P=gap){_SHORT_DAY}",
    rf"%Y[-_. ]?%b[-_. ]?{_SHORT_DAY}",
    rf"{_SHORT_DAY}(?P<gap>[-_. ]?)%b(?P=gap)%Y",
    rf"(?<![a-z])%b[-_. ]?{_SHORT_DAY},?[-_. ]%Y",
)
_DAY_FIRST = (r"%d(?P<gap>_?)%m(?P=gap)%Y", rf"{_SHORT_DAY}(?P<gap>[-./]){_SHORT_MONTH}(?P=gap)%Y")
_MONTH_FIRST = (r"%m(?P<gap>_?)%d(?P=gap)%Y", rf"{_SHORT_MONTH}(?P<gap>[-./]){_SHORT_DAY}(?P=gap)%Y")
_NOT_ACQUISITION = re.compile(
    r"(?<![a-z])(proc|processed|created|exported|export|saved|modified|downloaded|version|rev|"
    r"plot|tile|id|nr|no|img|dji|dsc|frame|epsg)[-_. ]?$",
    re.IGNORECASE,
)

# These also fit a year followed by a plot number, so they need the support of the files' footprints.
PERIODS = (r"%Y[-_.]?%m", r"%Y[-_.]?%j")
NAMED_MONTH = (r"(?<![a-z])%b[-_. ]?%Y", r"%Y[-_. ]?%b(?![a-z])")
BARE_YEAR = (r"(?<!\d[.x])%Y(?![.x]\d|\s?(?:nm|m|px)(?![a-z]))",)


class When(NamedTuple):
    """The time of an image, as far as it is known."""

    calendar_year: int
    time: datetime | None = None

    def year(self, first_month: int) -> int:
        return self.calendar_year - (self.time is not None and self.time.month < first_month)


class Dated(NamedTuple):
    """A text with its date taken out."""

    when: When
    rest: str
    has_others: bool = False
    """The text also holds a later date."""


def parse_time(text: str) -> When | None:
    """A text that is a date or a year and nothing else. Times with a zone become UTC."""
    text = text.strip().strip("\"'")
    if re.fullmatch(r"\d{4}", text):
        return When(int(text))
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        found = find_date(text, _DAY_OF_YEAR + _UNAMBIGUOUS)
        return found.when if found and not re.search(r"\w", found.rest) else None
    time = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    return When(time.year, time.replace(microsecond=0))


def find_days(texts: Sequence[str], date_format: str | None = None) -> list[Dated | None]:
    """The full date in each text. Texts that put the year last must all agree on the order of day and month."""
    if date_format:
        return [find_date(text, (_from_format(date_format),), is_stated=True) for text in texts]
    found = [find_date(text, _DAY_OF_YEAR) or find_date(text, _UNAMBIGUOUS) for text in texts]
    left = [text for text, dated in zip(texts, found, strict=True) if dated is None]
    day_first, month_first = ([find_date(text, order) for text in left] for order in (_DAY_FIRST, _MONTH_FIRST))
    readable = [bool(one or other) for one, other in zip(day_first, month_first, strict=True)]
    complete = [order for order in (day_first, month_first) if list(map(bool, order)) == readable]
    if not complete or complete[0] != complete[-1]:
        text = next(text for text, one, other in zip(left, day_first, month_first, strict=True) if one != other)
        raise StudyError(
            f'The date in "{text}" could have the day or the month first. Set date_format for this sensor in '
            'study.toml, such as date_format = "%d-%m-%Y", or put the year first in the names.'
        )
    rest = iter(complete[0])
    return [dated or next(rest) for dated in found]


def find_date(text: str, spellings: Sequence[str], is_stated: bool = False) -> Dated | None:
    """The earliest date in a text: processing, and the end of a period, come after acquisition."""
    found = list(_dates_in(text, spellings, is_stated))
    if not found:
        return None
    rest = text
    for _, spelled in found:
        rest = rest.replace(spelled, " ")
    days = {when.time.date() if when.time else when.calendar_year for when, _ in found}
    return Dated(min(when for when, _ in found), rest, has_others=len(days) > 1)


def _dates_in(text: str, spellings: Sequence[str], is_stated: bool) -> Iterator[tuple[When, str]]:
    for spelling in spellings:
        matches = [
            (when, match[0])
            for match in _compiled(spelling).finditer(text)
            if (is_stated or not _NOT_ACQUISITION.search(text, 0, match.start())) and (when := _when(match.groupdict()))
        ]
        if matches:
            yield from matches
            return


def _from_format(date_format: str) -> str:
    fields = re.findall("%(.?)", date_format)
    if not set(fields) <= set(_FIELDS) or not {"Y", "y"} & set(fields) or len(set(fields)) < len(fields):
        raise StudyError(
            f'date_format = "{date_format}" cannot be used. It needs a year (%Y or %y), and may hold each of '
            "%m, %b, %d, %j, %H, %M and %S once."
        )
    return re.escape(date_format)


@cache
def _compiled(spelling: str) -> re.Pattern[str]:
    pattern = re.sub("%(.)", lambda field: _FIELDS[field[1]], spelling)
    return re.compile(rf"(?!(?<=\d)\d){pattern}(?!(?<=\d)\d)", re.IGNORECASE)


def _when(fields: dict[str, str | None]) -> When | None:
    number = {key: int(text) for key, text in fields.items() if text and text.isdigit()}
    this_year = date.today().year
    year = number.get("Y") or this_year - (this_year - number["y"]) % 100
    month = MONTHS.index(name[:3].lower()) + 1 if (name := fields.get("b")) else number.get("m")
    if year > this_year + 1 or not 1 <= number.get("j", 1) <= 365 + calendar.isleap(year):
        return None
    if month is None and "j" not in number:
        return When(year)
    try:
        time = datetime(year, 1 if month is None else month, number.get("d", 1))
    except ValueError:
        return None
    clock = timedelta(hours=number.get("H", 0), minutes=number.get("M", 0), seconds=number.get("S", 0))
    return When(year, time + timedelta(days=number.get("j", 1) - 1) + clock)
