"""Commands that hand places out for people to look at, and take their answers back."""

from typing import Annotated

import typer

from releve.pipeline.commands.terminal import Folder, console

app = typer.Typer()
ExperimentName = Annotated[str | None, typer.Option(help="The experiment, where the study has several.")]


@app.command()
def sample(
    folder: Folder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Names its folder under reference/samples.")],
    year: Annotated[int, typer.Option(help="The year of the map.")],
    to_year: Annotated[int | None, typer.Option(help="A later year, for a sample of change.")] = None,
    experiment: ExperimentName = None,
    precision: Annotated[
        float | None, typer.Option(help="Half the 95% interval wanted for shares of the area, such as 0.03.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="Or the number of cells to draw.")] = None,
    grid: Annotated[int | None, typer.Option(help="Or a systematic grid: every Nth row and column.")] = None,
    min_per_stratum: Annotated[int, typer.Option(help="Cells that even a rare stratum gets.")] = 30,
) -> None:
    """Draw cells to interpret, for areas with confidence intervals or for agreement."""
    from releve.warehouse.reference.drawing import draw_sample
    from releve.warehouse.study import Study

    drawn = draw_sample(
        Study(folder), name, year, to_year=to_year, experiment=experiment,
        precision=precision, size=size, grid=grid, min_per_stratum=min_per_stratum,
    )  # fmt: skip
    say = console().print
    say(f"Drew {len(drawn.ids):,} cells into {folder / drawn.geopackage}")
    for own in drawn.strata:
        say(f"{own['n_drawn']:>8,} of {own['stratum']} ({own['area_m2'] / 1e4:,.2f} ha)")
    say(
        f"Fill in {' and '.join(drawn.columns.values())} in the order of the ids, without looking at the map. "
        f"Save it there, or beside it as CSV or Excel. `releve run` then gives "
        f"{'area_estimates and accuracy_estimates' if drawn.strata else 'agreement'}."
    )


@app.command()
def review(
    folder: Folder,
    experiment: ExperimentName = None,
    year: Annotated[int | None, typer.Option(help="Only places of this year.")] = None,
    count: Annotated[int, typer.Option(help="How many places.")] = 50,
) -> None:
    """Write the next round of suspect labels and uncertain places to correct."""
    from releve.warehouse.reference.contact_sheet import CONTACT_SHEET
    from releve.warehouse.reference.reviewing import write_round
    from releve.warehouse.study import Study

    written = write_round(Study(folder), experiment=experiment, year=year, count=count)
    say = console().print
    short = ", which is all that the queue has left" * (len(written.ids) < count)
    say(f"Round {written.number} has {len(written.ids):,} places{short}.")
    say(f"  Look at {folder / written.folder / CONTACT_SHEET}")
    say(f"  Fill in the column class of {folder / written.geopackage}, or save it beside that as CSV or Excel.")
    say("`releve run` then trains on your answers, and correction_rounds shows what they did.")
