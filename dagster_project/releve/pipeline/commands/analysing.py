"""Commands that query a warehouse."""

import sys
from typing import Annotated

import typer

from releve.pipeline.commands.terminal import Folder, Format

app = typer.Typer()


@app.command()
def sql(
    folder: Folder,
    query: Annotated[str | None, typer.Argument(help="SQL, or - to read it from standard input.")] = None,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Query the warehouse. Without a query, open a prompt, or outside a terminal list the tables."""
    if query is None and sys.stdin.isatty() and sys.stdout.isatty():
        from releve.pipeline.prompt import Prompt

        Prompt(folder.resolve(), output_format).run()
    else:
        from releve.pipeline.query import LIST_TABLES, print_query

        print_query(folder.resolve(), sys.stdin.read() if query == "-" else query or LIST_TABLES, output_format)
