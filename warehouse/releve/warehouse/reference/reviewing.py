"""Handing out the next round of corrections: `releve review`."""

from typing import TYPE_CHECKING

import numpy as np
import shapely

from releve.warehouse.errors import StudyError, listing
from releve.warehouse.grid import reproject_points
from releve.warehouse.ground import nominal_cell_size_m
from releve.warehouse.reference.contact_sheet import CONTACT_SHEET, write_contact_sheet
from releve.warehouse.reference.current import choose_experiment, keep_scores, require_current
from releve.warehouse.reference.ground import meets_any
from releve.warehouse.reference.rounds import Round
from releve.warehouse.steps.objects import Objects
from releve.warehouse.steps.review import ReviewQueue
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow

if TYPE_CHECKING:
    import pandas as pd

USUAL_COUNT = 50


def write_round(
    study: Study, *, experiment: str | None = None, year: int | None = None, count: int = USUAL_COUNT
) -> Round:
    """Write reference/corrections/round_N from the head of `review_queue`, less what earlier rounds hold."""
    if count < 1:
        raise StudyError(f"--count {count} must be 1 or more.")
    chosen = choose_experiment(study, experiment)
    if chosen.base:
        raise StudyError(f"{chosen.name} is a variant, and has no review_queue. Review {chosen.base.name}.")
    years = sorted({own.year for own in chosen.sampled_partitions})
    if year is not None and year not in years:
        raise StudyError(f"{chosen.section} neither trains on nor maps {year}. Its years are {listing(years)}.")
    earlier = Round.of(study)
    places = _queue(ReviewQueue(study, chosen))
    is_wanted = np.full(len(places), True) if year is None else places["year"] == year
    for own in earlier:
        for its_year in set(own.years):
            seen = shapely.point_on_surface(own.shapes(study.crs, "label")[np.equal(own.years, its_year)])
            is_wanted = is_wanted & ~((places["year"] == its_year) & meets_any(places["outline"].to_numpy(), seen))
    places = places[is_wanted].head(count)
    if places.empty:
        raise StudyError(
            f"The review_queue of {chosen.name} has nothing{f' of {year}' if year else ''} that no round holds yet. "
            "Fill in the earlier rounds, if any, and use `releve run` for a new queue."
        )
    sheet = Round(study, f"round_{earlier[-1].number + 1 if earlier else 1}")
    shapes = {kind: shapely.to_wkb(places[kind].to_numpy(), hex=True).tolist() for kind in ("outline", "label")}
    record = {
        "experiment": chosen.name,
        "crs": study.crs,
        "places": {"id": sheet.numbered(len(places)), "year": places["year"].tolist(), **shapes},
    }
    shown = places[["year", "mapped_class", "confidence", "labelled_class", "reason"]].round(2)
    with sheet.creating(record, {name: own.array for name, own in shown.items()}) as folder:
        write_contact_sheet(folder / CONTACT_SHEET, sheet, chosen, places)
    keep_scores(study)
    return sheet


def _queue(step: ReviewQueue) -> "pd.DataFrame":
    """With each place's `outline` and `label`. Test labels stay out: mending only the missed ones flatters a model."""
    study = step.study
    # Drawing a sample takes its cells out of the queue, which is quickly made again.
    require_current(study, [need for own in step.needs() for need in own.needs()])
    workflow = Workflow(study)
    for own in workflow.stale(workflow.with_all_they_need([step.key])):
        workflow.run(own.key)
    labels = Objects(study)
    with labels.database(labels.entry) as db:
        tests = [own for (own,) in db.sql("select object_id from objects where is_test_only").fetchall()]
    with step.database(step.entry, with_needs=False) as db:
        places = (
            db.sql(
                "select sensor, year, object_id, predicted as mapped_class, confidence, class as labelled_class, "
                "reason, x, y, st_aswkb(geometry) as wkb from review_queue order by rank"
            )
            .to_arrow_table()
            .to_pandas()
        )
    places = places[~places["object_id"].isin(tests)]
    shapes, grid = shapely.from_wkb(places["wkb"].to_numpy()), step.experiment.grid
    # A point is its cell, patch or object, whatever buffer or least size applies to polygons.
    centres = reproject_points(shapely.points(places[["x", "y"]].to_numpy()), grid.crs, study.crs)
    discs = shapely.buffer(shapes, nominal_cell_size_m(grid) / 2)
    return places.assign(
        label=np.where(places["object_id"].isna(), centres, shapes),
        outline=np.where(shapely.area(shapes) > 0, shapes, discs),
    )
