"""The one exception for a user's mistake, and the wording that such messages share."""

import difflib
from collections.abc import Iterable


class StudyError(Exception):
    """A problem with a study or its files. The message names the file, the value and the remedy."""


def listing(values: Iterable[object], limit: int = 20) -> str:
    """Values for a message, cut short when there are many."""
    texts = [str(value) for value in values]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """' Did you mean "x"?' when a known name is close, else nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""


def counted(n: float, noun: str) -> str:
    return f"{n:,.0f} {noun}" + ("" if n == 1 else "es" if noun.endswith(("s", "ch")) else "s")
