"""Gradient-boosted trees, as in "LightGBM: A Highly Efficient Gradient Boosting Decision Tree"."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.model import Model


class LightGBMLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "rounds": Parameter(100, 1, 10_000, True, "Boosting rounds. Each adds a tree for every class."),
        "learning_rate": Parameter(0.1, 0.001, 1, False, "How much of each round's correction is applied."),
        "leaves": Parameter(15, 2, 4_096, True, "The most leaves in a tree."),
        "min_leaf_size": Parameter(
            None,
            1,
            100_000,
            True,
            "The fewest training rows in a leaf. By default a quarter of the mean class size, from 1 to 20.",
        ),
        "feature_share": Parameter(0.3, 0.001, 1, False, "The share of the features tried at each split."),
    }
    sharing_a_fit = ("rounds",)

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        settings = self.with_defaults(parameters)
        return next(_stages(training, settings, [int(settings["rounds"])], seed, threads))

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        from releve.udfs.trees.boosted import BoostedTrees

        return BoostedTrees.from_arrays(arrays)

    def predict_grid(
        self, training: TrainingSet, features: NDArray, grid: Sequence[Parameters], seed: int, threads: int
    ) -> list[NDArray]:
        """Settings that differ only in `rounds` are stages of one model."""
        rounds_by_others: dict[frozenset, dict[int, int]] = defaultdict(dict)
        for place, settings in enumerate(map(self.with_defaults, grid)):
            rounds = int(settings.pop("rounds"))
            rounds_by_others[frozenset(settings.items())][place] = rounds
        predicted: dict[int, NDArray] = {}
        for others, stages in rounds_by_others.items():
            models = _stages(training, dict(others), list(stages.values()), seed, threads)
            predicted |= {place: model.classify(features)[0] for place, model in zip(stages, models, strict=True)}
        return [predicted[place] for place in range(len(grid))]


def _stages(
    training: TrainingSet, settings: Parameters, stages: Sequence[int], seed: int, threads: int
) -> Iterator[Model]:
    """The model after each of these numbers of rounds."""
    import lightgbm

    from releve.udfs.trees.boosted import BoostedTrees

    classes, codes = np.unique(training.classes, return_inverse=True)
    objective = {"objective": "multiclass", "num_class": len(classes)} if len(classes) > 2 else {"objective": "binary"}
    # LightGBM's own 20 rows a leaf would leave a small survey without a single split.
    min_leaf_size = settings.get("min_leaf_size", np.clip(len(codes) / len(classes) / 4, 1, 20))
    options = {
        **objective,
        "learning_rate": settings["learning_rate"],
        "num_leaves": int(settings["leaves"]),
        "min_data_in_leaf": int(min_leaf_size),
        "feature_fraction_bynode": settings["feature_share"],
        # Random thresholds overfit a small survey much less than the best ones.
        "extra_trees": True,
        "min_data_in_bin": 1,
        # Unbounded, the first steps for a rare class are so large that boosting can diverge.
        "max_delta_step": 4,
        # LightGBM's seed is a signed 32-bit number.
        "seed": seed % 2**31,
        "num_threads": threads,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    rows = lightgbm.Dataset(training.features, codes, weight=training.weights())
    booster = lightgbm.train(options, rows, max(stages), keep_training_booster=True)
    for rounds in stages:
        yield BoostedTrees.from_text(booster.model_to_string(rounds), classes, nan_follows_majority=True)


LEARNER = LightGBMLearner()
