"""Answers from a simulation's truth, where a study would have a person's."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from releve.warehouse.reference.sheets import SIMULATED_ANSWERS, Sheet

if TYPE_CHECKING:
    import geopandas as gpd


def fill_from_truth(sheet: Sheet, truth: "gpd.GeoDataFrame") -> int:
    """Answer a round or a sample in a file of its own, whose name marks it as simulated. Returns how many answers.

    `truth` has polygons, `class`, and `year` unless it holds in all. A place takes the class at its centre, and stays
    empty where there is none or where a person has answered.
    """
    import pandas as pd

    centres = dict(zip(sheet.ids, shapely.point_on_surface(sheet.shapes(truth.crs.to_wkt())), strict=True))
    questions = pd.DataFrame(sheet.questions())
    asked, known = truth.sindex.query(questions["id"].map(centres).to_numpy(), predicate="intersects", sort=True)
    found = questions.iloc[asked].assign(answer=truth["class"].to_numpy()[known])
    if "year" in truth:
        found = found[np.equal(found["year"].to_numpy(), truth["year"].to_numpy()[known])]
    typed = [(place, column) for place, column, _ in sheet.typed()]
    found = found[~found.set_index(["id", "column"]).index.isin(typed)].drop_duplicates(["id", "column"])
    table = found.pivot(index="id", columns="column", values="answer").reindex(
        sheet.ids, columns=questions["column"].unique()
    )
    table.to_csv(sheet.study.root / sheet.folder / SIMULATED_ANSWERS, mode="x")
    return len(found)
