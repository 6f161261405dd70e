import numpy as np
import pandas as pd
import pytest

from releve.udfs.intervals import clopper_pearson, grouped_interval


def test_table_3_of_the_habitat_paper(shared):
    table = pd.read_csv(shared / "reference" / "papers" / "000_table3_accuracy.csv")
    assert len(table) == 36
    for side, total in (("ua", "n_mapped"), ("pa", "n_reference")):
        low, high = clopper_pearson(table["n_correct"].to_numpy(), table[total].to_numpy())
        np.testing.assert_allclose(low, table[f"{side}_lo"], atol=5.001e-4)
        np.testing.assert_allclose(high, table[f"{side}_hi"], atol=5.001e-4)


def test_the_ends_of_the_range():
    low, high = clopper_pearson(np.array([0, 10, 0]), np.array([10, 10, 0]))
    np.testing.assert_allclose(low, [0, 0.025**0.1, np.nan])
    np.testing.assert_allclose(high, [1 - 0.025**0.1, 1, np.nan])


def test_resampling_groups_covers_the_truth_where_the_binomial_interval_does_not():
    random = np.random.default_rng(0)
    total = np.full((60, 300), 40.0)
    correct = random.binomial(40, random.beta(1.6, 0.4, total.shape)).astype(float)

    def coverage(limits):
        return ((limits[0] <= 0.8) & (limits[1] >= 0.8)).mean()

    assert coverage(grouped_interval(correct, total, 0)) == pytest.approx(0.95, abs=0.035)
    assert coverage(clopper_pearson(correct.sum(axis=0), total.sum(axis=0))) < 0.6


def test_no_errors_is_no_certainty():
    low, _ = grouped_interval(np.ones((5, 1)), np.ones((5, 1)), 0)
    assert low[0] == pytest.approx(0.025**0.2)
