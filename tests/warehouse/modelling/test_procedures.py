"""Blends, repeats, hierarchies, applicability and cleaning, through whole studies."""

import re
import shutil

import numpy as np
import pytest

from releve.warehouse.errors import StudyError
from releve.warehouse.export.folder import REPORT, export
from releve.warehouse.scaffold.recipes import recipe
from releve.warehouse.scaffold.suiting import suited_to_sensor
from releve.warehouse.study import Study
from studies import (
    CLASSES,
    HEIGHT,
    TRUTH,
    WIDTH,
    as_array,
    box,
    build,
    edit,
    frame,
    image,
    notes,
    rows,
    save_raster,
    small_study,
)

LDA = {"lda": {}}
NOISE = 1_100


def scene(root, values, year=2020, **options):
    save_raster(root / "imagery" / f"scene_{year}-06-15.tif", values, **options)


def right_share(root):
    return np.mean(as_array(root, "class") == np.array(CLASSES)[TRUTH])


def final(root, column="overall_accuracy"):
    return rows(root, f"select {column} from accuracy where is_final")[0][0]


def wide_plots():
    return [
        {"class": name, "geometry": box(row, 30 * stripe + col, 5, 5)}
        for stripe, name in enumerate(CLASSES)
        for row in (2, 17, 32, 47)
        for col in (3, 18)
    ]


@pytest.fixture(scope="module")
def cleaned(tmp_path_factory):
    """Noisy stripes, with test-only labels along whole rows. Returns the study and its accuracies before cleaning."""
    labels = [{**plot, "use": "train"} for plot in wide_plots()]
    labels += [
        {"class": name, "use": "test", "geometry": box(row, 30 * stripe, 1, 30)}
        for stripe, name in enumerate(CLASSES)
        for row in (11, 59)
    ]
    root = small_study(
        tmp_path_factory.mktemp("cleaned"),
        labels,
        labels__test_where="use = 'test'",
        main__learners=LDA,
        validation__buffer_m=0,
    )
    scene(root, image(noise=NOISE))
    build(root)
    before = right_share(root), rows(root, "select overall_accuracy from accuracy where design = 'unseen_groups'")[0][0]
    edit(root, main__cleaning={"smoothing_radius": 2, "min_area_m2": 500}, main__decision={"min_confidence": 0.4})
    assert "main/models" not in build(root)
    return root, before


def test_cleaning_improves_the_map_and_the_folds_show_it(cleaned):
    root, (mapped, held_out) = cleaned
    assert right_share(root) > mapped + 0.1
    assert rows(root, "select overall_accuracy from accuracy where design = 'unseen_groups'")[0][0] > held_out + 0.1


def test_each_test_sample_gets_the_answer_that_the_map_delivers(cleaned):
    found = frame(
        cleaned[0],
        "select if(is_accepted, predicted, '') = coalesce(map.class, '') as is_same, "
        "abs(predictions.confidence - map.confidence) as gap from predictions "
        "join samples using (sample_id) join map using (row, col) where design = 'test_labels'",
    )
    assert len(found) == 180
    assert found["is_same"].all()
    assert found["gap"].max() < 0.0051


def test_a_cleaned_map_does_not_depend_on_its_tiles(cleaned, tmp_path):

    root = shutil.copytree(cleaned[0], tmp_path / "study", ignore=shutil.ignore_patterns("warehouse"))
    edit(root, compute={"tile_size": 16})
    build(root)
    for query in ("from map order by row, col", "from predictions order by all"):
        assert rows(root, query) == rows(cleaned[0], query)


def test_a_flicker_is_steadied_only_if_asked_and_a_lasting_change_stays(tmp_path):
    root, flicker, lasting = (
        small_study(tmp_path, years=(2019, 2020, 2021), main__learners=LDA),
        TRUTH.copy(),
        TRUTH.copy(),
    )
    flicker[10:14, :10], flicker[50:, :10], lasting[50:, :10] = 1, 2, 2
    scene(root, image(flicker), 2020)
    scene(root, image(lasting), 2021)
    build(root, "map")
    np.testing.assert_array_equal(as_array(root, "class", "map where year = 2020"), np.array(CLASSES)[flicker])
    edit(root, main__cleaning={"steady_years": True})
    build(root, "map")
    np.testing.assert_array_equal(as_array(root, "class", "map where year = 2020"), np.array(CLASSES)[lasting])


