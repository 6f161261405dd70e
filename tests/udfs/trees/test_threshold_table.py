import numpy as np
import pytest

from releve.udfs.trees.packed import PackedTrees, Tree
from releve.udfs.trees.threshold_table import TableLayout

RANDOM = np.random.default_rng(0)


def stump(threshold):
    links = np.array([[0, -1, -1], [1, -1, -1], [2, -1, -1]])
    return Tree(links[0], np.array([threshold, 0, 0], np.float32), *links[1:], np.zeros(3, bool), np.ones((3, 1)))


@pytest.mark.parametrize(
    "thresholds",
    [[0.5], [np.inf], [-3e38, 0, 1e-44, 3e38, np.inf], np.exp(RANDOM.normal(0, 9, 600)), np.arange(600) + 0.5],
    ids=["one", "infinite", "extreme", "skewed", "even"],
)
def test_ranks_equal_a_plain_search_however_thresholds_are_spread(thresholds):
    thresholds = np.unique(np.float32(thresholds))
    values = np.concatenate([thresholds, *(np.nextafter(thresholds, np.float32(end)) for end in (-np.inf, np.inf))])
    values = np.append(values, np.float32([-np.inf, 0, np.inf]))
    (ranks,) = TableLayout(PackedTrees.pack(map(stump, thresholds), 1)).ranks(values[:, None])
    np.testing.assert_array_equal(ranks, np.searchsorted(thresholds, values))
