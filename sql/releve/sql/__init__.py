"""Every relational step: `.sql` files where the columns are fixed, Ibis where they depend on the study."""

from functools import cache
from importlib.resources import files


@cache
def query(name: str) -> str:
    """The text of `queries/<name>.sql`. Values reach it as $parameters, and tables by their names."""
    return (files(__name__) / "queries" / f"{name}.sql").read_text(encoding="utf-8")


def macros() -> list[str]:
    """The statements that create the catalog's macros, in an order in which they can run."""
    scripts = sorted((files(__name__) / "macros").iterdir(), key=lambda script: script.name)
    return [script.read_text(encoding="utf-8") for script in scripts]


def identifier(name: str) -> str:
    """Any text as the name of a table or column."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str | None) -> str:
    """Any text as a string constant, for statements such as views that take no parameters."""
    return "null::varchar" if text is None else "'" + text.replace("'", "''") + "'"
