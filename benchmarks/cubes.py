"""Loading a simulated cube of 369 bands with its preparation, in each layout: time and peak memory."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from timing import MOST_MEGABYTES, in_a_process

STUDY = """
labels = { path = "unused.gpkg" }
experiments.main.sensors = "cube"

[sensors.cube]
files = "cube_2020-06-15.*"
wavelengths = "wavelengths.csv"
prepare = { drop_water_bands = true, smooth = { window = 7, order = 2 } }
"""
SIMULATED = '[sensors.simulated]\nfrom_sensor = "cube"\nresponse = "sentinel2"\ncell_size_m = 10\n'
CENTRES_NM = np.delete(382.7 + 5.01 * np.arange(419), np.r_[192:210, 283:315])
TILED = {"driver": "GTiff", "tiled": True, "blockxsize": 256, "blockysize": 256, "interleave": "pixel"}
CASES = {
    "ENVI, BSQ": ("bsq", {"driver": "ENVI", "interleave": "bsq"}, ""),
    "ENVI, BIL": ("bil", {"driver": "ENVI", "interleave": "bil"}, ""),
    "GeoTIFF, tiled": ("tif", TILED, ""),
    "ENVI, BSQ, and Sentinel-2 simulated from it": ("bsq", {"driver": "ENVI", "interleave": "bsq"}, SIMULATED),
}


def write_cube(path: Path, rows: int, columns: int, layout: dict) -> None:
    place = {"crs": "EPSG:32617", "transform": Affine(1, 0, 400_000, 0, -1, 3_280_000)}
    noise = np.random.default_rng(0).integers(0, 300, (len(CENTRES_NM), 256, columns), np.int16)
    noise += (2000 + 1500 * np.sin(CENTRES_NM / 200)).astype(np.int16)[:, None, None]
    with rasterio.open(
        path, "w", width=columns, height=rows, count=len(noise), dtype="int16", **place, **layout
    ) as file:
        for row in range(0, rows, 256):
            file.write(noise[:, : rows - row], window=((row, min(row + 256, rows)), (0, columns)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1600, help="columns, and by default rows")
    parser.add_argument("--rows", type=int)
    given, peaks = parser.parse_args(), []
    for name, (suffix, layout, more) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_cube(Path(scratch, f"cube_2020-06-15.{suffix}"), given.rows or given.size, given.size, layout)
            np.savetxt(Path(scratch, "wavelengths.csv"), CENTRES_NM, "%.1f", header="wavelength", comments="")
            Path(scratch, "study.toml").write_text(STUDY + more)
            seconds, megabytes, _ = in_a_process(
                sys.executable, Path(__file__).with_name("until.py"), scratch, "pixels"
            )
        print(f"{name}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        peaks.append(megabytes)
    return 0 if max(peaks) <= MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
