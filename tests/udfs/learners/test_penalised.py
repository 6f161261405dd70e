import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet

pytestmark = pytest.mark.filterwarnings("error")
NAMES = ["logistic_l1", "logistic_l2", "linear_svm"]


def spectra(n_rows=150, n_bands=8, n_classes=3, noise=0.5):
    random = np.random.default_rng(0)
    classes = np.minimum(random.integers(0, n_classes + 1, n_rows), n_classes - 1)
    causes = random.normal(size=(n_classes, 3))[classes] + random.normal(size=(n_rows, 3))
    features = causes @ random.normal(size=(3, n_bands)) + random.normal(0, noise, (n_rows, n_bands))
    return (100 * features + 1000).astype(np.float32), classes


def peer_terms(name, c, rows, classes, weights):
    if name == "logistic_l1":
        # liblinear penalises the intercept, unless its column is very large.
        peer = LogisticRegression(
            C=c, l1_ratio=1, solver="liblinear", intercept_scaling=1e3, tol=1e-7, max_iter=1000, random_state=0
        )
        wanted = np.unique(classes)[int(classes.max() == 1) :]
        peers = [clone(peer).fit(rows, classes == k, weights) for k in wanted]
        return np.vstack([one.coef_ for one in peers]), np.hstack([one.intercept_ for one in peers])
    peer = LinearSVC(C=c, dual=False, tol=1e-9) if name == "linear_svm" else LogisticRegression(C=c, solver="newton-cg")
    peer.set_params(tol=1e-8).fit(rows, classes, weights)
    return peer.coef_, peer.intercept_


def objective(name, c, rows, classes, weights, slopes, intercepts):
    logits = rows @ slopes.T + intercepts
    signs = np.where(classes[:, None] == np.unique(classes)[-len(slopes) :], 1, -1)
    if name == "linear_svm":
        return (
            c * weights @ (np.maximum(1 - signs * logits, 0) ** 2).sum(1)
            + ((slopes**2).sum() + intercepts @ intercepts) / 2
        )
    if name == "logistic_l2" and len(slopes) > 1:
        losses = np.logaddexp.reduce(logits, axis=1) - logits[signs > 0]
    else:
        losses = np.logaddexp(0, -signs * logits).sum(axis=1)
    return c * weights @ losses + (np.abs(slopes).sum() if name == "logistic_l1" else (slopes**2).sum() / 2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("c", "shape", "balanced"),
    [(0.05, (150, 8, 3), False), (1, (150, 8, 2), True), (1000, (150, 8, 4), True), (5, (30, 50, 3), False)],
)
def test_it_reaches_the_objective_and_the_classes_of_scikit_learn(name, c, shape, balanced):
    features, classes = spectra(*shape)
    training = TrainingSet(features, classes, balanced)
    deviations = features.std(axis=0, ddof=1, dtype=float)
    rows = (features - features.mean(axis=0, dtype=float)) / deviations
    problem = name, c, rows, classes, training.weights()
    model = learner(name).fit(training, {"c": c}, 0, 1)
    ours, theirs = (model.weights * deviations, model.intercepts), peer_terms(*problem)
    logits = rows @ theirs[0].T + theirs[1]
    if shape[2] == 2:
        ours, logits = [np.diff(terms, axis=0) for terms in ours], np.hstack([-logits, logits]) / 2
    assert objective(*problem, *ours) == pytest.approx(objective(*problem, *theirs), rel=1e-4)
    assert np.mean(model.classify(features)[0] == logits.argmax(axis=1)) > 0.99
    assert model.scores(features) == pytest.approx(logits, abs=0.1, rel=0.02)


@pytest.mark.parametrize("name", NAMES)
def test_a_grid_predicts_what_separate_fits_do_on_collinear_bands(name):
    features, classes = spectra(300, 60, noise=0.01)
    training, grid = TrainingSet(features[:200], classes[:200]), [{"c": c} for c in (10_000, 0.01, 5, 5)]
    for setting, shared in zip(grid, learner(name).predict_grid(training, features, grid, 0, 1), strict=True):
        assert np.mean(shared == learner(name).fit(training, setting, 0, 1).classify(features)[0]) > 0.99


@pytest.mark.parametrize("name", NAMES)
def test_gaps_constants_copies_and_absent_classes(name):
    features, classes = spectra()
    features[:, 0], features[:, 1], features[:, 2], features[::7, 3] = 0.1, np.nan, features[:, 4], np.nan
    model = learner(name).fit(TrainingSet(features, classes * 3 + 1), {}, 0, 1)
    assert model.classes.tolist() == [1, 4, 7]
    assert not {0, 1} & set(model.used_features)
    filled = np.where(np.isnan(features), np.nanmean(features[:, 3]), features)
    assert learner(name).load(model.to_arrays()).scores(features) == pytest.approx(model.scores(filled), abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_with_nothing_to_learn_it_gives_the_commonest_class(name):
    features, classes = spectra()
    predicted, confidence = learner(name).fit(TrainingSet(features, classes * 0 + 5), {}, 0, 1).classify(features)
    assert (set(predicted), set(confidence)) == ({5}, {1})
    assert set(learner(name).fit(TrainingSet(features * 0, classes), {}, 0, 1).classify(features)[0]) == {2}
