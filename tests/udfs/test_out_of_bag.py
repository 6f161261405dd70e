import numpy as np
import pytest
from scipy.stats import chisquare, poisson

from r_reference import r_result, r_training
from releve.udfs.learners import learner
from releve.udfs.learners.base import Learner, TrainingSet
from releve.udfs.learners.forest import LEARNER as FOREST
from releve.udfs.out_of_bag import accuracy_curve, bootstrap_counts, majority


def draws_of(n_groups, draws, seed=0):
    return bootstrap_counts(np.arange(n_groups).astype(str), draws, seed)


@pytest.fixture
def training():
    random = np.random.default_rng(0)
    codes = (random.random(150) < 0.2).astype(int)
    return TrainingSet((random.normal(size=(150, 4)) + codes[:, None] * 0.6).astype(np.float32), codes * 3 + 2)


def test_counts_are_independent_and_poisson():
    counts = draws_of(400, 400)
    expected = np.append(poisson.pmf(range(6), 1), poisson.sf(5, 1)) * counts.size
    assert chisquare(np.bincount(np.minimum(counts, 6).ravel()), expected).pvalue > 0.01
    for correlations in np.corrcoef(counts), np.corrcoef(counts.T):
        assert correlations[np.triu_indices(400, 1)].std() == pytest.approx(400**-0.5, rel=0.03)


def test_counts_follow_the_name_the_draw_and_the_seed():
    counts = bootstrap_counts(np.array(["oak 1", "Föhre", "a much longer name"]), 50, 3)
    assert (bootstrap_counts(np.array(["Föhre", "oak 1"], object), 20, 3) == counts[:20, [1, 0]]).all()
    assert (bootstrap_counts(np.array(["oak 1"]), 50, 4) != counts[:, :1]).any()


def test_majority_and_curve_of_a_worked_example():
    votes = np.array([[-1, -1, -1, -1], [2, -1, 1, -1], [0, -1, 0, -1], [0, -1, -1, 1]], np.int16)
    classes, unambiguity, n_out_of_bag = majority(votes, 3)
    assert (classes.tolist(), n_out_of_bag.tolist()) == ([0, -1, 1, 1], [3, 0, 2, 1])
    np.testing.assert_allclose(unambiguity, [2 / 3, np.nan, 1 / 2, 1])
    truth = np.array([0, 0, 1, 5])
    np.testing.assert_allclose(accuracy_curve(votes, truth, [4, 1, 2, 4]), [2 / 3, np.nan, 1 / 2, 2 / 3])
    with pytest.raises(ValueError, match="4 draws"):
        accuracy_curve(votes, truth, [5])


def test_ties_favour_no_class():
    votes = np.random.default_rng(0).integers(3, size=(4, 9000))
    assert chisquare(np.bincount(majority(votes, 3).classes)).pvalue > 0.01


def test_the_forests_error_is_that_of_r(shared):
    training, errors = r_training(shared), r_result(shared, "rf_oob").oob_error
    votes = FOREST.out_of_bag(training, draws_of(240, 500), {}, 0, 1)
    assert 1 - accuracy_curve(votes, training.classes, [500]) == pytest.approx(errors.mean(), abs=3 * errors.std())


@pytest.mark.parametrize("name", ["forest", "lda"])
def test_labels_unrelated_to_the_features_score_at_chance_only_if_whole_groups_are_drawn(name):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    features = random.normal(size=(60, 60))[groups] + random.normal(0, 0.1, (300, 60))
    training = TrainingSet(features.astype(np.float32), groups % 2)
    by_group, by_row = (
        accuracy_curve(learner(name).out_of_bag(training, counts, {}, 0, 1), training.classes, [60])
        for counts in (draws_of(60, 60)[:, groups], draws_of(300, 60))
    )
    assert by_group == pytest.approx(0.5, abs=3 * 0.5 / 60**0.5)
    assert by_row > 0.85


@pytest.mark.parametrize("name", ["forest", "lda", "svm"])
def test_only_rows_left_out_get_votes_whatever_the_draw_or_threads(training, name):
    counts = draws_of(150, 6)
    counts[0], counts[1], counts[2] = 0, 1, training.classes == 5
    votes = learner(name).out_of_bag(training, counts, {}, 0, 2)
    assert (votes[0] == -1).all()
    assert ((votes[1:] >= 0) == (counts[1:] == 0)).all()
    assert set(votes[2]) == {-1, 5}
    assert (votes[:5] == learner(name).out_of_bag(training, counts[:5], {}, 0, 1)).all()


@pytest.mark.parametrize("name", ["forest", "lda", "svm"])
def test_the_labels_of_rows_left_out_do_not_reach_their_votes(training, name):
    counts = draws_of(150, 1)
    swapped = TrainingSet(training.features, np.where(counts[0], training.classes, 7 - training.classes))
    votes, again = (learner(name).out_of_bag(given, counts, {}, 0, 1) for given in (training, swapped))
    assert (votes == again).all()


@pytest.mark.parametrize("balance", [False, True])
def test_lda_weighs_rows_as_if_they_were_repeated(training, balance):
    training.features[::6, 0] = np.nan
    lda, training = learner("lda"), TrainingSet(training.features, training.classes, balance)
    counts = draws_of(150, 10)
    for taken, votes in zip(counts, lda.out_of_bag(training, counts, {"shrinkage": 0.2}, 0, 1), strict=True):
        assert (votes[taken == 0] == Learner._classify_left_out(lda, training, taken, {"shrinkage": 0.2}, 0)).all()


def test_trees_learn_from_missing_values(training):
    gaps = np.where(training.classes == 5, np.nan, 1).astype(np.float32)[:, None]
    votes = FOREST.out_of_bag(TrainingSet(gaps, training.classes), draws_of(150, 5), {}, 0, 1)
    assert (votes == training.classes)[votes >= 0].all()


def test_trees_follow_the_parameters(training):
    tree = FOREST.grow_on_draw(training, draws_of(150, 1)[0], {"min_node_size": 20, "split_features": 3}, 0)
    sizes, is_leaf = tree.tree_.n_node_samples, tree.tree_.feature < 0
    assert tree.max_features_ == 3
    assert ((sizes > 20) & (tree.tree_.impurity > 1e-9) == ~is_leaf).all()


def test_balanced_trees_vote_for_a_rare_class_as_often_as_those_of_the_fitted_forest(training):
    others = np.random.default_rng(1).normal(0.3, 1, (500, 4)).astype(np.float32)
    shares = []
    for balance in False, True:
        given = TrainingSet(training.features, training.classes, balance)
        trees = [FOREST.grow_on_draw(given, taken, {}, seed) for seed, taken in enumerate(draws_of(150, 150))]
        shares.append(np.mean([tree.predict(others) == 5 for tree in trees]))
        assert shares[-1] == pytest.approx(FOREST.fit(given, {}, 0, 1).predict_proba(others)[:, 1].mean(), abs=0.02)
    assert shares[1] > shares[0] + 0.04
