"""A peer: the simulated valley of 2019 mapped with Orfeo ToolBox, with the features and forest of the plain script."""

import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np

inputs, out, per_plot = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
stack, labels, model = (out.with_suffix(suffix) for suffix in (".stack.tif", ".gpkg", ".model"))


def otb(application: str, *arguments: object) -> None:
    subprocess.run([f"otbcli_{application}", *map(str, arguments), "-ram", "1024"], check=True)


def variables(image: str) -> list[str]:
    blue, green, red, nir, swir = (f"{image}b{band}" for band in range(1, 6))
    return [blue, green, red, nir, swir, *(f"({nir}-{other})/({nir}+{other})" for other in (red, swir))]


# Its forest knows no missing value, so a season without a clear date keeps a cloudy one.
seasons = [
    f"({first}b6!=0 ? {b} : ({second}b6!=0 ? {a} : ({a}+{b})/2))"
    for first, second in (("im1", "im2"), ("im3", "im4"), ("im5", "im6"))
    for a, b in zip(variables(first), variables(second), strict=True)
]
scenes = sorted((inputs / "imagery" / "fine").glob("*2019*.tif"))
otb("BandMathX", "-il", *scenes, "-exp", ";".join(seasons), "-out", stack, "float")

plots = gpd.read_file(inputs / "labels.gpkg").query("year == 2019")
codes = np.unique(plots["class"], return_inverse=True)[1].astype(np.int32) + 1
plots[["geometry"]].assign(code=codes).to_file(labels)
sampling = f"-sample.vfn code -sample.vtr 0 -sample.bm 0 -sample.mv 0 -sample.mt {per_plot * len(plots) // codes.max()}"
# Its defaults would stop at a depth of 5, and as soon as the forest is accurate enough.
forest = "-classifier rf " + " ".join(f"-classifier.rf.{own}" for own in ("nbtrees 500", "max 25", "min 1", "acc 0"))
otb("TrainImagesClassifier", "-io.il", stack, "-io.vd", labels, "-io.out", model, *sampling.split(), *forest.split())
otb("ImageClassifier", "-in", stack, "-model", model, "-out", out, "uint8")
