"""A simulated interpreter, who answers from the truth of a demo's patches."""

from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely

from releve.warehouse.demo import mountain
from releve.warehouse.reference.drawing import draw_sample
from releve.warehouse.reference.reviewing import write_round
from releve.warehouse.reference.rounds import Round
from releve.warehouse.reference.simulated import fill_from_truth
from releve.warehouse.study import Study

_GRID_STEP = 2
_SHARE_REVIEWED = 0.15


def interpret_the_film(folder: Path, inputs: str) -> str | None:
    """A validation grid and a round of corrections on the old date. Says what it did, unless it was done before."""
    if Round.of(Study(folder)):
        return None
    patches = pd.read_csv(folder / inputs / "truth" / "patches.csv")
    squares = shapely.buffer(shapely.points(patches[["x", "y"]]), mountain.PATCH_M / 2, cap_style="square")
    truth = gpd.GeoDataFrame(patches, geometry=squares, crs=mountain.CRS)
    interpreted = fill_from_truth(draw_sample(Study(folder), "grid", mountain.OLD, grid=_GRID_STEP), truth)
    count = round(_SHARE_REVIEWED * (patches["year"] == mountain.OLD).sum())
    corrected = fill_from_truth(write_round(Study(folder), year=mountain.OLD, count=count), truth)
    return (
        f"Simulating an interpreter on {mountain.OLD}: {interpreted} patches to validate, and {corrected} to correct."
    )
