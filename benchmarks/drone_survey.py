"""The texture recipe at the paper's size: six dates of 20,500 × 13,800 pixels. It takes a while, and 10 GB of disk.

The simulated steppe is repeated to that size, and its labels stay in the first copy.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import rasterio
import tomlkit

from releve.warehouse import connect
from releve.warehouse.demo.study import INPUTS, write_demo
from timing import MOST_MEGABYTES, RELEVE, in_a_process

COPY = 1024


def repeat(path: Path, width: int, height: int) -> None:
    with rasterio.open(path) as file:
        values, profile = file.read(), file.profile
    layout = {"width": width, "height": height, "zlevel": 1, "num_threads": "all_cpus", "bigtiff": "yes"}
    with rasterio.Env(GDAL_CACHEMAX=2**26), rasterio.open(path, "w", **profile | layout) as file:
        for row in range(0, height, COPY):
            for col in range(0, width, COPY):
                part = values[:, : height - row, : width - col]
                file.write(part, window=((row, row + part.shape[1]), (col, col + part.shape[2])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=20_500)
    parser.add_argument("--height", type=int, default=13_800)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_demo(root, "texture", COPY)
        for path in (root / INPUTS / "imagery").glob("*.tif"):
            repeat(path, options.width, options.height)
        settings = tomlkit.parse((root / "study.toml").read_text(encoding="utf-8")).unwrap()
        del settings["experiments"]["main"]["variants"]
        (root / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        seconds, peak, _ = in_a_process(RELEVE, "run", root)
        study = connect(root)
        cells, features = study.table("map").count().execute(), study.table("models").features.execute()[0]
    print(
        f"{cells:,} pixels on six dates, from files to map with validation: {seconds:.0f} s, peak memory {peak:.0f} MB"
    )
    print(f"  from {len(features)} selected features")
    return 0 if peak <= MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
