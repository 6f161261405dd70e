import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet
from tree_samples import coarse_rows

SMALL = {"forest": {"trees": 20}, "lightgbm": {"rounds": 20}}
GRIDS = {
    "forest": [
        {"trees": trees, "min_node_size": size, **tried}
        for trees in (28, 2)
        for size in (1, 5)
        for tried in ({}, {"split_features": 9})
    ],
    "lightgbm": [{"rounds": rounds, **leaves} for rounds in (8, 2) for leaves in ({}, {"leaves": 2})],
}
either = pytest.mark.parametrize("name", SMALL)


def training_set(*arguments, **options):
    features, classes = coarse_rows(*arguments, **options)
    return TrainingSet(features.astype(np.float32), 2 * classes + 1)


def fit(name, training, seed=0, threads=1):
    return learner(name).fit(training, SMALL[name], seed, threads)


@pytest.mark.parametrize("batch_bytes", [40_000, 10**9])
def test_the_forest_is_scikit_learns_in_batches_of_any_size(batch_bytes, monkeypatch):
    monkeypatch.setattr("releve.udfs.learners.forest._BATCH_BYTES", batch_bytes)
    training, rows = training_set(0, 150, missing=0.2), training_set(1, 300, missing=0.2).features
    peer = RandomForestClassifier(20, random_state=0).fit(training.features, training.classes)
    classes, confidence = fit("forest", training).classify(rows)
    assert np.array_equal(classes, peer.predict(rows))
    np.testing.assert_allclose(confidence, peer.predict_proba(rows).max(axis=1), rtol=1e-6)


def test_a_node_size_is_the_largest_node_that_stays_whole():
    # With one feature no split is random, so cutting a tree short must equal growing it short.
    random = np.random.default_rng(0)
    training = TrainingSet(random.random((200, 1), np.float32), random.integers(3, size=200))
    model = learner("forest").fit(training, {"trees": 5, "min_node_size": 5}, 0, 1)
    peer = RandomForestClassifier(5, min_samples_split=6, random_state=0)
    expected = peer.fit(training.features, training.classes).predict_proba(training.features)
    np.testing.assert_allclose(model.predict_proba(training.features), expected)


def test_lightgbm_learns_a_small_survey_as_well_as_a_forest():
    features, classes = load_digits(return_X_y=True)
    training = TrainingSet(features[:60].astype(np.float32), classes[:60])
    peer = RandomForestClassifier(50, random_state=0).fit(training.features, training.classes)
    predicted, _ = learner("lightgbm").fit(training, {}, 0, 1).classify(features[60:])
    assert (predicted == classes[60:]).mean() > peer.score(features[60:], classes[60:]) - 0.03


@either
def test_a_grid_predicts_what_separate_fits_do(name):
    training, rows = training_set(0, 150, missing=0.1), training_set(1, 300, missing=0.1).features
    shared = learner(name).predict_grid(training, rows, GRIDS[name], 3, 1)
    assert np.array_equal(shared, [learner(name).fit(training, each, 3, 1).classify(rows)[0] for each in GRIDS[name]])
    assert len(np.unique(shared, axis=0)) == len(shared)


@either
def test_the_model_depends_on_the_seed_and_not_on_threads(name):
    training = training_set(0, 3000)
    training.features[:] += np.random.default_rng(0).random(training.features.shape)
    first, threaded, reseeded = (
        learner(name).fit(training, GRIDS[name][0], seed, threads).to_arrays()
        for seed, threads in [(2**32 - 1, 1), (2**32 - 1, 2), (1, 1)]
    )
    np.testing.assert_equal(threaded, first)
    assert not np.array_equal(reseeded["threshold"], first["threshold"])


@either
@pytest.mark.parametrize("n_rows", [1, 30])
def test_one_class_is_predicted_everywhere(name, n_rows):
    model = fit(name, training_set(0, n_rows, n_classes=1))
    classes, confidence = learner(name).load(model.to_arrays()).classify(training_set(1, 5).features)
    assert classes.tolist() == [1] * 5
    assert confidence.tolist() == [1] * 5


@either
def test_empty_columns_are_not_used_and_nothing_is_printed(name, capfd):
    training = training_set(0, 100, missing=0.2)
    training.features[:, 1] = np.nan
    assert fit(name, training).used_features.tolist() == [0, 2, 3]
    training.features[:] = np.nan
    shares = np.unique(training.classes, return_counts=True)[1] / 100
    np.testing.assert_allclose(fit(name, training).predict_proba(training.features)[0], shares, atol=0.03)
    assert capfd.readouterr() == ("", "")


@either
def test_a_gap_unseen_in_training_is_not_read_as_zero(name):
    ndvi = np.r_[np.linspace(0, 0.1, 20), np.linspace(0.6, 0.7, 80)].astype(np.float32)
    model = fit(name, TrainingSet(ndvi[:, None], (ndvi > 0.5).astype(int)))
    assert model.classify(np.float32([[0], [np.nan]]))[0].tolist() == [0, 1]


@either
def test_balancing_gives_a_rare_class_an_even_chance(name):
    blank, classes = np.zeros((200, 1), np.float32), np.repeat([0, 1], [180, 20])
    plain, balanced = (fit(name, TrainingSet(blank, classes, balance)) for balance in (False, True))
    assert plain.predict_proba(blank)[0, 1] == pytest.approx(0.1, abs=0.03)
    assert balanced.predict_proba(blank)[0, 1] == pytest.approx(0.5, abs=0.03)


def test_stored_models_score_without_the_libraries_that_fitted_them(tmp_path):
    training = training_set(0, 100, missing=0.1)
    for name in SMALL:
        model = fit(name, training)
        expected = model.predict_proba(training.features)
        np.savez(tmp_path / name, rows=training.features, expected=expected, **model.to_arrays())
    script = """
import sys
import numpy as np
from releve.udfs.learners import learner
for name in ("forest", "lightgbm"):
    arrays = np.load(f"{sys.argv[1]}/{name}.npz")
    assert np.array_equal(learner(name).load(arrays).predict_proba(arrays["rows"]), arrays["expected"])
assert not {"sklearn", "lightgbm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
