"""Commands that look after a study."""

from typing import Annotated

import typer

from releve.pipeline.commands.terminal import Folder, Format, console, print_notes
from releve.warehouse.errors import counted

app = typer.Typer()


@app.command()
def status(
    folder: Folder,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.table,
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 unless everything is current.")] = False,
) -> None:
    """Show each year and sensor as current, stale, failed or missing, and why."""
    from releve.pipeline.status import print_grid, print_rows
    from releve.warehouse.running.freshness import partition_states
    from releve.warehouse.running.opening import open_workflow
    from releve.warehouse.storage.locks import UPDATING, is_held

    workflow = open_workflow(folder)
    states = partition_states(workflow)
    workflow.study.inputs.save()
    if output_format == Format.table:
        print_grid(states, console())
    else:
        print_rows(states, output_format)
    if (lock := workflow.study.root / UPDATING).exists() and is_held(lock):
        print_notes(["A run is updating the study now."])
    if check and any(state.name not in ("current", "empty") for state in states.values()):
        raise typer.Exit(1)


@app.command()
def clean(
    folder: Folder,
    grace_hours: Annotated[
        float | None, typer.Option(min=0, help="Keep what was superseded less long ago. By default as in study.toml.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and remove none.")] = False,
) -> None:
    """Remove superseded files from the warehouse, and what killed runs left."""
    from rich.filesize import decimal

    from releve.warehouse.storage.cleanup import clean_up
    from releve.warehouse.study import Study

    def amount(sizes: dict[str, int]) -> str:
        return f"{counted(len(sizes), 'file')} ({decimal(sum(sizes.values()))})"

    study, out = Study(folder), console()
    hours = study.settings.compute.grace_hours if grace_hours is None else grace_hours
    done = clean_up(study.manifest, hours, dry_run)
    for path in done.removed if dry_run else ():
        out.print(str(folder / path))
    out.print(f"{'Would remove' if dry_run else 'Removed'} {amount(done.removed)}.")
    if done.in_grace:
        out.print(f"Kept {amount(done.in_grace)} superseded less than {hours:g} hours ago.")
    if done.being_read:
        out.print(f"Kept {amount(done.being_read)} for a reader that still has an older catalog open.")
    if done.is_put_off:
        out.print("A run is computing, so nothing is removed now. It cleans up when it ends.")
