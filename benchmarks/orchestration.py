"""What running costs beyond the work: a backfill of 60 partitions, a run with nothing to do, and 10,000 files.

In processor time on one thread, on simulated imagery.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from archive import rows, write_archive
from releve.pipeline.cli import app
from releve.warehouse.running import update
from releve.warehouse.steps.discovery import step_kinds
from releve.warehouse.storage.cleanup import clean_up
from releve.warehouse.storage.manifest import Manifest
from timing import RELEVE, report, timed


def backfill(root: Path) -> tuple[float, float]:
    """Seconds in all, and in the work: checking the inputs, computing the steps and exporting."""
    work = []

    def counted(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            seconds, result = timed(lambda: function(*arguments))
            work.append(seconds)
            return result

        return call

    for kind, compute in [(kind, kind.compute) for kind in step_kinds()]:
        kind.compute = counted(compute)
    update.export_results, update.damaged_at_check = counted(update.export_results), counted(update.damaged_at_check)
    seconds, _ = timed(lambda: app(["backfill", str(root), "--jobs", "1"], standalone_mode=False))
    return seconds, sum(work)


def nothing_to_do(root: Path) -> float:
    subprocess.run([RELEVE, "run", root], check=True, capture_output=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def publishing(root: Path, files: int) -> None:
    """Gives each partition of pixels more scenes, as further names of the file that it has."""
    manifest = Manifest(root)
    pixels = {key: entry for key, entry in manifest.entries.items() if key.startswith("pixels/")}
    for key, entry in pixels.items():
        [table], first = entry.files, entry.details["scenes"][0]
        paths = [first["path"].replace("scene_id=", f"scene_id={n}") for n in range(-(-files // len(pixels)))]
        for path in paths:
            (root / path).parent.mkdir()
            (root / path).hardlink_to(root / first["path"])
        details = entry.details | {"scenes": [first | {"path": path} for path in paths]}
        started = time.process_time()
        manifest.publish(key, replace(entry, files={table: paths}, details=details), manifest.setups[entry.setup])
    step = time.process_time() - started
    catalog, _ = timed(lambda: clean_up(manifest, 24))
    opening, _ = timed(lambda: Manifest(root))
    query, _ = timed(lambda: rows(root, "from accuracy"))
    print(
        f"With {sum(len(entry.paths()) for entry in manifest.entries.values()):,} files: publishing a step "
        f"{step:.3f} s, a new catalog and the clean-up {catalog:.2f} s, opening the study {opening:.2f} s, "
        f"connecting and a small query {query:.2f} s"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1000, help="cells along a side")
    parser.add_argument("--dates", type=int, default=4, help="in a year")
    parser.add_argument("--years", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        years, settings = (
            range(2024 - options.years, 2024),
            {"compute__threads": 1, "main__learners__forest__trees": 500},
        )
        root = write_archive(Path(scratch, "study"), years, options.size, options.dates, **settings)
        whole, work = backfill(root)
        added = whole / work - 1
        print(f"Backfill: {work:.1f} s of work, to which orchestration adds {whole - work:.1f} s or {added:.0%}")
        is_met = report("A run with nothing to do", "the first", whole, nothing_to_do(root), 20)
        publishing(root, 10_000)
    return 0 if is_met and added < 0.2 else 1


if __name__ == "__main__":
    sys.exit(main())
