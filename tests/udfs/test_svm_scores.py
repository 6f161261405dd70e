import numpy as np
import pytest
from sklearn.svm import SVC

from releve.udfs.svm import SupportVectorMachine


def test_scores_couple_the_pairwise_margins_of_scikit_learn():
    random = np.random.default_rng(0)
    classes = np.arange(150) % 3
    features = random.normal(size=(150, 4)) + classes[:, None]
    peer = SVC(decision_function_shape="ovo").fit(features, classes)
    features[0] = 1e25
    first, second, third = peer.decision_function(features).T
    margins = np.array([[first, second], [-first, third], [-second, -third]])
    expected = -np.log1p(np.exp(-2 * margins).sum(axis=1)).T
    assert SupportVectorMachine.from_estimator(peer).scores(features) == pytest.approx(expected, abs=1e-4)
