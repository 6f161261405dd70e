"""Labels from simulated surface and terrain models, at two areas: the time for each cell, and memory."""

import argparse
import sys
import tempfile
from pathlib import Path

from releve.warehouse.demo import mountain
from timing import in_a_process

LABEL = """
import sys
from pathlib import Path
from releve.warehouse.demo import mountain
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.settings.labels import LabelSettings

load_labels([LabelSettings(**mountain.input_settings(".")["labels"])], {}, Path(sys.argv[1]), mountain.CRS)
"""
MOST_GROWTH = 1.2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4000, help="cells a side of the smaller area")
    size, peaks = parser.parse_args().size, []
    for side in (size, round(size * 10**0.5)):
        with tempfile.TemporaryDirectory() as folder:
            mountain.write_mountain(Path(folder), side)
            seconds, megabytes, _ = in_a_process(sys.executable, "-c", LABEL, folder)
        print(f"{side**2 / 1e6:.0f} million cells: {seconds:.1f} s with start-up, {megabytes:.0f} MB", flush=True)
        peaks.append(megabytes)
    return int(peaks[1] > MOST_GROWTH * peaks[0])


if __name__ == "__main__":
    sys.exit(main())
