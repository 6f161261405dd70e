import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(400, 5)).astype(np.float32)
CLASSES = RANDOM.integers(0, 3, 400)
FEATURES[::9, 2] = np.nan
TRAINING = TrainingSet(FEATURES[:300], CLASSES[:300])


def test_extra_trees_are_those_of_scikit_learn():
    peer = ExtraTreesClassifier(10, random_state=3).fit(TRAINING.features, TRAINING.classes)
    model = learner("extra_trees").fit(TRAINING, {"trees": 10}, 3, 1)
    assert model.predict_proba(FEATURES) == pytest.approx(peer.predict_proba(FEATURES))


@pytest.mark.parametrize("depth", [1, 3])
def test_a_tree_of_limited_depth_answers_with_the_node_at_that_depth(depth):
    (tree,) = ExtraTreesClassifier(1, random_state=3).fit(TRAINING.features, TRAINING.classes)
    nodes = [np.flatnonzero(path)[: depth + 1][-1] for path in tree.decision_path(FEATURES).toarray()]
    model = learner("extra_trees").fit(TRAINING, {"trees": 1, "max_depth": depth}, 3, 1)
    assert model.predict_proba(FEATURES) == pytest.approx(tree.tree_.value[nodes, 0])


@pytest.mark.parametrize("name", ["forest", "extra_trees"])
def test_a_grid_of_depths_predicts_what_separate_fits_do(name):
    grid = [{"trees": 5, "max_depth": 2}, {"trees": 5}, {"trees": 8, "max_depth": 4, "min_node_size": 30}]
    for setting, shared in zip(grid, learner(name).predict_grid(TRAINING, FEATURES, grid, 0, 1), strict=True):
        assert np.array_equal(shared, learner(name).fit(TRAINING, setting, 0, 1).classify(FEATURES)[0])
