"""What the review queue and a sample cost on a large map, against merely reading it.

python benchmarks/sampling.py [MILLIONS_OF_CELLS]
"""

import math
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from releve.warehouse.grid import Grid, Window
from releve.warehouse.imagery.pixel_files import TileWriter
from releve.warehouse.reference.population import Population
from releve.warehouse.reference.uncertain_places import judged_cells
from releve.warehouse.storage.manifest import Entry
from releve.warehouse.storage.maps import StoredMap
from timing import timed


def simulated_map(folder: Path, side: int) -> StoredMap:
    rng, whole = np.random.default_rng(0), Window(0, 0, side, side)
    values = {
        "outcome": rng.integers(0, 6, 512**2, np.uint16),
        "confidence_pct": rng.integers(30, 101, 512**2, np.uint8),
    }
    schema = pa.schema({"row": pa.int32(), "col": pa.int32(), "outcome": pa.uint16(), "confidence_pct": pa.uint8()})
    with closing(TileWriter(folder / "map.parquet", schema)) as writer:
        for tile in whole.tiles(512):
            writer.write(pa.record_batch([*tile.cells(), *values.values()], schema=schema))
    outcomes = [(f"class {number}", "classified") for number in range(6)]
    details = {"grid": vars(Grid("EPSG:32633", 500_000, 5_000_000, 0.04, 0.04)), "outcomes": outcomes}
    return StoredMap(folder, Entry("", {"map": ["map.parquet"]}, details=details))


def main(millions: float = 283) -> None:
    side = 512 * round(math.sqrt(millions * 1e6) / 512)
    with tempfile.TemporaryDirectory() as folder:
        stored = simulated_map(Path(folder), side)
        jobs = {
            "Reading its classes": lambda: sum(stored.read(window).size for window in stored.windows),
            "Finding uncertain cells": lambda: judged_cells(stored, side**2, 1),
            "Drawing 600 cells": lambda: Population([stored], 1).draw(np.full(6, 100), 0),
        }
        print(f"A map of {side**2 / 1e6:.0f} million cells")
        for name, job in jobs.items():
            print(f"{name}: {timed(job)[0]:.2f} s", flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
