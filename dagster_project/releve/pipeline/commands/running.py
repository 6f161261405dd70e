"""Commands that keep a study current."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from releve.pipeline.commands.terminal import Folder, console, print_notes
from releve.warehouse.errors import StudyError

if TYPE_CHECKING:
    from releve.warehouse.workflow import Workflow

app = typer.Typer()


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
        print_notes(findings.notes)

        from releve.pipeline.runner import run_steps

        run_steps(workflow, stale, console(stderr=True))
    else:
        console(stderr=True).print("Everything is up to date: nothing was recomputed.")
    workflow.publish()
    files = export_files(study)
    print_notes(note for entry in study.manifest.shown().values() for note in entry.notes)
    if (year or sensor) and not any(workflow.steps[key].name == "map" for key in chosen):
        print_notes(["No experiment maps this selection. See map_years in study.toml."])
    _note_what_is_behind(workflow)
    print_summary(study, folder, files, console())


@app.command()
def ui(folder: Folder, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000) -> None:
    """Serve the Dagster UI and its daemon on this machine, until interrupted."""
    from releve.pipeline.home import serve_ui
    from releve.warehouse.study import Study
    from releve.warehouse.workflow import Workflow

    study = Workflow(Study(folder)).study
    console(stderr=True).print(f"The UI will be at http://127.0.0.1:{port} in a few seconds. Ctrl+C stops it.")
    serve_ui(study.root, port)


@app.command()
def export(folder: Folder) -> None:
    """Write the warehouse's maps and tables to DIR/out."""
    from releve.warehouse.export.folder import export as export_files
    from releve.warehouse.study import Study
    from releve.warehouse.workflow import Workflow

    study = Study(folder)
    for path in export_files(study):
        console().print(str(folder / path))
    # A warehouse can be exported without its input files, and there is then nothing to compare it with.
    with suppress(StudyError):
        _note_what_is_behind(Workflow(study))


def _note_what_is_behind(workflow: "Workflow") -> None:
    manifest = workflow.study.manifest
    if behind := [step for step in workflow.stale() if step.key in manifest.entries]:
        hidden = len(manifest.entries) - len(manifest.shown())
        left_out = f" {hidden} that came from an older model or map are left out until then." if hidden else ""
        print_notes(
            [f"{len(behind)} results, such as {behind[-1]}, are out of date until a full `releve run`.{left_out}"]
        )
