import numpy as np
import pytest
from scipy.spatial.distance import cdist

from releve.udfs.applicability import Applicability


def survey(n, seed, width=7):
    random = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    return (1_000 + 4 * np.eye(width)[classes] + random.normal(size=(n, width))).astype(np.float32), classes


@pytest.mark.parametrize("n", [45, 3_000])
def test_new_ground_of_known_classes_is_inside_and_a_new_class_outside(n):
    features, classes = survey(n, 0)
    area = Applicability.measure(features, classes, np.arange(n), np.arange(7), 0)
    known = survey(2_000, 1)[0]
    assert 0.9 < np.mean(area.dissimilarity(known) <= 1) < 0.999
    assert np.mean(area.dissimilarity(known + 7 * np.eye(7, dtype=np.float32)[5]) > 1) > 0.95


def test_dissimilarity_is_the_distance_to_the_nearest_exemplar():
    features, classes = survey(101, 0)
    area, rows = (
        Applicability.measure(features, classes, np.arange(101), np.array([0, 1, 2, 4, 6]), 0),
        survey(300, 1)[0],
    )
    rows[0, 1] = np.nan
    scaled = np.nan_to_num((rows[:, area.columns] - area.centre) * area.scale)
    np.testing.assert_allclose(area.dissimilarity(rows), cdist(scaled, area.exemplars.T).min(axis=1), atol=1e-4)
    np.testing.assert_array_equal(area.dissimilarity(rows)[130:140], area.dissimilarity(rows[130:140]))


def test_copies_within_a_group_do_not_shrink_the_area():
    features, classes = survey(30, 0)
    area = Applicability.measure(features.repeat(8, axis=0), classes.repeat(8), np.arange(240) // 8, np.arange(7), 0)
    assert np.mean(area.dissimilarity(survey(500, 1)[0]) <= 1) > 0.85
