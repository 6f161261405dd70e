"""Means of 8 bands in many crowns, beside exactextract; then a million crowns classified. Simulated forests."""

import argparse
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from exactextract import exact_extract

from releve.warehouse.demo.forest import write_forest
from releve.warehouse.region import on_grid
from releve.warehouse.study import Study
from timing import MOST_MEGABYTES, RELEVE, in_a_process, report, timed
from until import build_until

STUDY = """
sensors.worldview2.files = "imagery"
labels = { path = "reference_crowns.gpkg", class_column = "species" }

[experiments.main]
sensors = "worldview2"
unit = "object"
learners.forest.trees = 500
objects.polygons = "crowns.gpkg"
"""


def statistics(root: Path, size: int, count: int) -> bool:
    """One thread. Relevé reads its pixel table, which a study loads once, and the peer reads the GeoTIFF."""
    (root / "study.toml").write_text(f"compute.threads = 1\n{STUDY}")
    step = build_until(root, "pixels").steps["main/features/worldview2/2010"]
    grid, random = step.experiment.grid, np.random.default_rng(0)
    centres = shapely.points(*grid.centres(*random.uniform(10, size - 10, (2, count))))
    crowns = shapely.buffer(centres, random.uniform(2, 8, count) * grid.cell_width, quad_segs=4)
    layer = gpd.GeoDataFrame(geometry=crowns, crs=grid.crs)
    with rasterio.open(next((root / "imagery").rglob("*.[Tt][Ii][Ff]"))) as file:
        peer, theirs = min(
            (
                timed(lambda own=own: exact_extract(file, layer, "mean", output="pandas", strategy=own))
                for own in ("feature-sequential", "raster-sequential")
            ),
            key=lambda timing: timing[0],
        )
    ours, found = timed(lambda: step.read(step.experiment.plan.names, shapes=on_grid(crowns, grid.crs, grid)), 2)
    # It weighs partial cells and reads raw numbers, so the two agree closely and not exactly.
    agreement = min(
        np.corrcoef(own, other)[0, 1] for own, other in zip(found.features.T, theirs.to_numpy().T, strict=True)
    )
    is_met = report(f"Means in {count:,} crowns on {size}² pixels", "exactextract", peer, ours, 3)
    print(f"  the two correlate at {agreement:.4f} or more in each band")
    return is_met and agreement > 0.98


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--crowns", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_forest(root, options.size)
        is_met = statistics(root, options.size, options.crowns)
        (root / "study.toml").write_text(f"{STUDY}objects.sunlit = true")
        seconds, peak, _ = in_a_process(RELEVE, "run", root)
        crowns = Study(root).manifest.entries["main/map/worldview2/2010"].rows["map"]
    print(f"{crowns:,} crowns classified and exported, with validation: {seconds:.0f} s, peak memory {peak:.0f} MB")
    return 0 if is_met and peak <= MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
