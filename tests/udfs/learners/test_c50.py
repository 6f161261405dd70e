import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_wine, make_classification

from releve.udfs.learners.base import TrainingSet
from releve.udfs.learners.c50 import LEARNER


def fit(values, classes, balance=False, **parameters):
    features = np.array(values, np.float32).reshape(len(classes), -1)
    return LEARNER.fit(TrainingSet(features, np.array(classes), balance), parameters, 0, 1)


def predict(model, values):
    return model.classify(np.array(values, np.float32)[:, None])[0].tolist()


def r_results(shared, dataset, trials):
    table = pd.read_csv(shared / "reference/stats/c50_folds.csv")
    return table[(table.dataset == dataset) & (table.trials == trials) & (table.min_cases == 2)]


def test_accuracy_on_digits_is_within_one_and_a_half_points_of_r(shared):
    rows, classes = load_digits(return_X_y=True)
    rows, folds = rows.astype(np.float32), np.arange(len(classes)) % 5
    grid = [{"trials": trials} for trials in (1, 10, 50)]
    predicted = np.empty((len(grid), len(classes)), int)
    for is_test in folds == np.arange(5)[:, None]:
        training = TrainingSet(rows[~is_test], classes[~is_test])
        predicted[:, is_test] = LEARNER.predict_grid(training, rows[is_test], grid, 0, 1)
    for setting, found in zip(grid, predicted, strict=True):
        expected = r_results(shared, "digits", setting["trials"]).n_correct.sum() / len(classes)
        assert np.mean(found == classes) == pytest.approx(expected, abs=0.015)


def test_single_trees_on_wine_have_as_many_leaves_as_in_r(shared):
    rows, classes = load_wine(return_X_y=True)
    folds = np.arange(len(classes)) % 5
    models = [fit(rows[folds != fold], classes[folds != fold], trials=1) for fold in range(5)]
    assert [len(model.trees.leaf_size) for model in models] == r_results(shared, "wine", 1).mean_leaves.tolist()


@pytest.mark.parametrize("balance", [False, True])
def test_the_grid_predicts_exactly_what_separate_fits_do(balance):
    # Wrong labels make short runs give up on rows that longer runs still use.
    rows, classes = make_classification(800, 8, n_informative=5, n_classes=4, flip_y=0.2, random_state=0)
    rows = rows.astype(np.float32)
    rows[::11, 2] = np.nan
    training = TrainingSet(rows[:400], classes[:400] * 2, balance)
    grid = [{"trials": trials, "min_cases": cases} for trials in (12, 1, 2, 3, 5, 8) for cases in (2, 8)]
    separate = [LEARNER.load(LEARNER.fit(training, setting, 0, 1).to_arrays()) for setting in grid]
    expected = [model.classify(rows[400:])[0] for model in separate]
    np.testing.assert_array_equal(LEARNER.predict_grid(training, rows[400:], grid, 0, 2), expected)
    assert len(np.unique(expected, axis=0)) == len(grid)


def test_a_perfect_tree_stops_boosting_and_gives_its_leaf_confidence():
    model = fit(range(10), [3] * 4 + [8] * 6, trials=20)
    assert model.trees.n_trees == 1
    assert predict(model, [3.5, 3.51]) == [3, 8]
    np.testing.assert_allclose(model.classify(np.array([[0.0], [9.0]]))[1], [4.4 / 5, 6.6 / 7], rtol=1e-6)


def test_each_boosted_leaf_votes_for_one_class():
    trees = fit(*load_wine(return_X_y=True), trials=5, min_cases=8).trees
    assert (trees.n_trees, set(trees.leaf_size)) == (5, {1})


@pytest.mark.parametrize(("min_cases", "expected"), [(4, [0, 1]), (11, [1, 1])])
def test_min_cases_limits_splits(min_cases, expected):
    assert predict(fit(range(20), [0] * 4 + [1] * 16, min_cases=min_cases), [0, 19]) == expected


def test_lower_confidence_prunes_harder():
    rows, classes = make_classification(600, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0)
    sizes = [len(fit(rows, classes, trials=1, confidence=level).trees.leaf_size) for level in (0.01, 0.25, 0.9)]
    assert sizes[0] < sizes[1] < sizes[2]


@pytest.mark.parametrize(("n_low", "expected"), [(14, 0), (6, 1)])
def test_missing_values_follow_the_heavier_branch(n_low, expected):
    model = fit([*range(20), np.nan, np.nan], [0] * n_low + [1] * (20 - n_low) + [0, 1], trials=1)
    assert predict(model, [0, 19, np.nan]) == [0, 1, expected]


def test_infinite_values_are_split_off():
    model = fit([-np.inf] * 8 + [0] * 8 + [np.inf] * 8, np.repeat([0, 1, 2], 8))
    assert predict(model, [-np.inf, 0, np.inf]) == [0, 1, 2]


@pytest.mark.parametrize(("balance", "expected"), [(False, 0), (True, 1)])
def test_balancing_gives_shared_ground_to_the_rare_class(balance, expected):
    model = fit([0] * 80 + [1] * 30, [0] * 100 + [1] * 10, balance, trials=1)
    assert predict(model, [0, 1]) == [0, expected]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "classes"),
    [([1], [5]), ([1, 2, 3], [5] * 3), ([7] * 5, [5, 5, 5, 1, 1]), ([np.nan] * 5, [1, 5] * 2 + [5])],
)
def test_with_nothing_to_split_the_commonest_class_is_predicted(values, classes):
    model = fit(values, classes)
    assert predict(model, [0, np.nan]) == [5, 5]
    assert not model.used_features.size
