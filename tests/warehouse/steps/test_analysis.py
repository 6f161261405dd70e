"""Variants and their comparison, out-of-bag validation, importance and stability."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from releve.warehouse.errors import StudyError
from studies import BANDS, CLASSES, TRUTH, box, build, edit, frame, rows, save_raster, small_study

MISLABELLED = 13


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Only red tells beech from heath, and only nir tells water from both. One water crown is labelled beech."""
    cells = [(row, col) for row in range(0, 60, 6) for col in range(0, 90, 6)]
    labels = [{"class": CLASSES[TRUTH[cell]], "geometry": box(*cell, 3, 3)} for cell in cells]
    labels[MISLABELLED]["class"] = "beech"
    root = small_study(
        tmp_path_factory.mktemp("analysis"),
        labels,
        legend={"beech": {"parent": "land"}, "heath": {"parent": "land"}},
        validation__buffer_m=0,
        main__unit="object",
        main__learners={"forest": {"trees": 40}},
        main__analysis={
            "bootstraps": 60,
            "importance": True,
            "curve": {"trees": [1, 60], "split_features": [1, 2, 9]},
            "best_subsets": {"size": 2, "bootstraps": 20},
        },
        main__variants={
            "no_red": {"features": {"bands": ["blue", "green", "nir"]}},
            "land": {"classes": ["beech", "heath"]},
            "pixel": {"unit": "pixel"},
            "lda": {"learners": {"lda": {}}, "map_years": [2020]},
        },
    )
    means = np.array([[1000, 1000, 1000, 4000], [1000, 1000, 1400, 4000], [1000, 1000, 1200, 500]])[TRUTH]
    noisy = np.random.default_rng(0).normal(means, 350).transpose(2, 0, 1)
    save_raster(root / "imagery" / "scene_2020-06-15.tif", noisy.astype(np.int16))
    build(root)
    return root


def test_variants_share_the_folds_and_are_mapped_only_if_asked(study):
    folds = "select count(distinct fold) from splits where role = 'test' group by group_id"
    assert set(rows(study, folds)) == {(1,)}
    assert rows(study, "select count(*) from accuracy where is_final") == [(5,)]
    assert rows(study, "select distinct experiment from map order by all") == [("main",), ("main_lda",)]
    assert rows(study, "select distinct experiment from units") == [("main",)]
    assert rows(study, "select distinct class from samples where experiment = 'main_land' order by all") == [
        ("beech",),
        ("heath",),
    ]


def test_comparisons_equal_a_plain_calculation(study):
    tested = frame(study, "from predictions join samples using (experiment, sample_id) where design = 'unseen_groups'")

    def is_right(experiment):
        counts = tested[tested["experiment"] == experiment].groupby(["object_id", "reference"])["predicted"]
        return counts.apply(lambda own: own.mode().tolist() == [own.name[1]]).droplevel(1)

    pairs = frame(study, "from comparisons where design = 'unseen_groups' and experiment = 'main'").set_index("other")
    assert len(pairs) == 4
    for other, row in pairs.iterrows():
        own, others = is_right("main").align(is_right(other), join="inner")
        wins, losses = (own & ~others).sum(), (~own & others).sum()
        assert (row["n_shared"], row["n_only_right"], row["n_only_other_right"]) == (len(own), wins, losses)
        assert row["mcnemar_p"] == pytest.approx(stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1)
        assert row["kappa_p"] == pytest.approx(2 * stats.norm.sf(abs(row["kappa_z"])))
    assert pairs.loc["main_no_red", "kappa_z"] > 3 and pairs.loc["main_no_red", "mcnemar_p"] < 0.001


def test_out_of_bag_agrees_with_the_folds_and_is_not_the_headline(study):
    scores = frame(study, "from accuracy").pivot(index="experiment", columns="design", values="overall_accuracy")
    np.testing.assert_allclose(scores["out_of_bag"], scores["unseen_groups"], atol=0.08)
    assert rows(study, "select distinct design from accuracy where is_final") == [("unseen_groups",)]
    curve = frame(study, "from accuracy_curve").pivot(
        index="split_features", columns="trees", values="overall_accuracy"
    )
    assert curve.index.tolist() == [1, 2, 4] and (curve[60] > curve[1]).all()


def test_the_planted_bands_lead_every_measure_and_make_the_best_pair(study):
    for measure in ("mda", "mdg", "mdfc", "wilks_lambda"):
        assert rows(study, f"select feature from importance where {measure}_rank <= 2 order by 1") == [
            ("nir_mean",),
            ("red_mean",),
        ]
    assert rows(study, "select learner, features, picked_by from best_subsets where rank = 1 order by 1") == [
        (learner, ["red_mean", "nir_mean"], "mda, mdg, mdfc, wilks_lambda") for learner in ("forest", "lda")
    ]
    assert rows(study, "select count(*) from best_subsets") == [(2 * len(list(combinations(BANDS, 2))),)]
    assert rows(
        study, "select correlation from feature_correlations where feature = 'red_mean' and other_feature = 'nir_mean'"
    ) == [pytest.approx(rows(study, "select corr(red_mean, nir_mean) from features_main")[0])]
    assert rows(study, "select count(*), sum(distinct function_share) from discriminants") == [(8, pytest.approx(1))]


def test_the_cases_of_unambiguity_add_up_to_the_confusion_matrix(study):
    cases = frame(study, "from unambiguity").pivot_table("n", "class", "outcome_case", "sum", fill_value=0)
    matrix = frame(study, "from confusion where experiment = 'main' and design = 'out_of_bag'").pivot_table(
        "n", "reference", "predicted", "sum", fill_value=0
    )
    np.testing.assert_array_equal(cases["a"], np.diag(matrix))
    np.testing.assert_array_equal(cases["a"] + cases["b"], matrix.sum(axis=1))
    np.testing.assert_array_equal(cases["a"] + cases["c"], matrix.sum(axis=0))


def test_the_mislabelled_crown_is_in_the_review_queue_and_is_the_only_merged_error(study):
    doubted = "review_queue where reason = 'confidently_misclassified' and predicted = 'water' and confidence > 0.9"
    assert rows(study, f"select object_id, class, predicted from {doubted}") == [(MISLABELLED + 1, "beech", "water")]
    merged = (
        "select class, producers_accuracy, overall_accuracy from merged_accuracy where experiment = 'main_lda' "
        "and is_final order by 1"
    )
    assert rows(study, merged) == [
        ("land", pytest.approx(100 / 101), pytest.approx(149 / 150)),
        ("water", 1, pytest.approx(149 / 150)),
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"main__variants__few": {"feature": {}}}, r'variants\.few\]: unknown key "feature". Did you mean "features"'),
        ({"main__variants__few": {"features": {"bands": ["swir"]}}}, r"variants\.few.*swir"),
        ({"main__classes": ["beech", "heeth"]}, 'Did you mean "heath"'),
        ({"main__analysis__best_subsets": {"size": 5}}, "0 sets of 5 among 4 features"),
        ({"main__variants__b": {}, "experiments__main_b": {"sensors": "drone"}}, "needs a name of its own"),
    ],
)
def test_mistakes_with_variants_are_explained(tmp_path, changes, message):
    edit(small_study(tmp_path), **changes)
    with pytest.raises(StudyError, match=message):
        build(tmp_path)
