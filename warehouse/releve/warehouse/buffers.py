"""Buffered splits: a fold does not train on the neighbours of its test samples."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from releve.sql import query
from releve.warehouse.errors import listing
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import transformer
from releve.warehouse.labels.correlogram import centres_of, correlogram, range_m, rounded
from releve.warehouse.steps.base import Database, first_row
from releve.warehouse.storage.output import Output
from releve.warehouse.tables.learning import SPLITS
from releve.warehouse.tables.spatial import BUFFERS, CORRELOGRAM

# The most training samples that a default buffer may take from any fold, and from any class in it.
_MOST_OF_FOLD, _MOST_OF_CLASS = 0.4, 0.75


def write_buffered_splits(db: Database, out: Output, experiment: Experiment) -> None:
    """From the table `unbuffered`. Also writes the correlogram, the buffers, and notes on what they cost."""
    labels = db.sql(query("label_places")).to_arrow_table()
    lags = correlogram(
        centres_of(shapely.from_wkb(labels["wkb"])), labels["class_code"].to_numpy(), labels["group_code"].to_numpy()
    )
    out.write(CORRELOGRAM, [lag._asdict() for lag in lags])

    given = experiment.study.settings.validation.buffer_m
    least = _neighbours_m(db, experiment) if given is None else given
    wanted = max(least, range_m(lags)) if given is None else given
    _create_gaps(db, "unbuffered", experiment, wanted)
    limits = {"least_m": least, "wanted_m": wanted, "most_of_fold": _MOST_OF_FOLD, "most_of_class": _MOST_OF_CLASS}
    db.register("buffers", db.sql(query("buffers"), params=limits).to_arrow_table())
    db.execute(f"create temp table buffered as {query('buffered_splits')}")
    out.write(BUFFERS, db.table("buffers"))
    out.write(SPLITS, db.table("buffered"))
    notes = _notes(db, range_m(lags), wanted, least)
    out.entry.notes += [f"In {experiment.name}, {note}" for note in notes if wanted]


def buffer_breaches(db: Database, experiment: Experiment) -> list[str]:
    """Measured afresh on `splits` as it is stored."""
    if not (widest := first_row(db, "select max(buffer_m) as m from buffers")["m"]):
        return []
    _create_gaps(db, "splits", experiment, widest)
    breaches = db.sql(
        "select sample_id, gap_m, fold, repeat from gaps inner join buffers using (class) inner join places using "
        "(place) where fold > 0 and buffer_m > 0 and gap_m <= buffer_m order by all limit 100"
    )
    return [
        f"Sample {sample} trains {gap:g} m from a test sample in fold {fold} of repeat {repeat}."
        for sample, gap, fold, repeat in breaches.fetchall()
    ]


def _neighbours_m(db: Database, experiment: Experiment) -> float:
    """Just past the corner of the square of cells that touch a cell, or that smoothing mixes into it."""
    top, bottom, left, right = db.sql('select min("row"), max("row"), min(col), max(col) from samples').fetchall()[0]
    rows, cols = (side.ravel() for side in np.meshgrid(np.linspace(top, bottom, 5), np.linspace(left, right, 5)))
    grid, radius = experiment.grid, max(experiment.settings.cleaning.smoothing_radius, 1)
    centre, *corners = (
        np.array(transformer(grid.crs, experiment.study.crs).transform(*grid.centres(rows + down, cols + across)))
        for down, across in ((0, 0), (radius, radius), (radius, -radius))
    )
    return rounded(1.01 * np.linalg.norm(corners - centre, axis=1).max(), 3)


def _create_gaps(db: Database, splits: str, experiment: Experiment, most_m: float) -> None:
    """The tables `places`, which numbers the samples, and `gaps`. A gap past `most_m` may be given as infinite."""
    db.execute(
        "create temp table places as "
        "select sample_id, group_id, class, geometry, row_number() over () - 1 as place from samples"
    )
    parts = db.sql("select st_aswkb(geometry) from places order by place").to_arrow_table(100_000)[0].chunks
    shapes = map(shapely.from_wkb, parts)
    where = np.concatenate(
        [*(shapes if experiment.settings.unit == "object" else map(shapely.get_coordinates, shapes))]
    )
    db.execute("create temp table measured (repeat integer, fold integer, place bigint, gap_m double)")
    for repeat, fold in db.sql(f"select distinct repeat, fold from {splits}").fetchall():
        sides = db.sql(
            f"select place, role = 'test' as is_test from {splits} inner join places using (sample_id) "
            f"where repeat = {repeat} and fold = {fold}"
        ).fetchnumpy()
        train, test = np.sort(sides["place"][~sides["is_test"]]), sides["place"][sides["is_test"]]
        gaps = pa.table({"place": train, "gap_m": _nearest(where[train], where[test], most_m)})
        db.from_arrow(gaps).project(f"{repeat}, {fold}, place, gap_m").insert_into("measured")
    db.execute("create temp view gaps as select measured.*, class from measured inner join places using (place)")


def _nearest(own: NDArray, others: NDArray, most_m: float) -> NDArray:
    """Between points, which are rows of x and y, or between the edges of shapes."""
    from scipy.spatial import KDTree

    gaps, bound = np.full(len(own), np.inf), most_m + 0.02
    if own.ndim == 2:
        gaps = KDTree(others, balanced_tree=False).query(own, distance_upper_bound=bound)[0]
    else:
        (near, _), found = shapely.STRtree(others).query_nearest(own, bound, return_distance=True, all_matches=False)
        gaps[near] = found
    # So that a sample exactly one buffer away is within it on every machine.
    return gaps.round(6)


def _notes(db: Database, label_range_m: float, wanted_m: float, least_m: float) -> Iterator[str]:
    cost = first_row(db, "select max(buffer_m) as widest, sum(n_left_out) / sum(n_samples) as share from buffers")
    is_capped = (cost["widest"] or wanted_m) < wanted_m
    if cost["share"] or is_capped:
        agree = f"labels agree more than chance up to {label_range_m:,g} m apart. " if label_range_m else ""
        yield (
            f"{agree}{'Folds' if agree else 'folds'} do not train within {rounded(cost['widest'], 3):,g} m of their "
            f"test samples, which costs them {cost['share']:.0%} of their training samples. "
            "The map's models train on all."
            + " A wider buffer would cost too many, so accuracy far from the labels may be lower."
            * is_capped
        )
    narrower = db.sql("select class, buffer_m from buffers where buffer_m < (select max(buffer_m) from buffers)")
    if names := [f"{name} ({rounded(metres, 3):,g} m)" for name, metres in narrower.fetchall()]:
        yield f"these classes lie too close together for the whole buffer, so they may score high: {listing(names)}."
    untested = db.sql(
        "select distinct class from (from unbuffered where role = 'test' except from buffered) "
        "inner join places using (sample_id) order by class"
    )
    if names := [name for (name,) in untested.fetchall()]:
        yield (
            f"the buffer leaves some folds nothing to learn these classes from, so those folds do not test them: "
            f"{listing(names)}. Label them in more places, or lower buffer_m under [validation]."
        )
    if near := first_row(db, f"select count(*) as n from gaps where fold = 0 and gap_m <= {least_m}")["n"]:
        yield (
            f"{near:,} training samples lie within {least_m:,g} m of a test-only sample. Test-only labels have no "
            "buffer, so their score may run high unless they were placed at random."
        )
