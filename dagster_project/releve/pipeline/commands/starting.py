"""Commands that set a study up."""

from pathlib import Path
from typing import Annotated

import typer

from releve.pipeline.commands.running import run
from releve.pipeline.commands.terminal import Folder, console, print_notes
from releve.warehouse.errors import StudyError

app = typer.Typer()
Imagery = Annotated[list[str], typer.Option(metavar="PATH_OR_GLOB", help="Image files or folders. May be repeated.")]
Year = Annotated[int | None, typer.Option(min=1850, max=2200, help="The year of imagery or labels without a date.")]
SensorName = Annotated[str | None, typer.Option(metavar="NAME", help="A name for the imagery, or its product.")]
Area = Annotated[str | None, typer.Option(metavar="FILE", help="The study boundary.")]
Recipe = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="A published method to start from: habitats, crowns, texture, spectral or treeline."
    ),
]


_LABEL_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".csv", ".xlsx", ".parquet")


@app.command()
def demo(
    folder: Folder = Path("demo"),
    recipe: Recipe = None,
    size: Annotated[int | None, typer.Option(min=1, max=40_000, help="Pixels along a side of the landscape.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another landscape.")] = 0,
) -> None:
    """Simulate a landscape with a known change, and map it."""
    from releve.warehouse.demo.study import INPUTS, follow_up, write_demo

    console(stderr=True).print(f"Simulating a landscape in {folder / INPUTS}")
    write_demo(folder, recipe, size, seed)
    run(folder)
    if done := follow_up(folder, recipe):
        console(stderr=True).print(f"\n{done}")
        run(folder)
    console().print(f"Truth:   {folder / INPUTS / 'truth'} (all of this demo's data are simulated)")


@app.command(context_settings={"allow_extra_args": True})
def init(
    context: typer.Context,
    folder: Folder,
    imagery: Imagery,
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
    year: Year = None,
    sensor: SensorName = None,
    recipe: Recipe = None,
    area: Area = None,
) -> None:
    """Work out a study from its files, and write DIR/study.toml."""
    from releve.warehouse.scaffold.init import Request, init_study

    # The shell turns an unquoted pattern into several arguments.
    more_labels = [path for path in context.args if Path(path).suffix.lower() in _LABEL_SUFFIXES]
    imagery += [path for path in context.args if path not in more_labels]
    request = Request(
        imagery, [*labels, *more_labels], label_column, label_table, label_crs, year, sensor, recipe, area
    )
    _check_new(folder, init_study(folder, request))


@app.command(context_settings={"allow_extra_args": True})
def apply(
    context: typer.Context,
    trained: Annotated[Path, typer.Argument(metavar="TRAINED", help="The study whose models to use.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The new study's folder.")],
    imagery: Imagery,
    experiment: Annotated[str | None, typer.Option(metavar="NAME", help="Which experiment, if it has several.")] = None,
    year: Year = None,
    sensor: SensorName = None,
    area: Area = None,
) -> None:
    """Set up a study that maps new imagery with another study's models."""
    from releve.warehouse.reuse.applying import apply_experiment
    from releve.warehouse.scaffold.init import Request

    request = Request([*imagery, *context.args], year=year, sensor=sensor, area=area)
    _check_new(folder, apply_experiment(trained, experiment, folder, request))


def _check_new(folder: Path, notes: list[str]) -> None:
    print_notes(notes)
    console().print(f"Wrote {folder / 'study.toml'}\n")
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
        console().print(line)
    print_notes(findings.notes)
    findings.raise_problems()
    console().print(f"No problems found. Next: releve run {folder}")
