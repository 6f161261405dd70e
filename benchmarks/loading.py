"""Loading scenes into the pixel table, beside only decoding their files. One thread, simulated imagery."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio

from releve.warehouse.demo.valley import write_valley
from timing import in_a_process, timed
from until import build_until

STUDY = """
sensors.camera.files = "imagery"
labels = { path = "unused.gpkg" }
experiments.main.sensors = "camera"
compute.threads = 1
"""
TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}
LAYOUTS = {
    "int16, 5 bands and a mask, tiled": (lambda values: values, TILED),
    "int16, 5 bands and a mask, in strips": (lambda values: values, {"tiled": False, "blockysize": 8}),
    "uint8, RGB": (lambda values: (values[2::-1].clip(0) / 6).clip(0, 255).astype(np.uint8), TILED | {"nodata": None}),
    "float32, 5 bands": (lambda values: values[:5] * np.float32(1e-4), TILED | {"nodata": None}),
}
MOST_TIME = 3


def write_study(folder: Path, sources: list[Path], convert: object, layout: dict, copies: int = 1) -> list[Path]:
    """`copies` of each scene lie one below the other in its file."""
    (folder / "imagery").mkdir(parents=True)
    (folder / "study.toml").write_text(STUDY)
    for source in sources:
        with rasterio.open(source) as file:
            values, names = convert(file.read()), file.descriptions
            place = {"crs": file.crs, "transform": file.transform, "nodata": file.nodata} | layout
        count, height, width = values.shape
        with rasterio.open(
            folder / "imagery" / source.name,
            "w",
            "GTiff",
            width,
            height * copies,
            count,
            dtype=values.dtype,
            compress="deflate",
            **place,
        ) as file:
            for copy in range(copies):
                file.write(values, window=((copy * height, (copy + 1) * height), (0, width)))
            file.descriptions = names[:count]
    return sorted((folder / "imagery").iterdir())


def decode(paths: list[Path]) -> None:
    for path in paths:
        with rasterio.open(path) as file:
            file.read()


def load_anew(folder: Path) -> None:
    for made in ("warehouse", ".releve"):
        shutil.rmtree(folder / made, ignore_errors=True)
    build_until(folder, "pixels")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    size, are_met = parser.parse_args().size, []
    with tempfile.TemporaryDirectory() as scratch:
        write_valley(Path(scratch), size)
        sources = sorted(Path(scratch, "imagery", "fine").glob("*2019*"))
        for number, (name, (convert, layout)) in enumerate(LAYOUTS.items()):
            folder = Path(scratch, str(number))
            paths = write_study(folder, sources, convert, layout)
            decoding, _ = timed(lambda paths=paths: decode(paths), 3)
            loading, _ = timed(lambda folder=folder: load_anew(folder), 3)
            stored = sum(path.stat().st_size for path in (folder / "warehouse" / "pixels_camera").rglob("*.parquet"))
            share = stored / sum(path.stat().st_size for path in paths)
            are_met += [loading <= MOST_TIME * decoding, share <= 1]
            print(
                f"{name}: decoding {decoding:.2f} s, loading {loading:.2f} s, {loading / decoding:.1f}× the "
                f"time, {share:.2f}× the size"
            )
        peaks = []
        for copies in (1, 10):
            write_study(folder := Path(scratch, f"times {copies}"), sources[:2], *next(iter(LAYOUTS.values())), copies)
            peaks.append(in_a_process(sys.executable, Path(__file__).with_name("until.py"), folder, "pixels")[1])
        print(f"Peak memory: {peaks[0]:.0f} MB, and {peaks[1]:.0f} MB at ten times the area")
    return 0 if all(are_met) and peaks[1] <= 1.2 * peaks[0] else 1


if __name__ == "__main__":
    sys.exit(main())
