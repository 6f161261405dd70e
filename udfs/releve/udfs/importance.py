"""Which features matter, to a forest and to linear discriminant analysis."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.lda import Scatter
from releve.udfs.learners.base import Parameters, TrainingSet
from releve.udfs.learners.forest import LEARNER as FOREST
from releve.udfs.learners.forest import node_classes
from releve.udfs.out_of_bag import map_draws


class ForestImportance(NamedTuple):
    """Per feature, as R's randomForest defines them."""

    mda: NDArray[np.float64]
    """The mean over trees of the fall in out-of-bag accuracy when the feature is permuted."""
    mda_scaled: NDArray[np.float64]
    """`mda` over its standard error, or 0 where that is 0."""
    mdg: NDArray[np.float64]
    """The mean over trees of the fall in Gini impurity, times rows, at the feature's splits."""


class DiscriminantAnalysis(NamedTuple):
    coefficients: NDArray[np.float64]
    """(features, functions), best function first. Each has unit variance within classes, under the shrunk
    covariance, and its largest standardised coefficient is positive."""
    function_shares: NDArray[np.float64]
    """Each function's share of the variance between classes."""
    mdfc: NDArray[np.float64]
    """Per feature, the mean of its absolute standardised coefficients, weighted by the functions' shares."""
    wilks_lambda: NDArray[np.float64]
    """Per feature, its sum of squares within classes over its total. Small is good, and a constant has 1."""


def forest_importance(
    training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int, threads: int
) -> ForestImportance:
    """From the very trees that vote in the forest's `out_of_bag`. Balanced classes weigh the accuracy too."""
    weights = training.weights()

    def falls(taken: NDArray, draw_seed: int) -> tuple[NDArray | None, NDArray]:
        estimator = FOREST.grow_on_draw(training, taken, parameters, draw_seed)
        tree, left_out = estimator.tree_, taken == 0
        gini = tree.compute_feature_importances(normalize=False) * tree.weighted_n_node_samples[0]
        if not left_out.any():
            return None, gini
        rows, classes = training.features[left_out], training.classes[left_out]
        shares, answers = weights[left_out] / weights[left_out].sum(), node_classes(estimator)
        was_right = (answers[tree.apply(rows)] == classes).astype(float)
        accuracy, random = np.zeros(len(gini)), np.random.default_rng([draw_seed, 1])
        for feature in np.unique(tree.feature[tree.feature >= 0]):
            original = rows[:, feature].copy()
            random.shuffle(rows[:, feature])
            accuracy[feature] = shares @ (was_right - (answers[tree.apply(rows)] == classes))
            rows[:, feature] = original
        return accuracy, gini

    trees = [result for _, result in map_draws(falls, counts, seed, threads)]
    nothing = [np.zeros(training.features.shape[1])]
    accuracies = np.array([accuracy for accuracy, _ in trees if accuracy is not None] or nothing)
    mda, error = accuracies.mean(axis=0), accuracies.std(axis=0) / np.sqrt(len(accuracies))
    scaled = np.divide(mda, error, out=np.zeros_like(mda), where=error > 0)
    return ForestImportance(mda, scaled, np.mean([gini for _, gini in trees] or nothing, axis=0))


def discriminant_analysis(training: TrainingSet, shrinkage: float | None) -> DiscriminantAnalysis:
    """The functions behind the `lda` learner: at most one fewer than the classes. Shrinkage 0 gives MASS's."""
    scatter = Scatter(training.features, training.classes, training.balance_classes)
    between = (scatter.means - scatter.priors @ scatter.means) * np.sqrt(scatter.priors)[:, None]
    directions = scatter.solve(between, shrinkage)
    variances, mixtures = np.linalg.eigh(directions @ between.T)
    kept = np.flatnonzero(variances > 1e-9 * variances.max())[::-1][: len(scatter.classes) - 1]
    coefficients = directions.T @ mixtures[:, kept] / np.sqrt(variances[kept])
    standardised = coefficients * scatter.deviations[:, None]
    signs = np.sign(standardised[np.abs(standardised).argmax(axis=0), np.arange(len(kept))])
    shares = variances[kept] / variances[kept].sum()
    return DiscriminantAnalysis(coefficients * signs, shares, np.abs(standardised) @ shares, scatter.wilks_lambda)