def test_an_unseen_class_is_outside_the_area_of_applicability(tmp_path):
    root, values = small_study(tmp_path, wide_plots(), main__decision={"applicability": "show"}), image()
    values[:, 54:, :30] += np.int16(900)
    scene(root, values)
    build(root)
    is_outside = as_array(root, "dissimilarity") > 1
    assert is_outside[54:, :30].all()
    assert is_outside[:54].mean() < 0.1
    assert rows(root, "select sum(n_cells) from inapplicable_areas") == [(is_outside.sum(),)]
    curve = frame(root, "from accuracy_by_coverage where measure = 'dissimilarity' order by threshold")
    distances = frame(root, "select dissimilarity from predictions")["dissimilarity"]
    for point in curve.itertuples():
        assert point.map_share == pytest.approx(np.mean(as_array(root, "dissimilarity") <= point.threshold), abs=1e-4)
        assert point.n == (distances <= point.threshold).sum()
    assert len(curve) > 10
    edit(root, main__decision={"applicability": "reject"})
    build(root)
    np.testing.assert_array_equal(as_array(root, "coalesce(reason, '')") == "not_applicable", is_outside)
    assert 0.85 < final(root, "accepted_share") < 1
    export(Study(root))
    page = (root / REPORT).read_text(encoding="utf-8")
    share = re.search(r"unlike all training samples: ([\d.]+)% in 2020", page)[1]
    assert float(share) == pytest.approx(100 * is_outside.mean(), abs=0.5)


