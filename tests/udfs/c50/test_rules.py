import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from releve.udfs.c50.boosting import reweigh
from releve.udfs.c50.growth import grow
from releve.udfs.c50.pruning import estimated_errors


def plain_best_cut(values, codes, weights, least):
    """(gain, gain ratio, threshold) of one feature, in bits."""
    cuts, levels = [], np.unique(values)
    for threshold in (levels[:-1] + levels[1:]) / 2:
        sides = [np.bincount(codes, weights * side) for side in (values <= threshold, values > threshold)]
        sizes = np.sum(sides, axis=1)
        if sizes.min() >= least:
            gain = entropy(sum(sides), base=2) - np.average(entropy(sides, base=2, axis=1), weights=sizes)
            cuts.append((gain, entropy(sizes, base=2), threshold))
    gain, split_information, threshold = max(cuts)
    gain -= np.log2(len(cuts)) / weights.sum()
    return gain, gain / split_information, threshold


@given(st.integers(0, 10_000))
def test_the_root_split_has_the_best_gain_ratio_among_features_of_average_gain(seed):
    random = np.random.default_rng(seed)
    codes, weights = random.integers(3, size=90).astype(np.uint32), random.uniform(0.2, 2, 90)
    columns = (random.normal(size=(5, 90)) + codes).round().astype(np.float32)
    cuts = np.array([plain_best_cut(column, codes, weights, 0.1 * weights.sum() / 3) for column in columns])
    gains, ratios, thresholds = cuts.T
    best = np.argmax(ratios * (gains >= gains[gains > 0].mean()))
    nodes = grow(columns, columns.argsort(axis=1).astype(np.uint32), codes, weights, 2.0)
    assert (nodes.feature[0], nodes.threshold[0]) == (best, thresholds[best])


def test_estimated_errors_are_where_so_few_errors_become_unlikely():
    clean, mixed = estimated_errors(np.array([[6.0, 0], [1, 15]]), 0.25) / [6, 16]
    assert (1 - clean) ** 6 == pytest.approx(0.25)
    assert (1 - mixed) ** 16 + 16 * mixed * (1 - mixed) ** 15 == pytest.approx(0.25)


def test_wrong_rows_gain_equally_until_their_share_is_halfway_to_a_half():
    weights, is_wrong = np.array([0.25, 0.75, 1, 3, 0, 1]), np.array([1, 1, 0, 0, 0, 0], bool)
    # Wrong 1 and right 5, so 1 moves across. Then the five rows in use are scaled to weigh 5.
    expected = np.array([0.75, 1.25, 0.8, 2.4, 0, 0.8]) * 5 / 6
    np.testing.assert_allclose(reweigh(weights, is_wrong, np.ones(6)), expected)
