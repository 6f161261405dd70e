"""Each command and each query of the cookbook, on the simulated demo at its usual size and at ten times the area."""

import argparse
import contextlib
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from from_tests import cookbook
from recipes import write_times
from timing import RELEVE, at_most, in_a_process, timed

IMAGERY = "--imagery demo/simulated/imagery/fine"
COMMANDS = {
    "init": f"init new {IMAGERY} --labels demo/simulated/labels.gpkg",
    "check": "check demo",
    "run": "run demo",
    "run, with nothing to do": "run demo",
    "status": "status demo",
    "export": "export demo",
    "export --polygons": "export demo --polygons",
    "sql": "sql demo 'from class_areas'",
    "sample": "sample demo survey --year 2023 --size 500 --experiment main",
    "sample of change": "sample demo change --year 2019 --to-year 2023 --size 500 --experiment main",
    "review": "review demo --experiment main",
    "apply": f"apply demo applied {IMAGERY} --experiment main",
    "backfill of the applied model": "backfill applied",
    "clean": "clean demo",
}


def measure(times: int) -> dict[str, float]:
    """Seconds: of a command by the clock, and of a query in CPU time."""
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_times(Path("demo"), "automatic", times)
        for name, command in COMMANDS.items():
            if name == "export":
                shutil.rmtree("demo/out")
            seconds[f"releve {name}"] = in_a_process(RELEVE, *shlex.split(command)).seconds
        seconds["connect()"], names = timed(cookbook.opened, 2)
        for question in cookbook.QUESTIONS:
            seconds[question] = timed(lambda question=question: cookbook.answer(question, names))[0]
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10, help="the larger landscape's multiple of the area")
    times = parser.parse_args().times
    small, large = measure(1), measure(times)
    verdicts = [
        at_most(f"{job} {small[job]:.2f} s, then {large[job]:.2f} s", large[job] / small[job], 1.1 * times)
        for job in small
    ]
    sys.exit(not all(verdicts))
