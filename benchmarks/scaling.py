"""What more cores, more area and a larger map change, and how soon a command starts. Simulated imagery."""

import argparse
import sys
import tempfile
from pathlib import Path

import loading
from files_to_map import mapped_anew
from releve.warehouse.demo.valley import write_valley
from shapes import Shape, studies, write_shape
from timing import RELEVE, at_most, in_a_process, report, timed

QUERIES = {
    "Areas": "select year, class, sum(area_m2) from class_areas group by all",
    "Change": "select class_from, class_to, sum(area_m2) from transitions group by all",
}
PLOT = studies.box(40, 40, 4, 4).bounds


def cores_and_area(root: Path, options: argparse.Namespace) -> list[bool]:
    write_valley(root, options.size)
    sources = sorted(root.glob("imagery/fine/*2019*"))
    for copies in (1, 10):
        loading.write_study(root / str(copies), sources, lambda values: values, loading.TILED, copies)

    def mapped(threads: int, copies: int):
        return mapped_anew(root / "study", f"[compute]\nthreads = {threads}", f"../{copies}/imagery")

    # The better of two passes by turns, since the first may compile kernels or find the files on disk.
    passes = [[mapped(threads, copies) for copies in (1, 10) for threads in (1, 2)] for _ in range(2)]
    one, two, large_on_one, large = map(min, *passes)
    print(f"Files to map: {two}. At ten times the area: {large}")
    return [
        report("Two cores", "one", one.seconds, two.seconds),
        report("Two cores, at ten times the area", "one", large_on_one.seconds, large.seconds, 1.7),
        at_most("Time at ten times the area", large.seconds / two.seconds, 11),
        at_most("Peak memory at ten times the area", large.megabytes / two.megabytes, 1.2),
    ]


def starting(root: Path, _: argparse.Namespace) -> list[bool]:
    studies.build(write_shape(root, Shape()))
    commands = {
        "bare": (sys.executable, "-c", "import duckdb, typer"),
        "releve --help": (RELEVE, "--help"),
        "releve sql": (RELEVE, "sql", root, QUERIES["Areas"]),
    }
    seconds = {name: min(in_a_process(*command).seconds for _ in range(5)) for name, command in commands.items()}
    bare = seconds.pop("bare")
    return [
        at_most(f"{name}, {own:.2f} s, against importing DuckDB and typer", own / bare, 2)
        for name, own in seconds.items()
    ]


def queries(root: Path, options: argparse.Namespace) -> list[bool]:
    small = Shape(years=(2020, 2021))
    for name, shape in (("small", small), ("large", small._replace(height=options.map_size, width=options.map_size))):
        studies.build(write_shape(root / name, shape))

    def seconds(name: str, sql: str) -> float:
        return timed(lambda: studies.rows(root / name, sql), 5)[0]

    cells = f"on {options.map_size**2:,} cells against {small.height * small.width:,}"
    of_plot = f"select class from map_within{PLOT}"
    of_all = "select class from map where x >= {} and y >= {} and x <= {} and y <= {}".format(*PLOT)
    # The list of a file's tiles grows with the map, and has to be read whole.
    print(f"One plot's cells {cells}: {seconds('large', of_plot) / seconds('small', of_plot):.2f}×")
    report("One plot's cells", "reading every tile", seconds("large", of_all), seconds("large", of_plot))
    return [
        at_most(f"{job} {cells}", seconds("large", sql) / seconds("small", sql), 1.5) for job, sql in QUERIES.items()
    ]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (starting, cores_and_area, queries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--size", type=int, default=2000, help="side of the smaller area")
    parser.add_argument("--map-size", type=int, default=10_000, help="side of the large map")
    chosen, verdicts = parser.parse_args(), []
    for name in chosen.parts:
        with tempfile.TemporaryDirectory() as scratch:
            verdicts += parts[name](Path(scratch), chosen)
    sys.exit(not all(verdicts))
