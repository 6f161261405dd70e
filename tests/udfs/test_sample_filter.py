import numpy as np
import pytest

from releve.udfs.sample_filter import within_percentiles


def test_21_independent_features_keep_about_a_ninth():
    features = np.random.default_rng(0).normal(size=(20_000, 21))
    assert within_percentiles(features, np.zeros(20_000), 5, 95).mean() == pytest.approx(0.9**21, abs=0.01)


def test_limits_are_inclusive_and_each_stratum_has_its_own():
    values = np.r_[0:21, 100:121].astype(float)[:, None]
    passes = within_percentiles(values, np.repeat([0, 1], 21), 5, 95)
    assert values[~passes].ravel().tolist() == [0, 20, 100, 120]


def test_a_small_stratum_is_not_emptied_and_a_gap_is_no_outlier():
    features = np.random.default_rng(0).normal(size=(8, 21))
    assert within_percentiles(features, np.zeros(8), 5, 95).all()
    values = np.r_[0:21, np.nan][:, None]
    assert within_percentiles(values, np.zeros(22), 5, 95)[-1]


@pytest.mark.filterwarnings("error")
def test_a_feature_that_a_stratum_lacks_plays_no_part():
    features = np.column_stack([np.r_[0:21, [np.nan] * 21], np.full(42, np.nan)])
    assert np.flatnonzero(~within_percentiles(features, np.repeat([0, 1], 21), 5, 95)).tolist() == [0, 20]
