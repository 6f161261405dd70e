import numpy as np
import pytest

from r_reference import r_result, r_training
from releve.udfs.importance import discriminant_analysis, forest_importance
from releve.udfs.learners.base import TrainingSet
from releve.udfs.out_of_bag import bootstrap_counts

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def training():
    """Six rows to a group. The features are the class with a little noise, noise, a constant and nothing."""
    random = np.random.default_rng(0)
    classes = np.arange(240) // 6 % 2
    columns = classes + random.normal(0, 0.05, 240), random.normal(size=240), np.full(240, 0.1), np.full(240, np.nan)
    return TrainingSet(np.column_stack(columns).astype(np.float32), classes)


def test_forest_importance_is_that_of_r(shared):
    expected = r_result(shared, "rf_importance")
    found = forest_importance(r_training(shared), bootstrap_counts(np.arange(240).astype(str), 500, 0), {}, 0, 1)
    for values, name in zip(found, ["mda_raw", "mda_scaled", "mdg"], strict=True):
        np.testing.assert_array_less(abs(values - expected[f"{name}_mean"]), 3 * expected[f"{name}_sd"])


def test_permuting_the_only_signal_across_groups_costs_half_the_accuracy(training):
    counts = np.repeat(bootstrap_counts(np.arange(40).astype(str), 60, 0), 6, axis=1)
    before = training.features.copy()
    found = forest_importance(training, counts, {"split_features": 4}, 0, 2)
    np.testing.assert_allclose(found.mda, [0.5, 0, 0, 0], atol=0.05)
    np.testing.assert_allclose(found.mdg, [240 * 0.5, 0, 0, 0], rtol=0.1)
    np.testing.assert_array_equal(found, forest_importance(training, counts, {"split_features": 4}, 0, 1))
    np.testing.assert_array_equal(training.features, before)


@pytest.mark.parametrize("count", [0, 1])
def test_draws_that_take_nothing_or_everything(training, count):
    found = forest_importance(training, np.full((3, 240), count, np.uint8), {}, 0, 1)
    assert not found.mda.any()
    assert not found.mda_scaled.any()
    assert found.mdg.sum() == pytest.approx(120 * count)


def test_discriminant_analysis_is_that_of_mass(shared):
    expected, summary = r_result(shared, "lda_features"), r_result(shared, "lda_summary").set_index("quantity").value
    found = discriminant_analysis(r_training(shared), 0)
    coefficients = expected.filter(like="LD").to_numpy()
    largest = abs(coefficients * expected[["pooled_sd"]].to_numpy()).argmax(axis=0)
    np.testing.assert_allclose(found.coefficients, coefficients * np.sign(coefficients[largest, range(3)]), atol=1e-6)
    np.testing.assert_allclose(found.function_shares, summary.filter(like="trace_share"), atol=1e-6)
    np.testing.assert_allclose(found.mdfc, expected.mdfc, atol=1e-6)
    np.testing.assert_allclose(found.wilks_lambda, expected.wilks_lambda, atol=1e-6)


@pytest.mark.parametrize("shrinkage", [None, 0, 1])
def test_constant_and_empty_features_discriminate_nothing(training, shrinkage):
    found = discriminant_analysis(training, shrinkage)
    assert found.function_shares.tolist() == [1]
    np.testing.assert_allclose(found.mdfc[[0, 2, 3]], [1, 0, 0], atol=0.02)
    assert found.wilks_lambda[2:].tolist() == [1, 1]


@pytest.mark.parametrize(("n_classes", "n_functions"), [(1, 0), (2, 1), (5, 2)])
def test_there_are_no_more_functions_than_classes_and_features_allow(training, n_classes, n_functions):
    found = discriminant_analysis(TrainingSet(training.features, np.arange(240) % n_classes), None)
    assert found.coefficients.shape == (4, n_functions)
    assert np.isfinite(found.mdfc).all()
