"""From files to a map, beside a plain script: 21 features, one forest of 500 trees, all cores, simulated imagery."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import rasterio

from releve.warehouse.demo.valley import write_valley
from timing import RELEVE, in_a_process, report

STUDY = """
sensors.fine = { files = "../imagery/fine/*2019*.tif", quality = { band = "cloud" } }
labels = { path = "../labels.gpkg", class_column = "class", where = "year = 2019" }

[experiments.main]
sensors = "fine"
learners.forest.trees = 500
features.indices = ["NDVI", "NDMI"]
features.windows = { spring = ["04-01", "05-31"], summer = ["06-01", "07-31"], autumn = ["08-01", "10-31"] }
"""
HERE = Path(__file__).parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--per-plot", type=int, default=3, help="training samples; 3 gives 4,800 in all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs, study = Path(scratch), Path(scratch, "study")
        write_valley(inputs, options.size)
        peer, peer_peak = in_a_process(
            sys.executable, HERE / "plain_script.py", inputs, inputs / "peer.tif", options.per_plot
        )
        # The first pass may compile kernels.
        for _ in range(2):
            shutil.rmtree(study, ignore_errors=True)
            study.mkdir()
            (study / "study.toml").write_text(f"{STUDY}sampling.max_per_group = {options.per_plot}")
            ours, peak = in_a_process(sys.executable, HERE / "until.py", study, "map")
        with rasterio.open(inputs / "peer.tif") as theirs, rasterio.open(study / "out/maps/main_fine_2019.tif") as own:
            agreement = (theirs.read(1) == own.read(1)).mean()
        is_met = report("Files to map", "the script", peer, ours, 4)
        print(f"  peak memory {peer_peak:.0f} MB and {peak:.0f} MB; the maps agree on {agreement:.1%} of the cells")

        default, arguments = (
            inputs / "default",
            ["--imagery", inputs / "imagery/fine/*2019*", "--labels", inputs / "2019.gpkg"],
        )
        gpd.read_file(inputs / "labels.gpkg").query("year == 2019").to_file(inputs / "2019.gpkg")
        starting, (running, peak) = (
            in_a_process(RELEVE, "init", default, *arguments)[0],
            in_a_process(RELEVE, "run", default),
        )
        is_met &= report("releve init and run, with validation", "the script", peer, starting + running, 1)
        print(f"  peak memory {peak:.0f} MB; a second run takes {in_a_process(RELEVE, 'run', default)[0]:.2f} s")
    return 0 if is_met and agreement > 0.9 else 1


if __name__ == "__main__":
    sys.exit(main())
