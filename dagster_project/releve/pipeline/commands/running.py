"""Commands that keep a study current."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from releve.pipeline.commands.terminal import Folder, console, print_notes
from releve.pipeline.home import LOOPBACK, serve_ui, ui_address
from releve.warehouse.errors import StudyError

if TYPE_CHECKING:
    from releve.warehouse.running.update import Request
    from releve.warehouse.study import Study

app = typer.Typer()
Years = Annotated[
    list[str] | None,
    typer.Option(
        "--year", "--years", metavar="YEAR", help="Only this year or range, such as 2000-2010, and what it needs."
    ),
]
Sensors = Annotated[
    list[str] | None,
    typer.Option("--sensor", "--sensors", metavar="NAME", help="Only this sensor, and what it needs. May be repeated."),
]
Jobs = Annotated[int | None, typer.Option(min=1, max=64, help="Steps to compute at once, each in a process.")]
Wait = Annotated[bool, typer.Option("--wait", help="First wait for input files that may still be being copied.")]
_BACKFILL_JOBS = 2


@app.command()
def run(folder: Folder, year: Years = None, sensor: Sensors = None, jobs: Jobs = None, wait: Wait = False) -> None:
    """Compute whatever is missing or out of date, and export it."""
    from releve.warehouse.running.update import Request

    _update(folder, Request(year or (), sensor or (), jobs, waits_for_files=wait))


@app.command()
def backfill(folder: Folder, year: Years = None, sensor: Sensors = None, jobs: Jobs = None, wait: Wait = False) -> None:
    """As run, for many years and sensors: by default two partitions at once."""
    from releve.warehouse.running.update import Request

    _update(folder, Request(year or (), sensor or (), jobs, _BACKFILL_JOBS, wait))


@app.command()
def ui(
    folder: Folder,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[str, typer.Option(help="The address to listen on. The UI has no login.")] = LOOPBACK,
) -> None:
    """Serve the Dagster UI, with the daemon that runs backfills, the schedule and the sensor, until interrupted."""
    from releve.pipeline.history import close_killed_runs, open_history
    from releve.warehouse.running.opening import open_workflow

    study = open_workflow(folder).study
    with open_history(study.root) as instance:
        close_killed_runs(instance, by_hand=False)
    if host not in (LOOPBACK, "localhost", "::1"):
        print_notes([f"The UI has no login: whoever can reach {host} on port {port} can see results and launch runs."])
    console(stderr=True).print(f"The UI will be at {ui_address(host, port)} in a few seconds. Ctrl+C stops it.")
    serve_ui(study.root, host, port)


@app.command()
def export(
    folder: Folder,
    polygons: Annotated[
        bool,
        typer.Option("--polygons", help="Also outline the classes of maps so large or speckled that this is slow."),
    ] = False,
) -> None:
    """Write the warehouse's report, maps and tables to DIR/out."""
    from releve.warehouse.export.maps import polygon_notes
    from releve.warehouse.running.exporting import export_results
    from releve.warehouse.running.opening import open_workflow
    from releve.warehouse.study import Study

    study = Study(folder)
    # A warehouse can be exported without its input files, and there is then nothing to compare it with.
    with suppress(StudyError):
        if study.manifest.entries:
            open_workflow(folder).publish(forgets_removed=False)
    files = export_results(study, polygons)
    for path in files:
        console().print(str(folder / path))
    print_notes(polygon_notes(files))
    _note_what_is_behind(study)


def _update(folder: Path, request: "Request") -> None:
    from releve.pipeline.summary import print_summary
    from releve.warehouse.export.maps import polygon_notes
    from releve.warehouse.running.update import updating

    errors = console(stderr=True)
    with updating(folder, request, lambda note: print_notes([note])) as update:
        if update.stale:
            from releve.pipeline.runner import run_update

            run_update(update, errors)
        else:
            errors.print("Everything is up to date: nothing was recomputed.")
            update.finish()
    study = update.study
    print_notes(_notes_of_results(study))
    if (request.years or request.sensors) and not any(
        update.workflow.steps[key].name == "map" for key in update.chosen
    ):
        print_notes(["No experiment maps this selection. See map_years in study.toml."])
    _note_what_is_behind(study)
    if update.files:
        print_notes(polygon_notes(update.files))
        print_summary(study, folder, update.files, console())
    if update.failed:
        tracebacks = [outcome.traceback for outcome in update.failed if outcome.traceback]
        errors.print(f"{''.join(tracebacks[:1])}Error: {update.summary_of_failures()}")
        raise typer.Exit(1 if tracebacks else 2)


def _notes_of_results(study: "Study") -> Iterator[str]:
    """Less those of a variant that only repeat its experiment's."""
    notes = [(key.partition("/")[0], note) for key, entry in study.manifest.shown().items() for note in entry.notes]
    for name, note in notes:
        base = study.experiments[name].base if name in study.experiments else None
        if base is None or (base.name, note.replace(name, base.name)) not in notes:
            yield note


def _note_what_is_behind(study: "Study") -> None:
    manifest = study.manifest
    if behind := [key for key in manifest.behind or () if key in manifest.entries]:
        hidden = len(manifest.entries) - len(manifest.shown())
        left_out = f" {hidden} that came from an older model or map are left out until then." if hidden else ""
        print_notes(
            [
                f"{len(behind)} results, such as {behind[-1]}, are out of date until a full `releve run` succeeds."
                f"{left_out} `releve status` says why."
            ]
        )
