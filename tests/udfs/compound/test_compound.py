import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import f1_score

from releve.udfs.compound import Blend, OnColumns, load_model
from releve.udfs.compound.hierarchy import InHierarchy
from releve.udfs.compound.mixing import choose_mix, fit_sharpness, macro_f1
from releve.udfs.decision import SMALL_MARGIN, TOO_FEW_VOTES, Decision, vote
from releve.udfs.learners import learner
from releve.udfs.learners.base import TrainingSet

RANDOM = np.random.default_rng(0)
CLASSES = RANDOM.choice([1, 2, 4, 5], 400)
TRAINING = TrainingSet((RANDOM.normal(size=(400, 6)) + 2 * np.eye(6)[CLASSES]).astype(np.float32), CLASSES)
LDA = learner("lda")


def drawn(logits, seed=0):
    return (logits + np.random.default_rng(seed).gumbel(size=logits.shape)).argmax(axis=0)


@pytest.mark.parametrize("factor", [0.02, 1, 30])
def test_calibration_finds_the_temperature_that_made_the_classes(factor):
    logits = np.random.default_rng(1).normal(0, 2, (4, 5_000))
    assert fit_sharpness(logits * factor, drawn(logits)) * factor == pytest.approx(1, abs=0.07)


def test_a_few_right_answers_are_not_taken_for_certainty():
    scores = np.array([[1.0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])
    assert 0.8 < softmax(scores * fit_sharpness(scores, scores.argmax(axis=0)), axis=0).max() < 0.97


def test_a_mix_takes_models_that_complete_each_other_and_no_other():
    random = np.random.default_rng(1)
    logits = random.normal(0, 3, (3, 4_000))
    is_first = np.arange(4_000) % 2 == 0
    halves = [np.where(own, logits, random.normal(0, 3, logits.shape)) for own in (is_first, ~is_first)]
    candidates = [softmax(own, axis=0) for own in (random.normal(0, 3, logits.shape), *halves)]
    assert choose_mix(candidates, drawn(logits)).weights == pytest.approx([0, 0.5, 0.5], abs=0.07)
    assert choose_mix([*candidates, softmax(logits, axis=0)], drawn(logits)).weights.tolist() == [0, 0, 0, 1]


def test_a_rare_class_is_favoured_where_that_raises_macro_f1():
    logits = np.array([np.zeros(20_000), np.random.default_rng(1).normal(-4, 1.3, 20_000)])
    probabilities, truth = softmax(logits, axis=0), drawn(logits)
    factors = choose_mix([probabilities], truth).class_factors
    plain = f1_score(truth, probabilities.argmax(axis=0), average="macro")
    assert macro_f1(probabilities, truth) == pytest.approx(plain)
    assert f1_score(truth, (probabilities * factors[:, None]).argmax(axis=0), average="macro") > plain + 0.05


def test_a_hierarchy_is_two_models_in_turn():
    model, rows = InHierarchy(LDA, np.array([9, 0, 1, 9, 0, 2])).fit(TRAINING, {}, 0, 1), TRAINING.features
    top = LDA.fit(TrainingSet(rows, np.where(CLASSES == 4, 1, CLASSES)), {}, 0, 1)
    within = LDA.fit(TRAINING.rows(np.isin(CLASSES, [1, 4])), {}, 0, 1)
    broad = top.classify(rows)[0]
    np.testing.assert_array_equal(model.classify(rows)[0], np.where(broad == 1, within.classify(rows)[0], broad))
    expected = top.predict_proba(rows)[:, 0] * within.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(model.predict_proba(rows)[:, 2], expected, rtol=1e-5)


def test_models_within_models_are_stored_and_read_back():
    nested = InHierarchy(LDA, np.array([9, 0, 1, 9, 0, 1])).fit(TRAINING, {}, 0, 1)
    narrow = learner("logistic_l2").fit(TrainingSet(TRAINING.features[:, [1, 4]], CLASSES), {}, 0, 1)
    parts = [nested, OnColumns(narrow, np.array([1, 4]))]
    blend = Blend(["lda", "logistic_l2"], parts, np.array([1, 0.5]), np.array([0.3, 0.7]), np.array([1.0, 1, 2, 1]))
    rows = TRAINING.features
    mixed = 0.3 * softmax(nested.scores(rows), axis=1) + 0.7 * softmax(0.5 * narrow.scores(rows[:, [1, 4]]), axis=1)
    mixed[:, 2] *= 2
    loaded = load_model("blend", blend.to_arrays())
    np.testing.assert_allclose(loaded.predict_proba(rows), mixed / mixed.sum(axis=1, keepdims=True), atol=1e-6)
    assert loaded.classes.tolist() == [1, 2, 4, 5]


def test_a_model_abstains_unless_it_leads_by_more_than_the_margin():
    decision = Decision.of(np.array([[0.1, 0.8, 0.1], [0.25, 0, 0.75], [0.6, 0.3, 0.1]], np.float32).T, 0.5)
    assert decision.classes.tolist() == [1, 2, 0]
    assert decision.rejection.tolist() == [0, SMALL_MARGIN, SMALL_MARGIN]


@pytest.mark.parametrize(
    ("ballots", "leader", "rejection"),
    [
        ("bbbbbaaacc", 1, 0),
        ("bbbbbAAAAA", 1, 0),
        ("aaaaabbbbb", 0, TOO_FEW_VOTES),
        ("aaaabbbccc", 0, TOO_FEW_VOTES),
        ("bbbbBBBBBB", 1, SMALL_MARGIN),
        ("AAACCCCCCC", 2, SMALL_MARGIN),
    ],
)
def test_five_of_ten_repeats_settle_a_cell_and_a_tie_does_not(ballots, leader, rejection):
    """A capital abstains."""
    classes = np.array([["abc".index(ballot.lower())] for ballot in ballots])
    decision = vote(classes, np.array([[SMALL_MARGIN * ballot.isupper()] for ballot in ballots]), None, None, None)
    assert (decision.classes[0], decision.rejection[0]) == (leader, rejection)
