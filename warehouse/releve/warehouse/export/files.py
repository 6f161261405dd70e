"""One file of `out/`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

VERSION = 3
"""Raised when the same results come to give other files."""


class File(NamedTuple):
    path: Path
    """Relative to the study folder."""
    content: object
    """All that decides what it holds."""
    write: Callable[[Path], object]
    is_wanted: bool = True
    """If not, it is never written, but stays for as long as it is current."""
