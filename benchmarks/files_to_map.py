"""From files to a map, beside two peers: 21 features, one forest of 500 trees, all cores, simulated imagery.

Orfeo ToolBox takes minutes. A smaller --size spares them, but then mostly measures starting up and fitting.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import rasterio

from releve.warehouse.demo.valley import write_valley
from timing import HERE, MOST_MEGABYTES, RELEVE, Cost, at_most, has_orfeo, in_a_process, report, timed
from until import build_until

STUDY = """
labels = { path = "../labels.gpkg", class_column = "class", where = "year = 2019" }

[sensors.fine]
quality = { band = "cloud" }
files = "%s/*2019*.tif"

[experiments.main]
sensors = "fine"
learners.forest.trees = 500
features.indices = ["NDVI", "NDMI"]
features.windows = { spring = ["04-01", "05-31"], summer = ["06-01", "07-31"], autumn = ["08-01", "10-31"] }
"""
PER_PLOT = 3
"""Training samples: 4,800 in all."""
REFINED = 'cleaning.smoothing_radius = 1\ndecision.applicability = "show"'
PEERS = {"script": ("the script", "plain_script.py", 4), "orfeo": ("Orfeo ToolBox", "orfeo_script.py", 15)}


def write_study(study: Path, more: str = "", imagery: str = "../imagery/fine") -> None:
    """In a folder of the valley's. `more` continues the experiment."""
    study.mkdir(exist_ok=True)
    (study / "study.toml").write_text(f"{STUDY % imagery}sampling.max_per_group = {PER_PLOT}\n{more}")


def mapped_anew(study: Path, more: str = "", imagery: str = "../imagery/fine") -> Cost:
    shutil.rmtree(study, ignore_errors=True)
    write_study(study, more, imagery)
    return in_a_process(sys.executable, HERE / "until.py", study, "map")


def beside(peer: str, inputs: Path, ours: Cost) -> tuple[bool, Cost]:
    name, script, target = PEERS[peer]
    cost = in_a_process(sys.executable, HERE / script, inputs, inputs / f"{peer}.tif", PER_PLOT)
    with (
        rasterio.open(inputs / f"{peer}.tif") as theirs,
        rasterio.open(*inputs.glob("study/out/maps/*2019.tif")) as own,
    ):
        agreement = (theirs.read(1) == own.read(1)).mean()
    is_met = report("Files to map", name, cost.seconds, ours.seconds, target)
    print(f"  {cost} against {ours}; the maps agree on {agreement:.1%} of the cells")
    return is_met and agreement > 0.9, cost


def refining(study: Path) -> bool:
    seconds = []
    for more in ("", REFINED):
        write_study(study, more)
        workflow = build_until(study, "map")
        (step,) = (own for own in workflow.steps.values() if own.name == "map")
        with step.tile_work() as work:
            seconds.append(timed(lambda work=work: sum(work.rows_of(tile).num_rows for tile in work.tiles), 2)[0])
    return at_most("A map with smoothing and applicability, against one without", seconds[1] / seconds[0], 1.5)


def validated(study: Path, script: Cost) -> bool:
    """No command leaves validation out, so this is what the one forest costs a user."""
    shutil.rmtree(study)
    write_study(study)
    run = in_a_process(RELEVE, "run", study)
    return report("releve run of that forest, with validation", "the script", script.seconds, run.seconds)


def by_default(inputs: Path, script: Cost) -> bool:
    study, labels = inputs / "default", inputs / "2019.gpkg"
    gpd.read_file(inputs / "labels.gpkg").query("year == 2019").to_file(labels)
    # The first pass may compile kernels.
    for _ in range(2):
        shutil.rmtree(study, ignore_errors=True)
        init = in_a_process(RELEVE, "init", study, "--imagery", inputs / "imagery/fine/*2019*", "--labels", labels)
        run = in_a_process(RELEVE, "run", study)
    is_met = report("releve init and run, with validation", "the script", script.seconds, init.seconds + run.seconds, 1)
    print(f"  init {init}; run {run}; a second run {in_a_process(RELEVE, 'run', study)}")
    return is_met and run.megabytes <= MOST_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(scratch)
        write_valley(inputs, options.size)
        ours = min(mapped_anew(inputs / "study") for _ in range(2))
        found = {peer: beside(peer, inputs, ours) for peer in options.peers if peer != "orfeo" or has_orfeo()}
        verdicts = [*(is_met for is_met, _ in found.values()), refining(inputs / "study")]
        if "script" in found:
            verdicts += [validated(inputs / "study", found["script"][1]), by_default(inputs, found["script"][1])]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
