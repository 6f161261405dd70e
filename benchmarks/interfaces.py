"""Where the time goes through each interface, on simulated studies of awkward shapes, small and ten times as large."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import dagster as dg

from releve.pipeline.assets import partition_key
from releve.pipeline.definitions import study_definitions
from releve.warehouse import connect
from releve.warehouse.sensor import Partition
from shapes import Shape, write_shape
from timing import RELEVE, Cost, in_a_process, scales, slowest, timed

SHAPES = {
    "bands": Shape(bands=200),
    "dates": Shape(dates=60),
    "classes": Shape(classes=100, plots=640, height=1280),
    "samples": Shape(plots=100, plot_side=32),
    "strips": Shape(height=64, width=20_000, dates=3, is_tiled=False),
    "scattered": Shape(height=1024, width=2048, plots=2000, plot_side=1),
}
SETTINGS = {
    "main__learners": {"forest": {"trees": 50}},
    "main__features__indices": ["NDVI"],
    "main__sampling__max_per_group": 10**6,
}
PREDICT = "select count(*) from features_main as f where predict_main(f) = class"


def materialised(root: Path) -> dict[str, float]:
    """Seconds for each asset, as when all are materialised from the UI."""
    job = study_definitions(root).resolve_implicit_global_asset_job_def()
    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    events = job.execute_in_process(quiet, partition_key=partition_key(Partition("drone", 2020))).all_events
    return {
        event.step_key.rpartition("__")[2]: event.step_success_data.duration_ms / 1000
        for event in events
        if event.event_type == dg.DagsterEventType.STEP_SUCCESS
    }


def measure(root: Path) -> Cost:
    """Returns that of the command line."""
    stages = materialised(root)
    print(f"  Dagster: {sum(stages.values()):.1f} s, of which {slowest(stages)}")
    for made in ("warehouse", ".releve", "out"):
        shutil.rmtree(root / made)
    print(f"  releve run: {(run := in_a_process(RELEVE, 'run', root))}")
    print(f"  releve sql, predicting every sample: {in_a_process(RELEVE, 'sql', root, PREDICT)}")
    opening, warehouse = timed(lambda: connect(root))
    counting, _ = timed(lambda: warehouse.table("map")["class"].value_counts().execute())
    print(f"  Python: {opening:.2f} s of CPU to connect, {counting:.2f} s to count the map's cells", flush=True)
    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--times", type=int, default=10, help="the larger study's multiple of the area and the plots")
    options, verdicts = parser.parse_args(), []
    for name in options.shapes:
        costs = []
        for times in (1, options.times):
            shape = SHAPES[name]._replace(height=times * SHAPES[name].height, plots=times * SHAPES[name].plots)
            print(f"{name}: {shape.height * shape.width:,} cells, {shape.plots * shape.plot_side**2:,} samples")
            with tempfile.TemporaryDirectory() as scratch:
                costs.append(measure(write_shape(Path(scratch), shape, **SETTINGS)))
        verdicts.append(scales(*costs, options.times))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
