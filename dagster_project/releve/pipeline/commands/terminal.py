"""What all commands share: the study argument, the formats of output, and printing."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rich.console import Console

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Without markup or emoji, a class named [red] or :tree: stays as it is.
    width = None if sys.stdout.isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True, width=width)


def print_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        console(stderr=True).print(f"Note: {note}", style="yellow")