@pytest.mark.parametrize("is_informative", [True, False])
def test_a_blend_takes_optional_features_only_where_they_help(tmp_path, is_informative):
    training = {"combine": "blend", "optional_features": {"infrared": "nir"}}
    root = small_study(tmp_path, wide_plots(), main__learners={"lda": {}, "svm": {}}, main__training=training)
    values = image(noise=350)
    if not is_informative:
        values[3] = np.random.default_rng(0).integers(0, 3_000, (HEIGHT // 15, WIDTH // 15)).repeat(15, 0).repeat(15, 1)
    scene(root, values)
    build(root, "accuracy")
    choice = frame(root, "from model_choice")
    assert len(choice) == 4
    assert choice.loc[choice["weight"].idxmax(), "feature_set"] == ("all" if is_informative else "core")
    assert final(root, "model") == "blend"


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    root = small_study(
        tmp_path_factory.mktemp("repeated"),
        wide_plots(),
        validation={"folds": 2, "repeats": 4},
        main__learners={"lda": {}, "forest": {"trees": 20}, "linear_svm": {}},
        main__training={"vote_across_repeats": True, "calibrate": True, "selection": "sffs"},
        main__decision={"min_margin": 0.5},
    )
    scene(root, image(noise=NOISE))
    build(root)
    return root


def test_each_sample_is_judged_by_the_repeats_that_held_it_out(repeated):
    assert rows(repeated, "select count(*) from models") == [(12,)]
    ballots = frame(repeated, "from predictions where model != 'ensemble'")
    counts = ballots[ballots["is_accepted"]].groupby(["sample_id", "predicted"]).size().unstack(fill_value=0)
    ranked = np.sort(counts.to_numpy())
    settled = counts.idxmax(axis=1)[(ranked[:, -1] >= 6) & (ranked[:, -1] > ranked[:, -2])]
    voted = frame(repeated, "from predictions where model = 'ensemble' and is_accepted")
    assert dict(zip(voted["sample_id"], voted["predicted"], strict=True)) == settled.to_dict()
    assert 0.3 < final(repeated, "accepted_share") < 0.9
    assert final(repeated, "accepted_overall_accuracy") > final(repeated) + 0.05


def test_a_class_with_one_group_is_mapped_by_a_vote_across_repeats(tmp_path):
    root = small_study(tmp_path, wide_plots()[:17], validation={"folds": 2, "repeats": 4}, main__learners=LDA)
    edit(root, main__training={"vote_across_repeats": True})
    build(root)
    assert right_share(root) == 1
    assert rows(root, "select class from class_accuracy where is_final and not is_validated") == [("water",)]


def test_a_class_that_is_mostly_rejected_is_named(tmp_path):
    root, values = small_study(tmp_path, main__learners=LDA, main__decision={"min_margin": 0.9}), image()
    values[:, :, 30:60] = image(seed=1)[:, :, :30]
    scene(root, values)
    build(root, "accuracy")
    assert "show too little of them: beech (100%), heath (100%)." in notes(root)


def test_calibrated_confidence_means_the_same_for_each_learner(repeated):
    gaps = (
        "select avg(confidence) - avg((reference = predicted)::int) from predictions where model != 'ensemble' "
        "group by model"
    )
    assert np.abs(rows(repeated, gaps)).max() < 0.04


def test_learners_disagree_where_the_map_is_unsure(repeated):
    by_status = dict(rows(repeated, "select status, avg(disagreement) from map group by status"))
    assert by_status["rejected"] > 0.03 > by_status["classified"]


def test_the_feature_that_separates_each_pair_is_named(repeated):
    assert rows(repeated, "select feature from separating_features where position = 1") == [("nir",)] * 3


def test_on_pure_noise_selection_tuning_and_voting_score_at_chance(tmp_path):
    points = [{"class": CLASSES[n % 3], "geometry": box(n // 15 * 6, n % 15 * 6)} for n in range(150)]
    root = small_study(
        tmp_path,
        points,
        validation={"folds": 2, "repeats": 3},
        main__learners={"logistic_l2": {"c": [0.1, 10]}},
        main__training={"vote_across_repeats": True, "calibrate": True, "selection": "sffs"},
    )
    scene(root, np.random.default_rng(0).integers(1, 1_000, (150, HEIGHT, WIDTH)).astype(np.int16), names=None)
    edit(root, sensors__drone__dates="names")
    build(root, "accuracy")
    assert final(root) == pytest.approx(1 / 3, abs=0.11)


def test_with_one_label_a_class_the_default_maps_without_validation(tmp_path):
    root = small_study(tmp_path, wide_plots()[::8])
    default = suited_to_sensor(recipe(None).experiment, Study(root).sensors["drone"], [])
    edit(root, main={"sensors": "drone", **default})
    build(root)
    assert rows(root, "from accuracy") == [] and right_share(root) > 0.9


def test_a_hierarchy_follows_the_legend(tmp_path):
    legend = {"beech": {"parent": "land"}, "heath": {"parent": "land"}}
    root = small_study(tmp_path, legend=legend, main__training={"hierarchy": True}, main__learners=LDA)
    build(root, "map")
    with np.load(root / rows(root, "select path from models")[0][0]) as arrays:
        assert arrays["broad_class_of"].tolist() == [0, 0, 1]
    assert right_share(root) == 1
    edit(root, legend={"water": {"parent": "low"}, "heath": {"parent": "low"}})
    assert "main/models" in build(root, "models")


def test_a_random_split_is_given_beside_the_honest_score_and_flatters(tmp_path):
    root = small_study(tmp_path, wide_plots(), main__analysis={"random_split": True})
    blocks = np.random.default_rng(0).integers(100, 3_000, (4, HEIGHT // 15, WIDTH // 15))
    scene(root, blocks.repeat(15, 1).repeat(15, 2).astype(np.int16))
    build(root, "accuracy")
    assert final(root, "design") == "unseen_groups"
    assert final(root) < 0.6
    assert rows(root, "select overall_accuracy, is_final from accuracy where design = 'random_pixels'") == [(1, False)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"main__training": {"hierarchy": True}}, "needs classes with a parent"),
        ({"main__training": {"vote_across_repeats": True}}, "needs several repeats"),
        ({"main__training": {"optional_features": {"a": "x*"}}}, 'needs combine = "blend"'),
        ({"main__training": {"combine": "blend"}, "main__learners": {"cnn": {}}}, "cnn looks at images"),
        ({"main__training": {"vote_across_repeats": True}, "main__cleaning": {"steady_years": True}}, "Remove one"),
        ({"main__cleaning": {"min_area_m2": 1e6}}, "is 10,000 cells, and can be at most 2,500"),
    ],
)
def test_choices_that_cannot_work_are_refused(tmp_path, changes, message):
    with pytest.raises(StudyError, match=message):
        build(small_study(tmp_path, **changes))


def test_change_to_a_year_that_is_unlike_the_labels_is_not_headlined(tmp_path):
    root = small_study(tmp_path, wide_plots(), years=(2020, 2021), main__decision={"applicability": "show"})
    scene(root, image() + np.int16(700), 2021)
    build(root)
    assert "100% of the map of drone 2021 is unlike any training sample" in notes(root)
    assert "drone 2020 is unlike" not in notes(root)
    export(Study(root))
    page = (root / REPORT).read_text(encoding="utf-8")
    assert "from 2020 to 2021 cannot be trusted" in page and "Largest change" not in page
