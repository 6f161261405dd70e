import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from releve.udfs.trees.ensemble import Tree, TreeEnsemble
from releve.udfs.trees.packed import PackedTrees
from releve.udfs.trees.scorer import Scorer
from releve.udfs.trees.sliced import can_slice
from tree_samples import rows_at

THRESHOLDS = np.arange(-20, 20) / 10
LEAVES = {
    "votes": lambda random, one_hot: one_hot,
    "confidences": lambda random, one_hot: one_hot * random.random(one_hot.shape),
    "mixed": lambda random, one_hot: one_hot * random.choice([0, 0.1, 0.2, 0.7, 1], one_hot.shape),
    "shares": lambda random, one_hot: random.choice([0, 0, 0.1, 1], one_hot.shape),
}


def random_tree(random, n_splits, n_classes=3, leaves="mixed"):
    """Leaves are split at random, so the nodes are in no traversal's order."""
    n_nodes = 2 * n_splits + 1
    feature, left, right = np.full((3, n_nodes), -1)
    for child in range(1, n_nodes, 2):
        node = random.choice(np.flatnonzero(feature[:child] < 0))
        feature[node], left[node], right[node] = random.choice([0, 1, 3]), child + 1, child
    values = LEAVES[leaves](random, np.eye(n_classes)[random.integers(n_classes, size=n_nodes)])
    return Tree(feature, random.choice(THRESHOLDS, n_nodes), left, right, random.random(n_nodes) < 0.5, values)


def plain_scores(trees, rows):
    scores = 0
    for tree in trees:
        nodes = np.zeros(len(rows), int)
        while (is_split := tree.feature[nodes] >= 0).any():
            values = rows[np.arange(len(rows)), tree.feature[nodes]]
            goes_left = np.where(np.isnan(values), tree.missing_left[nodes], values <= tree.threshold[nodes])
            nodes = np.where(is_split, np.where(goes_left, tree.left[nodes], tree.right[nodes]), nodes)
        scores = scores + tree.values[nodes]
    return scores


@pytest.fixture
def model():
    random = np.random.default_rng(0)
    return TreeEnsemble.from_trees([random_tree(random, 20) for _ in range(5)], np.array([2, 5, 9]), 4)


@pytest.mark.parametrize("leaves", LEAVES)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.lists(st.sampled_from([0, 1, 2, 7, 40]), min_size=1, max_size=9),
    n_classes=st.sampled_from([1, 2, 3, 250]),
    n_rows=st.sampled_from([1, 63, 64, 1024, 1100]),
    order=st.sampled_from("CF"),
)
def test_both_ways_of_scoring_match_a_plain_descent(leaves, seed, sizes, n_classes, n_rows, order):
    random = np.random.default_rng(seed)
    trees = [random_tree(random, size, n_classes, leaves) for size in sizes]
    rows = np.array(rows_at(THRESHOLDS, seed, n_rows), order=order)
    expected = plain_scores(trees, rows)
    scorer = Scorer(PackedTrees.pack(trees, 4))
    assert np.array_equal(scorer.walked(rows), expected)
    sliced = scorer.sliced(rows)
    assert np.abs(sliced - expected).max() < 1e-13
    assert np.array_equal(sliced.argmax(axis=1), expected.argmax(axis=1))


def leaf(*values):
    return Tree(*np.full((5, 1), -1), np.array([values]))


def test_a_near_tie_is_settled_in_the_order_of_the_trees():
    assert 1 + 0.1 + 0.1 > 1.2 == 0.1 + 0.1 + 1
    trees = PackedTrees.pack([leaf(0, 1), leaf(0, 0.1), leaf(0, 0.1), leaf(1.2, 0)], 1)
    assert Scorer(trees).sliced(np.zeros((1, 1))).argmax() == 1


def test_more_votes_than_a_tally_holds_are_still_counted():
    n_trees = 2**16
    leaves, nothing = np.ones(n_trees, np.int32), np.empty(0)
    trees = PackedTrees(1, 2, -leaves, nothing, nothing.astype(bool), leaves, leaves, np.ones(n_trees))
    assert not can_slice(trees)
    assert Scorer(trees).scores(np.zeros((2, 1))).tolist() == [[0, n_trees]] * 2


def test_probabilities_are_shares_of_the_summed_leaves():
    model = TreeEnsemble.from_trees([leaf(0.5, 0), leaf(0, 0.75), leaf(0, 0.75)], np.array([4, 7]), 1)
    assert model.predict_proba(np.zeros((1, 1))).tolist() == [[0.25, 0.75]]
    assert np.concatenate(model.classify(np.zeros((1, 1)))).tolist() == [7, 0.75]
    silent = TreeEnsemble.from_trees([leaf(0, 0)], np.array([4, 7]), 1)
    assert silent.predict_proba(np.zeros((1, 1))).tolist() == [[0.5, 0.5]]


def test_results_do_not_depend_on_the_batch_or_on_unused_columns(model):
    rows = rows_at(THRESHOLDS, 0, 9000)
    classes, confidence = model.classify(rows)
    assert model.used_features.tolist() == [0, 1, 3]
    rows[:, 2] = np.inf
    parts = [model.classify(part) for part in np.split(rows, [0, 1, 50, 3000])]
    assert np.array_equal(np.concatenate([part[0] for part in parts]), classes)
    assert np.array_equal(np.concatenate([part[1] for part in parts]), confidence)


def test_a_stored_model_gives_the_same_answers(model, tmp_path):
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        loaded = TreeEnsemble.from_arrays(arrays)
    rows = rows_at(THRESHOLDS, 0, 200)
    assert np.array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
    assert loaded.classes.tolist() == [2, 5, 9]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("feature", lambda array: array[:-1]),
        ("feature", lambda array: array[:0]),
        ("feature", lambda array: array[::-1]),
        ("feature", lambda array: np.where(array == 3, 4, array).astype(array.dtype)),
        ("feature", lambda array: array.astype(float)),
        ("threshold", lambda array: array[1:]),
        ("threshold", lambda array: array * np.nan),
        ("missing_left", lambda array: array[None]),
        ("leaf_size", lambda array: array + 1),
        ("leaf_size", lambda array: np.r_[array[0] - 5, array[1] + 5, array[2:]]),
        ("term_score", lambda array: array + 1),
        ("term_score", lambda array: array - 1),
        ("term_value", lambda array: array * np.inf),
        ("shape", lambda array: array[:1]),
        ("classes", lambda array: array[:2]),
    ],
)
def test_damaged_arrays_are_refused(model, name, damage):
    arrays = model.to_arrays()
    with pytest.raises(ValueError, match="damaged"):
        TreeEnsemble.from_arrays(arrays | {name: damage(arrays[name])})
    del arrays[name]
    with pytest.raises(ValueError, match="damaged"):
        TreeEnsemble.from_arrays(arrays)


def test_rows_of_another_width_are_refused(model):
    with pytest.raises(ValueError, match=r"4 features.*\(5, 3\)"):
        model.classify(np.zeros((5, 3)))
