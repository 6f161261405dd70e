import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from releve.udfs.learners import svm
from releve.udfs.learners.base import TrainingSet
from releve.udfs.learners.svm import LEARNER

GRID = [{"c": c, "gamma": gamma} for gamma in (0.02, 1) for c in (10, 0.01, 1)] + [{}]


@pytest.fixture
def data():
    """Training rows, their unevenly frequent classes with gaps in the codes, and other rows."""
    rows, codes = make_classification(
        900, 6, n_informative=4, n_classes=4, weights=[0.6, 0.25, 0.1], scale=None, random_state=0
    )
    rows = rows.astype(np.float32)
    return rows[:400], codes[:400] * 3 + 2, rows[400:]


@pytest.mark.parametrize("balance", [False, True])
def test_it_is_an_svc_on_standardised_features_with_means_for_missing_values(data, balance):
    rows, classes, others = data
    rows[::7, 1] = others[::5, 1] = others[::9, 3] = np.nan
    mean, deviation = np.nanmean(rows, axis=0, dtype=float), np.nanstd(rows, axis=0, ddof=1, dtype=float)
    peer = SVC(C=3, gamma=1 / 6, class_weight="balanced" if balance else None)
    peer.fit(np.nan_to_num((rows - mean) / deviation), classes)
    model = LEARNER.load(LEARNER.fit(TrainingSet(rows, classes, balance), {"c": 3}, 0, 1).to_arrays())
    assert (model.classify(others)[0] == peer.predict(np.nan_to_num((others - mean) / deviation))).all()


@pytest.mark.filterwarnings("error")
def test_constant_and_empty_columns_play_no_part(data):
    rows, classes, others = data
    padded = np.column_stack([rows, np.full(400, 0.1), np.full(400, np.nan)]).astype(np.float32)
    plain, model = (LEARNER.fit(TrainingSet(x, classes), {"gamma": 0.2}, 0, 1) for x in (rows, padded))
    anything = np.column_stack([others, np.full(500, 1e30), np.full(500, np.inf)])
    assert model.used_features.tolist() == [0, 1, 2, 3, 4, 5]
    np.testing.assert_allclose(model.predict_proba(anything), plain.predict_proba(others), atol=1e-5)


@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_single_class(data, n_rows):
    rows, _, others = data
    training = TrainingSet(rows[:n_rows], np.full(n_rows, 7))
    predicted, confidence = LEARNER.load(LEARNER.fit(training, {}, 0, 1).to_arrays()).classify(others)
    assert (set(predicted), set(confidence)) == ({7}, {1})
    assert np.unique(LEARNER.predict_grid(training, others, GRID, 0, 1)).tolist() == [7]


@pytest.mark.parametrize("balance", [False, True])
def test_the_grid_predicts_what_libsvm_does_on_any_number_of_threads(data, balance):
    rows, classes, others = data
    rows[200:230] = rows[:30]  # the same pixel twice, often with two labels
    training = TrainingSet(rows, classes, balance)
    shared = LEARNER.predict_grid(training, others, GRID, 0, 1)
    for setting, predicted in zip(GRID, shared, strict=True):
        assert np.mean(predicted == LEARNER.fit(training, setting, 0, 1).classify(others)[0]) >= 0.99, setting
    np.testing.assert_array_equal(shared, LEARNER.predict_grid(training, others, GRID, 0, 3))


def test_a_kernel_too_large_for_memory_is_never_built(data, monkeypatch):
    rows, classes, others = data
    training = TrainingSet(rows, classes)
    monkeypatch.setattr(svm, "PATH_BYTES", 100_000)
    monkeypatch.delattr(svm, "radial_kernel")
    [predicted] = LEARNER.predict_grid(training, others, GRID[:1], 0, 1)
    assert (predicted == LEARNER.fit(training, GRID[0], 0, 1).classify(others)[0]).all()
