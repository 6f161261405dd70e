import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from releve.udfs.learners import learner
from releve.udfs.learners.base import Parameter, TrainingSet
from releve.udfs.tuning import search

CLASSES = np.tile([0, 0, 0, 1], 50)
HALF = (np.arange(100), np.arange(100, 200))


class Scripted:
    """A learner that gets the test rows wrong that it is told to, and counts its fits."""

    parameters = dict.fromkeys(["rounds", "depth", "width", "min_size"], Parameter(1, 0, 99, True, ""))
    sharing_a_fit = ("rounds",)

    def __init__(self, wrong_rows=lambda setting: []):
        self.wrong_rows, self.n_fits = wrong_rows, 0

    def predict_grid(self, training, features, grid, seed, threads):
        self.n_fits += len({str({**setting, "rounds": 0}) for setting in grid})
        return [features[:, 0] ^ np.isin(range(100), self.wrong_rows(setting)) for setting in grid]

    def search(self, grid, max_fits=None, n_halves=3):
        training = TrainingSet(CLASSES[:, None], CLASSES)
        return search(self, training, [HALF] * n_halves, grid, max_fits, 0, 1)


@pytest.fixture(scope="module")
def problem():
    rows, classes = make_classification(400, 6, n_informative=4, n_classes=3, random_state=0)
    halves = list(StratifiedShuffleSplit(3, test_size=0.5, random_state=0).split(rows, classes))
    return TrainingSet(rows.astype(np.float32), classes), halves


def test_the_full_grid_scores_as_grid_search_cv_does(problem):
    training, halves = problem
    found = search(learner("svm"), training, halves, {"c": [0.3, 5], "gamma": [0.01, 0.3]}, None, 0, 1)
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {"svc__C": [0.3, 5], "svc__gamma": [0.01, 0.3]},
        scoring={"accuracy": "accuracy", "kappa": make_scorer(cohen_kappa_score)},
        refit="accuracy",
        cv=halves,
    ).fit(training.features, training.classes)
    settings = [{"c": each["svc__C"], "gamma": each["svc__gamma"]} for each in peer.cv_results_["params"]]
    assert found.best == settings[peer.best_index_]
    assert len(found.scores) == 12
    for setting, repeat, *scores in found.scores:
        expected = [peer.cv_results_[f"split{repeat}_test_{name}"] for name in ("accuracy", "kappa")]
        assert scores == pytest.approx(np.array(expected)[:, settings.index(setting)], abs=0.01)


@pytest.mark.parametrize(
    ("name", "grid"), [("svm", {"c": [1, 9], "gamma": [0.01, 0.1, 1]}), ("c50", {"min_cases": [1, 4, 8]})]
)
def test_threads_change_nothing(problem, name, grid):
    assert search(learner(name), *problem, grid, 5, 0, 1) == search(learner(name), *problem, grid, 5, 0, 3)


def test_kappa_settles_equal_accuracy():
    # Row 3 is of the rare class, and missing it costs more kappa than mistaking row 0 for that class.
    scripted = Scripted(lambda setting: [3] if setting["depth"] == 1 else [0])
    assert scripted.search({"depth": [1, 2]}).best == {"depth": 2}


def test_ties_go_to_the_simplest_setting_and_fixed_parameters_are_kept():
    found = Scripted().search({"rounds": [9, 3, 3, 5], "min_size": [2, 8, 4], "depth": [6]})
    assert found.best == {"rounds": 3, "min_size": 8, "depth": 6}
    assert len(found.scores) == 3 * 3 * 3


@given(st.integers(1, 80), st.integers(1, 8), st.integers(1, 6), st.integers(1, 5))
def test_a_budget_is_never_exceeded_and_the_best_setting_tried_wins(max_fits, n_halves, n_depths, n_widths):
    def n_wrong(setting):
        return abs(setting["depth"] - 2) * 20 + abs(setting["width"] - 3) * 2 + (setting["rounds"] == 1)

    scripted = Scripted(lambda setting: range(n_wrong(setting)))
    grid = {"rounds": [1, 2], "depth": range(n_depths), "width": range(n_widths)}
    found = scripted.search(grid, max_fits, n_halves)
    assert 1 <= scripted.n_fits <= max_fits
    assert len(found.scores) == 2 * scripted.n_fits
    assert n_wrong(found.best) == min(n_wrong(score.setting) for score in found.scores)


def test_halving_spends_its_fits_on_the_better_candidates():
    found = Scripted(lambda setting: range(setting["depth"])).search({"depth": range(8)}, 14, n_halves=30)
    assert np.bincount([score.setting["depth"] for score in found.scores]).tolist() == [
        3,
        3,
        2,
        2,
        1,
        1,
        1,
        1,
    ]


def test_a_small_budget_reaches_every_quarter_of_a_large_grid():
    found = Scripted().search({"depth": range(14), "width": range(14)}, 14)
    assert len({(score.setting["depth"] // 7, score.setting["width"] // 7) for score in found.scores}) == 4


def test_a_budget_that_covers_the_grid_scores_all_of_it():
    assert Scripted().search({"depth": [1, 2, 3]}, 9) == Scripted().search({"depth": [1, 2, 3]})


@pytest.mark.parametrize(("grid", "max_fits", "n_fits"), [({}, 20, 0), ({}, None, 10), ({"rounds": [1, 2]}, 20, 2)])
def test_a_budget_is_not_wasted_where_there_is_little_to_choose(grid, max_fits, n_fits):
    scripted = Scripted()
    assert scripted.search(grid | {"depth": [4]}, max_fits, n_halves=10).best["depth"] == 4
    assert scripted.n_fits == n_fits


def test_a_single_class_has_a_kappa_of_zero():
    training = TrainingSet(np.zeros((200, 1), int), np.zeros(200, int))
    assert search(Scripted(), training, [HALF], {}, None, 0, 1).scores == [({}, 0, 1, 0)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"dept": [1]}}, "no dept"),
        ({"grid": {"depth": []}}, "no values for depth"),
        ({"grid": {}, "n_halves": 0}, "at least one half"),
        ({"grid": {}, "max_fits": 0}, "at least one fit"),
    ],
)
def test_impossible_searches_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        Scripted().search(**arguments)
