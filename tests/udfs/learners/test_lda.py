import numpy as np
import pytest
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from r_reference import r_result, r_training
from releve.udfs.learners.base import TrainingSet
from releve.udfs.learners.lda import LEARNER

pytestmark = pytest.mark.filterwarnings("error")


def spectra(n_rows, n_bands):
    """Simulated rows with correlated bands and uneven classes to train on, and 600 others with their classes."""
    random = np.random.default_rng(0)
    codes = random.choice(3, n_rows + 600, p=[0.6, 0.3, 0.1])
    noise = random.normal(size=(len(codes), n_bands))
    rows = noise.cumsum(axis=1) / 4 + noise[:, ::-1] + random.normal(size=(3, n_bands))[codes] * 3 / n_bands**0.5
    rows, classes = (rows * random.uniform(1, 100, n_bands) + 1000).astype(np.float32), codes * 3 + 2
    return rows[:n_rows], classes[:n_rows], rows[n_rows:], classes[n_rows:]


def fit(rows, classes, balance=False, **parameters):
    return LEARNER.load(LEARNER.fit(TrainingSet(rows, classes, balance), parameters, 0, 1).to_arrays())


def test_posteriors_and_leave_one_out_classes_are_those_of_mass(shared):
    training, expected = r_training(shared), r_result(shared, "lda_predictions")
    posteriors = fit(training.features, training.classes, shrinkage=0).predict_proba(training.features)
    np.testing.assert_allclose(posteriors, expected.filter(like="p_"), atol=2e-6)
    votes = LEARNER.out_of_bag(training, 1 - np.eye(240, dtype=np.uint8), {"shrinkage": 0}, 0, 1)
    assert ["abcd"[code] for code in votes.diagonal()] == expected.predicted_loo.tolist()


@pytest.mark.parametrize("balance", [False, True])
def test_without_shrinkage_it_is_scikit_learns_but_for_the_divisor(balance):
    rows, classes, others, _ = spectra(200, 6)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(rows.astype(float), classes)
    log_priors = np.log(peer.priors_)
    scores = (peer.decision_function(others.astype(float)) - log_priors) * 197 / 200 + (0 if balance else log_priors)
    posteriors = fit(rows, classes, balance, shrinkage=0).predict_proba(others)
    np.testing.assert_allclose(posteriors, softmax(scores, axis=1), atol=1e-5)


@pytest.mark.parametrize("shape", [(200, 6), (40, 90)])
@pytest.mark.parametrize("shrinkage", [None, 0.3, 1])
def test_shrinkage_moves_the_covariance_towards_its_diagonal(shape, shrinkage):
    rows, classes, others, _ = spectra(*shape)
    _, codes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.array([rows[codes == code].mean(axis=0, dtype=float) for code in range(3)])
    residuals = rows - means[codes]
    pooled = residuals.T @ residuals / (len(rows) - 3)
    amount = shrinkage or ledoit_wolf_shrinkage(residuals / residuals.std(axis=0))
    precision = np.linalg.inv((1 - amount) * pooled + amount * np.diag(pooled.diagonal()))
    offsets = others[:, None] - means
    expected = softmax(np.log(sizes) - (offsets @ precision * offsets).sum(axis=2) / 2, axis=1)
    model = fit(rows, classes, **({"shrinkage": shrinkage} if shrinkage else {}))
    np.testing.assert_allclose(model.predict_proba(others), expected, atol=1e-5)


def test_the_default_suits_more_bands_than_rows():
    rows, classes, others, truth = spectra(300, 369)
    default, plain = (
        (fit(rows, classes, **given).classify(others)[0] == truth).mean() for given in ({}, {"shrinkage": 0})
    )
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(rows, classes)
    assert default > plain + 0.05
    assert default > peer.score(others, truth) - 0.03


def test_missing_values_take_the_training_mean():
    rows, classes, others, _ = spectra(200, 6)
    rows[::7, 1] = others[::5, 1] = others[::9, 3] = others[4] = np.nan
    filled, filled_others = (np.where(np.isnan(x), np.nanmean(rows, axis=0, dtype=float), x) for x in (rows, others))
    expected = fit(filled.astype(np.float32), classes).predict_proba(filled_others)
    np.testing.assert_allclose(fit(rows, classes).predict_proba(others), expected, atol=1e-4)


@pytest.mark.parametrize("parameters", [{}, {"shrinkage": 0}])
def test_constant_and_empty_features_play_no_part(parameters):
    rows, classes, others, _ = spectra(200, 6)
    padded = np.column_stack([rows, np.full(200, 0.1), np.full(200, np.nan)]).astype(np.float32)
    model = fit(padded, classes, **parameters)
    anything = np.column_stack([others, np.full(600, 1e30), np.full(600, np.inf)])
    assert model.used_features.tolist() == [0, 1, 2, 3, 4, 5]
    expected = fit(rows, classes, **parameters).predict_proba(others)
    np.testing.assert_allclose(model.predict_proba(anything), expected, atol=1e-5)


def test_collinear_features_change_nothing():
    rows, classes, others, _ = spectra(200, 6)
    wide, wide_others = (np.column_stack([x, x[:, 0], x[:, 1] - x[:, 2] / 3]) for x in (rows, others))
    expected = fit(rows, classes, shrinkage=0).predict_proba(others)
    np.testing.assert_allclose(fit(wide, classes, shrinkage=0).predict_proba(wide_others), expected, atol=1e-3)


@pytest.mark.parametrize("parameters", [{}, {"shrinkage": 0}])
def test_a_feature_that_varies_only_between_classes_separates_them(parameters):
    rows, classes, _, _ = spectra(200, 1)
    rows = np.column_stack([rows, classes / 10]).astype(np.float32)
    assert (fit(rows, classes, **parameters).classify(rows)[0] == classes).all()


@pytest.mark.parametrize("classes", [[7], [7, 7, 7], [1, 4, 9], [1, 1, 1, 4]])
@pytest.mark.parametrize("parameters", [{}, {"shrinkage": 0}])
def test_one_class_and_classes_of_one_row(classes, parameters):
    rows = spectra(len(classes), 6)[0] + np.float32(classes)[:, None] * 500
    predicted, confidence = fit(rows, np.array(classes), **parameters).classify(rows)
    assert predicted.tolist() == classes
    assert ((confidence > 0.5) & (confidence <= 1)).all()


def test_scores_do_not_depend_on_blocks_memory_order_or_overflow():
    rows, classes, others, _ = spectra(200, 400)
    model = fit(rows / 1e6, classes)
    others = others / 1e6
    others[3] = np.finfo(np.float32).min
    expected = softmax((others.astype(float) - model.centre) @ model.weights.T + model.intercepts, axis=1)
    np.testing.assert_allclose(model.predict_proba(np.asfortranarray(others)), expected, atol=1e-4)
    predicted, confidence = model.classify(others)
    assert (predicted == model.classes[expected.argmax(axis=1)]).all()
    np.testing.assert_allclose(confidence, expected.max(axis=1), atol=1e-4)
    assert model.predict_proba(others[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="400 features"):
        model.predict_proba(others[:, :1])


@pytest.mark.parametrize(
    "damage", [{"weights": None}, {"centre": np.zeros(5)}, {"intercepts": np.zeros(1)}, {"centre": np.full(6, np.nan)}]
)
def test_an_unsound_stored_model_is_refused(damage):
    arrays = fit(*spectra(50, 6)[:2]).to_arrays() | damage
    with pytest.raises(ValueError, match="stored linear model"):
        LEARNER.load({name: array for name, array in arrays.items() if array is not None})
