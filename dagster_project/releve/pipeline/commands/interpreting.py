"""Commands that hand places out for people to look at, and take their answers back."""

import typer

app = typer.Typer()
