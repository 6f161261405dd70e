import numpy as np
import pytest

from releve.udfs.decision import REJECTIONS, ClassCentres, vote


def decide(ballots, accept_votes=None, min_votes=None):
    """A letter per model, the best model first. A capital abstains."""
    classes = np.array([[ord(ballot.lower())] for ballot in ballots])
    decision = vote(classes, np.array([[ballot.isupper()] for ballot in ballots]), 0, accept_votes, min_votes)
    return (
        chr(decision.classes[0]),
        [None, *REJECTIONS][decision.rejection[0]],
        round(decision.confidence[0] * len(ballots)),
    )


@pytest.mark.parametrize(
    ("ballots", "expected"),
    [
        ("aaaaaaaaa", ("a", None, 9)),
        ("bbbbaaaaa", ("a", None, 5)),  # five need no best model
        ("Abbbaaaaa", ("a", None, 5)),
        ("aaaabbbcc", ("a", None, 4)),
        ("aaabbccdd", ("a", None, 3)),
        ("baaaabbcc", ("a", "best_model_disagrees", 4)),
        ("baaabccdd", ("a", "best_model_disagrees", 3)),
        ("Aaaabbccd", ("a", "best_model_disagrees", 3)),  # an abstention is no agreement
        ("aabbccdde", ("a", "too_few_votes", 2)),
        ("bbbbaaaac", ("b", None, 4)),  # a tie goes to the best model
        ("cccaaabbb", ("c", None, 3)),
        ("caaaabbbb", ("a", "best_model_disagrees", 4)),
        ("aaAAAAAAA", ("a", "spectral_distance", 2)),
        ("Aaaaa" + "AAAA", ("a", "spectral_distance", 4)),
        ("aaaAAAAAA", ("a", None, 3)),
        ("ABCDEFGHI", ("a", "spectral_distance", 0)),
    ],
)
def test_the_vote_of_nine(ballots, expected):
    assert decide(ballots) == expected


def test_thresholds_follow_the_number_of_models_unless_given():
    assert decide("baa") == ("a", None, 2)
    assert decide("abc") == ("a", None, 1)
    assert decide("baa", accept_votes=3, min_votes=3) == ("a", "too_few_votes", 2)
    assert decide("caabb", accept_votes=2) == ("a", "best_model_disagrees", 2)


def test_z_scores_equal_the_papers_route_through_principal_components():
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    random = np.random.default_rng(0)
    classes = random.integers(3, size=6000)
    features = (random.normal(size=(6000, 21)) * random.uniform(1, 50, 21) + 20 * classes[:, None]).astype(np.float32)
    found = ClassCentres.measure(features, classes, 3).z_scores(features, classes)
    scores = PCA().fit_transform(scale(features.astype(float)))
    for code in range(3):
        distances = np.linalg.norm(scores[classes == code] - scores[classes == code].mean(axis=0), axis=1)
        np.testing.assert_allclose(
            found[classes == code], (distances - distances.mean()) / distances.std(ddof=1), atol=1e-3
        )
    assert (found > 1).mean() == pytest.approx(0.16, abs=0.015)


def test_a_class_with_hardly_any_cells_rejects_none_and_gaps_add_no_distance():
    features = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
    centres = ClassCentres.measure(features, np.array([0] * 47 + [1] * 3), 3)
    z = centres.z_scores(np.float32([[99, 99], [99, 99], [99, 99], [np.nan, 0]]), np.array([0, 1, 2, 0]))
    assert (z > 1).tolist() == [True, False, False, False]
