"""Selecting among the candidate features, and the tables that show how it went."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import TrainingSet
from releve.warehouse.modelling.budget import BUDGETS
from releve.warehouse.modelling.samples import SampleSet
from releve.warehouse.settings.experiment import TrainingSettings
from releve.warehouse.tables.declaration import Table
from releve.warehouse.tables.learning import SELECTED_FEATURES, SEPARATING_FEATURES

_MOST_PER_PAIR = 6
Tables = dict[Table, list[dict[str, Any]]]


class Selected(NamedTuple):
    columns: NDArray[np.intp]
    """Rising."""
    tables: Tables


def select_features(samples: SampleSet, rows: NDArray, settings: TrainingSettings, seed: int, threads: int) -> Selected:
    if settings.selection == "none":
        return Selected(np.arange(len(samples.feature_names)), {})
    method = {"vsurf": _by_vsurf, "sffs": _by_sffs}[settings.selection]
    training = TrainingSet(samples.features[rows], samples.classes[rows], settings.balance_classes)
    kept, tables = method(samples, training, samples.groups[rows], settings, seed, threads)
    return Selected(np.sort(np.asarray(kept, np.intp)), tables)


def _by_vsurf(
    samples: SampleSet, training: TrainingSet, groups: NDArray, settings: TrainingSettings, seed: int, threads: int
) -> tuple[Sequence[int], Tables]:
    from releve.udfs.vsurf import vsurf

    found = vsurf(training, samples.group_names[groups], BUDGETS[settings.budget].selection, seed, threads)
    kept = [column for column in found.ranking if column in found.selected][: settings.max_selected]
    ranked = [
        {
            "rank": rank,
            "feature": samples.feature_names[column],
            "importance": float(found.importance[column]),
            "importance_spread": float(found.importance_spread[column]),
            "passed_threshold": column in found.thresholded,
            "passed_interpretation": column in found.interpreted,
            "is_selected": column in kept,
        }
        for rank, column in enumerate(found.ranking, 1)
    ]
    return kept, {SELECTED_FEATURES: ranked}


def _by_sffs(
    samples: SampleSet, training: TrainingSet, groups: NDArray, settings: TrainingSettings, seed: int, threads: int
) -> tuple[Sequence[int], Tables]:
    from releve.udfs.sffs import sffs

    found = sffs(training.features, training.classes, groups, _MOST_PER_PAIR, seed, threads)
    kept = list(found.ranking)[: settings.max_selected]
    ranked = [
        {
            "rank": rank,
            "feature": samples.feature_names[column],
            "importance": sum(column in columns for _, _, columns, _ in found.pairs),
            **dict.fromkeys(("importance_spread", "passed_threshold", "passed_interpretation")),
            "is_selected": column in kept,
        }
        for rank, column in enumerate(found.ranking, 1)
    ]
    separating = [
        {
            "class": samples.class_names[first],
            "other_class": samples.class_names[second],
            "position": position,
            "feature": samples.feature_names[column],
            "hellinger_distance": float(distance),
        }
        for first, second, columns, distances in found.pairs
        for position, (column, distance) in enumerate(zip(columns, distances, strict=True), 1)
    ]
    return kept, {SELECTED_FEATURES: ranked, SEPARATING_FEATURES: separating}
