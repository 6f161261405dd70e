"""A network's rate in the map step beside its bare rate, and peak memory at two areas. Simulated photographs."""

import argparse
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely
import torch
from affine import Affine

from releve.udfs.networks.running import DEVICE
from releve.warehouse.settings.patches import PatchSettings
from timing import in_a_process, timed
from until import build_until

STUDY = """
compute.threads = 1
sensors.air = {{ files = "photo.tif", year = 2010 }}
labels = {{ path = "labels.gpkg", class_column = "class", year = 2010 }}

[experiments.main]
sensors = "air"
unit = "patch"
learners.cnn.copies = 0
patches.backbone = "{backbone}"
"""
CRS, LEFT, TOP, PATCH_M = "EPSG:32632", 400_000, 5_150_000, 50
LEAST_SHARE, MOST_GROWTH = 0.8, 1.2


def write_study(root: Path, across: int, side: int, backbone: str, is_resampled: bool) -> None:
    """Pixels of the very size that patches have are copied. Any others are resampled."""
    root.mkdir()
    random, size, cell = np.random.default_rng(0), across * side, PATCH_M / side * (1 + 1e-5 * is_resampled)
    transform = Affine(cell, 0, LEFT + cell / 3, 0, -cell, TOP + cell / 3)
    with rasterio.open(root / "photo.tif", "w", "GTiff", size, size, 1, CRS, transform, "uint8") as file:
        for row in range(across):
            values = random.normal(120, 5 + 25 * (row % 2), (side, size)).clip(1, 254).astype(np.uint8)
            file.write(values, 1, window=((row * side, (row + 1) * side), (0, size)))
    rows, cols = np.divmod(np.arange(16), 4)
    points = shapely.points(LEFT + (cols + 0.5) * PATCH_M, TOP - (rows + 0.5) * PATCH_M)
    gpd.GeoDataFrame({"class": np.where(rows % 2, "rough", "smooth")}, geometry=points, crs=CRS).to_file(
        root / "labels.gpkg"
    )
    (root / "study.toml").write_text(STUDY.format(backbone=backbone))


def rate(root: Path, count: int, side: int) -> bool:
    """One thread. The map's time includes opening the stored model, reading, resampling and writing."""
    workflow = build_until(root, "models")
    ours, _ = timed(workflow.steps["main/map/air/2010"].run)
    network = workflow.steps["main/models"].ensemble().members[0].model.body
    images = torch.randint(256, (32, 1, side, side), dtype=torch.uint8, device=DEVICE)
    with torch.inference_mode():
        fastest = min(
            timed(lambda size=size: [network(own).cpu() for own in images.split(size)])[0] for size in (1, 4, 32)
        )
    bare, mapped = len(images) / fastest, count / ours
    is_met = mapped / bare >= LEAST_SHARE
    print(
        f"{count:,} patches of {side}² pixels: {mapped:.1f} a second in the map, {bare:.1f} for the bare network at "
        f"its best batch size, {mapped / bare:.0%} (target {LEAST_SHARE:.0%}: {'met' if is_met else 'MISSED'})"
    )
    return is_met


def memory(roots: list[Path], counts: list[int]) -> bool:
    peaks = [in_a_process(sys.executable, Path(__file__).with_name("until.py"), root, "map")[1] for root in roots]
    print("Peak memory:", ", ".join(f"{peak:.0f} MB for {n:,} patches" for peak, n in zip(peaks, counts, strict=True)))
    return peaks[1] <= MOST_GROWTH * peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--across", type=int, default=20, help="patches along a side; the larger area is ten times it")
    parser.add_argument("--side", type=int, default=200, help="pixels along a patch")
    parser.add_argument("--backbone", default=PatchSettings().backbone)
    parser.add_argument("--resampled", action="store_true", help="give the photograph another pixel size")
    parser.add_argument("--no-memory", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"rate": options.across, "small": options.across, "large": round(options.across * 10**0.5)}
        for name, across in list(sizes.items())[: 1 if options.no_memory else None]:
            write_study(Path(scratch, name), across, options.side, options.backbone, options.resampled)
        is_met = rate(Path(scratch, "rate"), options.across**2, options.side)
        if not options.no_memory:
            is_met &= memory(
                [Path(scratch, "small"), Path(scratch, "large")], [sizes["small"] ** 2, sizes["large"] ** 2]
            )
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
