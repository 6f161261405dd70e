"""Each recipe's `releve run`, step by step, on its simulated demo at the usual size and at ten times the area."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from releve.pipeline.history import open_history
from releve.warehouse.demo.study import usual_size, write_demo
from releve.warehouse.scaffold.recipes import recipe_names
from timing import RELEVE, Cost, in_a_process, scales, slowest

SEED = 7
"""Not the demos' own."""


def write_times(root: Path, recipe: str, times: int) -> Path:
    write_demo(root, recipe, round(usual_size(recipe) * times**0.5), SEED)
    return root


def step_seconds(root: Path) -> dict[str, float]:
    """Of the latest run, by the clock, over all experiments and years."""
    seconds = Counter()
    with open_history(root) as history:
        for event in history.all_logs(history.get_runs(limit=1)[0].run_id):
            if (made := event.asset_materialization) and "seconds" in made.metadata:
                seconds[made.asset_key.path[-1]] += made.metadata["seconds"].value
    return seconds


def measure(recipe: str, times: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        root = write_times(Path(scratch), recipe, times)
        cost = in_a_process(RELEVE, "run", root)
        steps = step_seconds(root)
    stages = steps | {"starting, checking and exporting": cost.seconds - sum(steps.values())}
    print(f"{recipe}, {times}× the area: {cost}, of which {slowest(stages)}", flush=True)
    return cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", choices=recipe_names(), default=recipe_names())
    parser.add_argument("--times", type=int, default=10, help="the larger landscape's multiple of the area")
    options = parser.parse_args()
    verdicts = [scales(measure(own, 1), measure(own, options.times), options.times) for own in options.recipes]
    sys.exit(not all(verdicts))
