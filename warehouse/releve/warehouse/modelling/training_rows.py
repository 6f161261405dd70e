"""Which samples each model is fitted on, tuned on and calibrated on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.sql import query
from releve.udfs.sample_filter import within_percentiles
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.budget import BUDGETS, is_tuned
from releve.warehouse.modelling.samples import SampleSet

_FEWEST_OF_A_CLASS = 20

TrainTest = tuple[NDArray, NDArray]
"""Positions to train on, and to test on."""


class TrainingRows(NamedTuple):
    """The samples that one model of each learner learns from."""

    year: int | None
    """None where one model learns from all years."""
    all: NDArray
    kept: NDArray
    """Those that pass the percentile filter."""
    halves: list[TrainTest]
    """Of `all`, for tuning."""
    inner_folds: list[TrainTest]
    """Of `kept`, for calibrating and blending."""


def rows_by_year(experiment: Experiment, samples: SampleSet, rows: NDArray) -> Iterator[tuple[int | None, NDArray]]:
    """The rows of each year's models, or all rows under None."""
    if not experiment.settings.training.model_per_year:
        yield None, rows
        return
    # Corrections of a year that does not otherwise train are too few for a model, and join all.
    is_extra = ~np.isin(samples.years[rows], experiment.train_years)
    extra, rows = (rows[:0], rows) if is_extra.all() else (rows[is_extra], rows[~is_extra])
    years, classes = samples.years[rows], samples.classes[rows]
    known, positions = np.unique(years, return_inverse=True)
    counts = np.zeros((len(known), len(samples.class_names)), int)
    np.add.at(counts, (positions, classes), 1)
    for own in np.flatnonzero((counts > 0).sum(axis=1) > 1).tolist() or range(len(known)):
        # A model that did not know a class would vote against it everywhere. It takes in the whole year that has
        # most of the class, since from that class alone it would learn to tell the two years apart instead.
        used = [own]
        while (lacking := counts.any(axis=0) & ~counts[used].any(axis=0)).any():
            used.append(int(counts[:, lacking].sum(axis=1).argmax()))
        yield int(known[own]), np.union1d(rows[np.isin(positions, used)], extra)


def training_rows(
    experiment: Experiment, samples: SampleSet, year: int | None, rows: NDArray, is_ranked: bool
) -> TrainingRows:
    """A model that `is_ranked` against others needs halves to be scored on, even with nothing to tune."""
    training, budget = experiment.settings.training, BUDGETS[experiment.settings.training.budget]
    kept, halves, inner_folds = rows[_passes_filter(experiment, samples, rows)], [], []
    if is_ranked or any(map(is_tuned, experiment.settings.learners.values())):
        firsts = _folds(experiment, samples, rows, 2, budget.halves, only_first=True)
        halves = [(train[_passes_filter(experiment, samples, rows[train])], test) for train, test in firsts]
    if training.calibrate or training.combine == "blend":
        folds, classes = _folds(experiment, samples, kept, budget.inner_folds, 1), samples.classes[kept]
        inner_folds = [(train[thinned(classes[train], budget.inner_rows)], test) for train, test in folds]
    return TrainingRows(year, rows, kept, halves, inner_folds)


def thinned(classes: NDArray, most: int | None) -> NDArray | slice:
    """About `most` positions, taken evenly within each class, so that their shares hold and none is lost."""
    if most is None or len(classes) <= most:
        return slice(None)
    members = [np.flatnonzero(classes == code) for code in np.unique(classes)]
    sizes = [max(round(most * len(own) / len(classes)), min(len(own), _FEWEST_OF_A_CLASS)) for own in members]
    taken = [own[np.linspace(0, len(own) - 1, size).astype(int)] for own, size in zip(members, sizes, strict=True)]
    return np.sort(np.concatenate(taken))


def _passes_filter(experiment: Experiment, samples: SampleSet, rows: NDArray) -> NDArray[np.bool_]:
    limits = experiment.settings.training.percentile_filter
    if limits is None:
        return np.ones(len(rows), bool)
    strata = samples.years[rows].astype(np.int64) * len(samples.class_names) + samples.classes[rows]
    return within_percentiles(samples.features[rows], strata, *limits)


def _folds(
    experiment: Experiment, samples: SampleSet, rows: NDArray, folds: int, repeats: int, only_first: bool = False
) -> list[TrainTest]:
    """Whole groups, as in the outer folds."""
    import pyarrow as pa

    groups, seed = samples.groups[rows], experiment.study.settings.seed
    with experiment.study.cursor() as db:
        db.register("group_classes", pa.table({"group_id": groups, "class": samples.classes[rows]}))
        dealt = db.sql(query("folds"), params={"folds": folds, "repeats": repeats, "seed": seed}).fetchnumpy()
    tests = (
        np.isin(groups, dealt["group_id"][(dealt["repeat"] == repeat) & (dealt["fold"] == fold)])
        for repeat in range(1, repeats + 1)
        for fold in range(1, 2 if only_first else folds + 1)
    )
    return [(np.flatnonzero(~own), np.flatnonzero(own)) for own in tests if own.any() and not own.all()]
