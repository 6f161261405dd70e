import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from releve.udfs.svm import SupportVectorMachine


def fitted(n_classes, **options):
    """An SVC on features far from the origin, and rows that it has not seen with their classes."""
    rows, codes = make_classification(
        1500, 9, n_informative=6, n_classes=n_classes, n_clusters_per_class=1, shift=20, random_state=1
    )
    names = np.array([f"habitat {code}" for code in codes])
    return SVC(**options).fit(rows[:500], names[:500]), rows[500:], names[500:]


@pytest.mark.parametrize("n_classes", [2, 3, 13])
@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": "auto", "C": 30}, {"gamma": 3}, {"break_ties": True}, {"kernel": "linear", "C": 0.1}],
    ids=str,
)
def test_classes_are_those_of_scikit_learn(n_classes, options):
    estimator, rows, _ = fitted(n_classes, **options)
    model = SupportVectorMachine.from_estimator(estimator)
    expected = estimator.predict(rows)
    probabilities = model.predict_proba(rows)
    assert (model.classify(rows)[0] == expected).all()
    assert (model.classes[probabilities.argmax(axis=1)] == expected).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 6])
def test_rows_closer_to_a_boundary_than_float32_can_tell(n_classes):
    estimator, rows, _ = fitted(n_classes, C=100)
    near, far = rows[:150].copy(), rows[150:300].copy()
    sides = estimator.predict(near)
    for _ in range(26):
        middle = (near + far) / 2
        is_near = estimator.predict(middle) == sides
        near[is_near], far[~is_near] = middle[is_near], middle[~is_near]
    edges = np.vstack([near, far])
    assert (estimator.predict(far) != sides).sum() > 30
    assert (SupportVectorMachine.from_estimator(estimator).classify(edges)[0] == estimator.predict(edges)).all()


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
@pytest.mark.parametrize("n_classes", [2, 7])
def test_platt_probabilities_are_those_of_scikit_learn(n_classes):
    estimator, rows, _ = fitted(n_classes, probability=True, random_state=0)
    model = SupportVectorMachine.from_estimator(estimator)
    np.testing.assert_allclose(model.predict_proba(rows), estimator.predict_proba(rows), atol=1e-8)
    assert (model.classify(rows)[0] == estimator.predict(rows)).all()


def test_two_class_probability_is_a_sigmoid_of_the_margin():
    estimator, rows, _ = fitted(2)
    expected = 1 / (1 + np.exp(-4 * estimator.decision_function(rows)))
    found = SupportVectorMachine.from_estimator(estimator).predict_proba(rows)[:, 1]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore:The `probability` parameter")
def test_confidence_tells_right_answers_from_wrong_about_as_well_as_platt_scaling():
    estimator, rows, truth = fitted(8, gamma="auto")
    predicted, confidence = SupportVectorMachine.from_estimator(estimator).classify(rows)
    platt = fitted(8, gamma="auto", probability=True, random_state=0)[0].predict_proba(rows).max(axis=1)
    assert roc_auc_score(predicted == truth, confidence) > roc_auc_score(predicted == truth, platt) - 0.02


def test_a_row_scores_the_same_in_any_batch_and_memory_order():
    estimator, rows, _ = fitted(5)
    model = SupportVectorMachine.from_estimator(estimator)
    whole = model.predict_proba(np.asfortranarray(np.tile(rows, (3, 1))))
    for part in (slice(0, 0), slice(7, 8), slice(13, 700)):
        np.testing.assert_array_equal(model.predict_proba(rows[part]), whole[2000:][part])


@pytest.mark.filterwarnings("error")
def test_missing_values_take_the_centre_and_wild_values_score_as_in_scikit_learn():
    estimator, rows, _ = fitted(4)
    model = SupportVectorMachine.from_estimator(estimator)
    rows = rows[:6]
    rows[:, 2] = [1e3, -1e9, 3e38, np.nan, np.inf, -np.inf]
    filled = np.where(np.isfinite(rows), rows, estimator.support_vectors_.mean(axis=0))
    predicted, confidence = model.classify(rows)
    assert (predicted == estimator.predict(filled)).all()
    assert np.isfinite(confidence).all()


def test_an_estimator_fitted_on_a_sparse_matrix():
    _, rows, names = fitted(3)
    estimator = SVC().fit(sparse.csr_matrix(rows[:200]), names[:200])
    assert (SupportVectorMachine.from_estimator(estimator).classify(rows)[0] == estimator.predict(rows)).all()


def test_other_kernels_and_other_widths_are_refused():
    with pytest.raises(ValueError, match="kernel='poly'"):
        SupportVectorMachine.from_estimator(fitted(2, kernel="poly")[0])
    with pytest.raises(ValueError, match="rows of 9 features"):
        SupportVectorMachine.from_estimator(fitted(2)[0]).classify(np.zeros((4, 1)))


def test_a_stored_model_scores_without_scikit_learn(tmp_path):
    estimator, rows, _ = fitted(3)
    np.savez(tmp_path / "svm.npz", rows=rows[:20], **SupportVectorMachine.from_estimator(estimator).to_arrays())
    script = (
        "import sys, numpy; from releve.udfs.learners import learner; arrays = numpy.load('svm.npz');"
        "print(*learner('svm').load(arrays).classify(arrays['rows'])[0], 'sklearn' in sys.modules, sep=',')"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip().split(",") == [*estimator.predict(rows[:20]), "False"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("vectors", lambda array: array[:-1]),
        ("vector_counts", lambda array: array + 1),
        ("vector_counts", lambda array: array * 1.0),
        ("weights", lambda array: array * np.nan),
        ("classes", lambda array: array[:-1]),
        ("platt", lambda array: np.ones((2, 1))),
        ("scale", None),
    ],
)
def test_damaged_arrays_are_refused(name, damage):
    arrays = SupportVectorMachine.from_estimator(fitted(3)[0]).to_arrays()
    original = arrays.pop(name)
    with pytest.raises(ValueError, match="stored SVM"):
        SupportVectorMachine.from_arrays(arrays | ({name: damage(original)} if damage else {}))
