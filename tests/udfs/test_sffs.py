import numpy as np
import pytest

from releve.udfs.sffs import sffs

pytestmark = pytest.mark.filterwarnings("error")


def noise(n_classes=2, n_rows=200, n_features=200, seed=0):
    classes = np.repeat(np.arange(n_classes), n_rows)
    return np.random.default_rng(seed).normal(size=(len(classes), n_features)), classes


def select(features, classes, groups=None, most=6):
    return sffs(features.astype(np.float32), classes, np.arange(len(classes)) if groups is None else groups, most, 0, 2)


def test_each_pair_gets_its_planted_features_and_the_strongest_ranks_first():
    features, classes = noise(4)
    features[classes == 0, 7] += 4
    features[classes == 1, 30] += 2
    features[classes == 2, 99] *= 5
    found = select(features, classes * 2)
    planted = {(0, 2): [7, 30], (0, 4): [7, 99], (0, 6): [7], (2, 4): [30, 99], (2, 6): [30], (4, 6): [99]}
    assert {(a, b): columns[: len(planted[a, b])] for a, b, columns, _ in found.pairs} == planted
    assert found.ranking[:3] == [7, 30, 99]
    # A few pairs in a hundred take a useless feature.
    assert len(found.ranking) <= 4
    assert select(features, classes, most=1).pairs[0][2] == [7]


def test_distances_are_those_of_the_formula():
    features, classes = noise(n_rows=1500, n_features=5)
    features[classes == 1] = features[classes == 1] @ (np.eye(5) + 0.3 * np.tri(5)) + 0.8
    ((_, _, columns, distances),) = select(features, classes).pairs
    assert len(columns) > 2
    for n, distance in enumerate(distances, 1):
        first, second = (features[classes == code][:, columns[:n]] for code in (0, 1))
        spreads = [np.atleast_2d(np.cov(side.T)) for side in (first, second)]
        both, gap, det = sum(spreads) / 2, first.mean(axis=0) - second.mean(axis=0), np.linalg.det
        overlap = (det(spreads[0]) * det(spreads[1])) ** 0.25 / det(both) ** 0.5
        assert distance == pytest.approx(np.sqrt(1 - overlap * np.exp(-gap @ np.linalg.inv(both) @ gap / 8)), abs=1e-3)


@pytest.mark.parametrize("by", ["means", "correlation"])
def test_two_features_that_separate_only_together_are_found(by):
    features, classes = noise()
    second = features[:, 3] + 0.08 * classes if by == "means" else features[:, 3] * (2 * classes - 1)
    features[:, 50] = second + 0.03 * features[:, 50]
    assert sorted(select(features, classes).pairs[0][2]) == [3, 50]


def test_the_best_single_feature_is_dropped_once_others_explain_it():
    features, classes = noise(n_rows=2000, n_features=10)
    features[:, :3] += 1.5 * classes[:, None]
    features[:, 3] = features[:, :3].sum(axis=1) + 1.5 * features[:, 3]
    features[:, 4:7] = features[:, :3] * 0.001 + features[:, 4:7]
    assert select(features, classes, most=1).ranking == [3]
    assert sorted(select(features, classes).ranking) == [0, 1, 2]


def test_noise_is_not_chased_when_rows_of_a_group_are_alike():
    features, classes = noise(5, 120, 400)
    groups = np.arange(len(classes)) // 15
    features = 0.3 * features + np.random.default_rng(1).normal(size=(40, 400))[groups]
    honest, naive = select(features, classes, groups).pairs, select(features, classes).pairs
    assert np.mean([len(columns) for _, _, columns, _ in honest]) <= 1.2
    assert np.mean([distances[-1] for *_, distances in honest]) < 0.85
    assert np.mean([distances[-1] for *_, distances in naive]) > 0.99


def test_gaps_constants_and_copies():
    features, classes = noise(n_features=6)
    features[:, 2] += 3 * classes
    features[::9, 2] = np.nan
    features[:, 0], features[:, 1], features[:, 4] = 0.1, np.nan, features[:, 2]
    assert select(features, classes).ranking == [2]
    assert select(features, classes * 0) == ([], [2])
    assert select(features[:, :2], classes) == ([(0, 1, [0], [0])], [0])
    assert len(select(features[199:201], classes[199:201]).ranking) == 1
