"""The command line. Each command imports what it needs, so that `--help` and `sql` start at once."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from releve.warehouse.errors import StudyError

if TYPE_CHECKING:
    from rich.console import Console

    from releve.warehouse.workflow import Workflow

app = typer.Typer(
    help="Vegetation maps, held-out accuracy and area change from imagery and field labels.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Recipe = Annotated[
    str | None, typer.Option(metavar="NAME", help="A published method to start from: habitats, crowns or texture.")
]


_LABEL_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".csv", ".xlsx", ".parquet")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command()
def demo(
    folder: Folder = Path("demo"),
    recipe: Recipe = None,
    size: Annotated[int | None, typer.Option(min=1, max=40_000, help="Pixels along a side of the landscape.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another landscape.")] = 0,
) -> None:
    """Simulate a landscape with a known change, and map it."""
    from releve.warehouse.demo.study import INPUTS, write_demo

    _console(stderr=True).print(f"Simulating a landscape in {folder / INPUTS}")
    write_demo(folder, recipe, size, seed)
    run(folder)
    _console().print(f"Truth:   {folder / INPUTS / 'truth'} (all of this demo's data are simulated)")


@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    folder: Folder,
    imagery: Annotated[
        list[str], typer.Option(metavar="PATH_OR_GLOB", help="Image files or folders. May be repeated.")
    ],
    labels: Annotated[
        list[str],
        typer.Option(metavar="FILE", help="Labelled points, lines or polygons, or a class raster. May be repeated."),
    ],
    label_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column that holds the class.")] = None,
    label_table: Annotated[
        str | None, typer.Option(metavar="FILE", help="A second table with that column, joined on one that both have.")
    ] = None,
    label_crs: Annotated[
        str | None, typer.Option(metavar="CRS", help="For labels without one, such as EPSG:32633.")
    ] = None,
    year: Annotated[
        int | None, typer.Option(min=1850, max=2200, help="The year of imagery or labels without a date.")
    ] = None,
    sensor: Annotated[str | None, typer.Option(metavar="NAME", help="A name for the imagery, or its product.")] = None,
    recipe: Recipe = None,
    area: Annotated[str | None, typer.Option(metavar="FILE", help="The study boundary.")] = None,
) -> None:
    """Work out a study from its files, and write DIR/study.toml."""
    from releve.warehouse.scaffold.init import Request, init_study

    # The shell turns an unquoted pattern into several arguments.
    more_labels = [path for path in context.args if Path(path).suffix.lower() in _LABEL_SUFFIXES]
    imagery += [path for path in context.args if path not in more_labels]
    request = Request(
        imagery, [*labels, *more_labels], label_column, label_table, label_crs, year, sensor, recipe, area
    )
    _print_notes(init_study(folder, request))
    _console().print(f"Wrote {folder / 'study.toml'}\n")
    try:
        check(folder)
    except StudyError as error:
        raise StudyError(f"{error}\n\nEdit {folder / 'study.toml'}, and then run `releve check {folder}`.") from None


@app.command()
def check(folder: Folder) -> None:
    """Say what the study's files were understood to hold, and list every problem."""
    from releve.warehouse.check import check_study
    from releve.warehouse.study import Study

    findings = check_study(Study(folder))
    for line in findings.understood:
        _console().print(line)
    _print_notes(findings.notes)
    findings.raise_problems()
    _console().print(f"No problems found. Next: releve run {folder}")


@app.command()
def run(
    folder: Folder,
    year: Annotated[list[int] | None, typer.Option(help="Only this year, and what it needs. May be repeated.")] = None,
    sensor: Annotated[list[str] | None, typer.Option(help="Only this sensor, and what it needs.")] = None,
) -> None:
    """Compute whatever is missing or out of date, and export it."""
    from releve.pipeline.summary import print_summary
    from releve.warehouse.export.folder import export as export_files
    from releve.warehouse.study import Study
    from releve.warehouse.workflow import Workflow

    study = Study(folder)
    workflow = Workflow(study)
    chosen = workflow.select(year or [], sensor or [])
    stale = [step.key for step in workflow.stale(chosen)]
    if stale:
        from releve.warehouse.check import check_study

        findings = check_study(study)
        findings.raise_problems()
        _print_notes(findings.notes)

        from releve.pipeline.runner import run_steps

        run_steps(workflow, stale, _console(stderr=True))
    else:
        _console(stderr=True).print("Everything is up to date: nothing was recomputed.")
    workflow.publish()
    files = export_files(study)
    _print_notes(note for entry in study.manifest.shown().values() for note in entry.notes)
    if (year or sensor) and not any(workflow.steps[key].name == "map" for key in chosen):
        _print_notes(["No experiment maps this selection. See map_years in study.toml."])
    _note_what_is_behind(workflow)
    print_summary(study, folder, files, _console())


@app.command()
def ui(folder: Folder, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000) -> None:
    """Serve the Dagster UI and its daemon on this machine, until interrupted."""
    from releve.pipeline.home import serve_ui
    from releve.warehouse.study import Study
    from releve.warehouse.workflow import Workflow

    study = Workflow(Study(folder)).study
    _console(stderr=True).print(f"The UI will be at http://127.0.0.1:{port} in a few seconds. Ctrl+C stops it.")
    serve_ui(study.root, port)


@app.command()
def sql(
    folder: Folder,
    query: Annotated[str | None, typer.Argument(help="SQL, or - to read it from standard input.")] = None,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Query the warehouse. Without a query, list its tables."""
    from releve.pipeline.query import LIST_TABLES, print_query

    print_query(folder.resolve(), sys.stdin.read() if query == "-" else query or LIST_TABLES, output_format)


@app.command()
def export(folder: Folder) -> None:
    """Write the warehouse's maps and tables to DIR/out."""
    from releve.warehouse.export.folder import export as export_files
    from releve.warehouse.study import Study
    from releve.warehouse.workflow import Workflow

    study = Study(folder)
    for path in export_files(study):
        _console().print(str(folder / path))
    # A warehouse can be exported without its input files, and there is then nothing to compare it with.
    with suppress(StudyError):
        _note_what_is_behind(Workflow(study))


def _note_what_is_behind(workflow: "Workflow") -> None:
    manifest = workflow.study.manifest
    if behind := [step for step in workflow.stale() if step.key in manifest.entries]:
        hidden = len(manifest.entries) - len(manifest.shown())
        left_out = f" {hidden} that came from an older model or map are left out until then." if hidden else ""
        _print_notes(
            [f"{len(behind)} results, such as {behind[-1]}, are out of date until a full `releve run`.{left_out}"]
        )


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    # Without markup or emoji, a class named [red] or :tree: stays as it is.
    width = None if sys.stdout.isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True, width=width)


def _print_notes(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        _console(stderr=True).print(f"Note: {note}", style="yellow")


def main() -> None:
    try:
        app(prog_name="releve")
    except StudyError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        sys.exit(2)
