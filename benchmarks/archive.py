"""A simulated archive of many years and three sensors, for the benchmarks of running it."""

import shutil
from pathlib import Path

import numpy as np

from from_tests import studies

SENSORS = ("drone", "plane", "satellite")
edit, rows = studies.edit, studies.rows


def write_archive(root: Path, years: range, size: int, dates: int, **settings: object) -> Path:
    """Labelled in its last year. Years repeat the same images, which spares simulating them and no work of a run."""
    sensors = {name: {"files": f"imagery/{name}"} for name in SENSORS}
    root.mkdir()
    studies.small_study(
        root, years=(), sensors=sensors, main__sensors=list(SENSORS), labels__year=years[-1], **settings
    )
    for name in SENSORS:
        for month in range(4, 4 + dates):
            first = add_scene(root, name, f"{years[0]}-{month:02}-15", size)
            for year in years[1:]:
                shutil.copyfile(first, first.with_name(f"{year}-{month:02}-15.tif"))
    return root


def add_scene(root: Path, sensor: str, date: str, size: int) -> Path:
    path, stripes = root / "imagery" / sensor / f"{date}.tif", np.arange(size) // 30 % 3
    seed = [SENSORS.index(sensor), *map(int, date.split("-"))]
    studies.save_raster(path, studies.image(np.tile(stripes, (size, 1)), seed, noise=300), tiled=True)
    return path
