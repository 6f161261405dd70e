"""Column names, matched whatever their case, spacing and punctuation."""

import re
import unicodedata
from collections.abc import Iterable

from releve.warehouse.errors import StudyError, did_you_mean, listing


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def match_column(columns: Iterable[str], *names: str) -> str | None:
    """The column for the first of `names` that has one. "Plot ID" matches plot_id, and "Lat (°N)" lat."""
    columns = list(columns)
    for name in names:
        matches = (
            [column for column in columns if column == name]
            or [column for column in columns if _plain(column) == _plain(name)]
            or [column for column in columns if _plain(re.sub(r"[(\[].*", "", column)) == _plain(name)]
        )
        if len(matches) > 1:
            raise StudyError(f'The columns {listing(matches)} could each be "{name}". Rename all but one.')
        if matches:
            return matches[0]
    return None


def find_column(columns: Iterable[str], name: str, where: str) -> str:
    """As `match_column`, but a missing column is an error that lists those of the file `where`."""
    columns = list(columns)
    found = match_column(columns, name)
    if found is None:
        known = f"Its columns are {listing(columns, 40)}." if columns else "It has no columns."
        raise StudyError(f'{where} has no column "{name}".{did_you_mean(name, columns)} {known}')
    return found
