import numpy as np
import pytest
import shapely
from sklearn.metrics import cohen_kappa_score, f1_score

from releve.warehouse.errors import StudyError
from releve.warehouse.steps import splits
from releve.warehouse.steps.base import CheckFailedError
from releve.warehouse.study import Study
from studies import TRUTH, box, build, edit, frame, image, notes, plots, rows, save_raster, save_shapes, small_study

BOTH_SIDES = "select count(*) from (select 1 from splits group by repeat, fold, group_id having min(role) != max(role))"


def test_folds_are_grouped_stratified_and_test_each_sample_once(tmp_path):
    root = small_study(tmp_path, validation__repeats=2)
    build(root, until="splits")
    assert rows(root, BOTH_SIDES) == [(0,)]
    tested = "from splits join samples using (sample_id, group_id) where role = 'test'"
    assert rows(root, f"select distinct count(distinct group_id) {tested} group by repeat, fold, class") == [(2,)]
    assert rows(root, f"select distinct count(*) {tested} group by repeat, sample_id") == [(1,)]
    assert rows(root, "select max(n) from (select count(distinct fold) n from folds group by group_id)") == [(2,)]


def test_a_plot_drawn_again_each_year_is_one_group(tmp_path):
    labels = [
        own | {"year": year, "geometry": shapely.affinity.translate(own["geometry"], 10 * (year - 2020))}
        for year in (2020, 2021)
        for own in plots()
    ]
    root = small_study(tmp_path, labels, years=(2020, 2021), labels__year_column="year")
    build(root, until="splits")
    assert rows(root, "select count(distinct group_id), count(distinct object_id) from samples") == [(18, 36)]


def test_a_cell_of_two_groups_never_tests_itself(tmp_path):
    labels = [own | {"year": year, "plot": f"{n} in {year}"} for year in (2020, 2021) for n, own in enumerate(plots())]
    root = small_study(tmp_path, labels, years=(2020, 2021), labels__year_column="year", labels__group_column="plot")
    build(root, until="splits")
    sides = 'select count(distinct role) from splits join samples using (sample_id) group by fold, "row", col'
    assert set(rows(root, sides)) == {(1,)}


def test_points_are_grouped_by_blocks(tmp_path):
    points = [
        {"class": "abc"[TRUTH[row, col]], "geometry": box(row, col).centroid}
        for row in range(0, 60, 4)
        for col in range(0, 90, 4)
    ]
    root = small_study(tmp_path, points, validation__block_size_m=200)
    build(root, until="splits")
    blocks = "select count(distinct group_id), count(distinct (floor(x / 200), floor(y / 200), group_id)) from samples"
    assert rows(root, blocks) == [(15, 15)]


def test_a_leak_fails_the_check_and_is_not_published(tmp_path, monkeypatch):
    root = small_study(tmp_path, validation__buffer_m=0)
    by_sample = (
        "select 1 as repeat, 1 as fold, sample_id, group_id, if(col % 2 = 0, 'train', 'test') as role from samples"
    )
    monkeypatch.setattr(splits, "query", lambda name, real=splits.query: by_sample if name == "splits" else real(name))
    with pytest.raises(CheckFailedError, match="Group shape 1 both trains and tests"):
        build(root)
    assert "main/splits" not in Study(root).manifest.entries


def test_test_only_labels_never_train_and_give_the_headline(tmp_path):
    labels = [own | {"by": "Ana" if n % 6 == 0 else "Bo"} for n, own in enumerate(plots())]
    # Wrong on purpose, so that a model which had trained on it would get it right.
    labels[0]["class"] = "water"
    root = small_study(tmp_path, labels, labels__test_where="\"by\" = 'Ana'")
    build(root)
    assert rows(root, "select distinct role, fold from splits join samples using (sample_id) where is_test_only") == [
        ("test", 0)
    ]
    assert rows(root, "select n_samples from models") == [(15 * 9,)]
    assert rows(root, "select design, n, overall_accuracy from accuracy order by is_final desc") == [
        ("test_labels", 27, pytest.approx(2 / 3)),
        ("unseen_groups", 135, 1),
    ]


def test_a_class_with_one_group_is_mapped_and_reported_as_not_validated(tmp_path):
    root = small_study(tmp_path, plots()[:13])
    build(root)
    assert rows(root, "select class, is_validated, f1 from class_accuracy order by class") == [
        ("beech", True, 1), ("heath", True, 1), ("water", False, None),
    ]  # fmt: skip
    assert rows(root, "select n_cells from class_areas where class = 'water'") == [(1800,)]
    assert "single group, so they are trained on and not validated: water" in notes(root)


def test_one_label_a_class_gives_a_map_and_no_accuracy(tmp_path):
    root = small_study(tmp_path, plots()[::6])
    build(root)
    assert rows(root, "select (select count(*) from accuracy), count(class) from map") == [(0, 5400)]


def test_scores_are_means_over_repeats_of_plain_scores(tmp_path):
    root = small_study(tmp_path, validation__repeats=3, main__decision__min_confidence=0.7)
    save_raster(root / "imagery" / "scene_2020-06-15.tif", image(noise=1200))
    build(root)
    repeats = [own for _, own in frame(root, "from predictions").groupby("repeat")]
    accuracy = frame(root, "from accuracy").iloc[0]
    right = [(own["reference"] == own["predicted"]) for own in repeats]
    assert (accuracy["n"], accuracy["n_groups"], accuracy["n_repeats"]) == (162, 18, 3)
    assert 0.5 < accuracy["overall_accuracy"] < 0.95
    assert accuracy["overall_accuracy"] == pytest.approx(np.mean(right))
    assert accuracy["kappa"] == pytest.approx(
        np.mean([cohen_kappa_score(own["reference"], own["predicted"]) for own in repeats])
    )
    assert accuracy["macro_f1"] == pytest.approx(
        np.mean([f1_score(own["reference"], own["predicted"], average="macro") for own in repeats])
    )
    accepted = [hits[own["confidence"] >= 0.7] for hits, own in zip(right, repeats, strict=True)]
    assert accuracy["accepted_overall_accuracy"] == pytest.approx(np.mean([own.mean() for own in accepted]))
    assert accuracy["accepted_share"] == pytest.approx(np.mean([len(own) for own in accepted]) / 162)
    # Three repeats of 162 samples are not 486 samples.
    assert accuracy["overall_accuracy_high"] - accuracy["overall_accuracy_low"] > 3.9 * np.sqrt(np.var(right) / 162)
    by_class = frame(root, "from class_accuracy")
    for side in ("users", "producers"):
        columns = [f"{side}_accuracy{end}" for end in ("_low", "_exact_low", "", "_exact_high", "_high")]
        assert (by_class[columns].diff(axis=1).iloc[:, 1:] >= 0).all(axis=None)


def test_classes_drawn_at_random_for_whole_plots_score_at_chance(tmp_path):
    random = np.random.default_rng(0)
    labels = [
        {"class": random.choice(["a", "b"]), "geometry": box(row, col, 3, 3)}
        for row in range(0, 60, 6)
        for col in range(0, 90, 6)
    ]
    root = small_study(tmp_path, labels, main__learners={"forest": {"trees": 10, "min_node_size": [1, 5]}})
    looks = random.integers(100, 5000, (4, 10, 15), dtype=np.int16).repeat(6, axis=1).repeat(6, axis=2)
    save_raster(root / "imagery" / "scene_2020-06-15.tif", looks)
    build(root, until="accuracy")
    [(low, high)] = rows(root, "select overall_accuracy_low, overall_accuracy_high from accuracy")
    assert low < 0.5 < high < 0.7


def test_labels_that_all_lie_on_nodata_are_an_error_that_says_so(tmp_path):
    root = small_study(tmp_path)
    edit(root, main__masks={"everything": "nir > 0"})
    with pytest.raises(StudyError, match=r"no class in 2020(.|\n)*18 labels: It lies under the mask everything"):
        build(root)


def test_samples_on_cells_that_the_map_leaves_without_data_are_not_scored(tmp_path):
    root = small_study(tmp_path, main__learners={"lda": {}})
    save_shapes(root / "test.gpkg", [{"class": "heath", "geometry": box(row, 40, 2, 2)} for row in (10, 49)])
    source = {"path": "labels.gpkg", "class_column": "class", "year": 2020}
    edit(root, labels=[source, source | {"path": "test.gpkg", "test_only": True}])
    edit(root, layers__soil={"path": "soil.tif", "kind": "continuous"}, main__features__layers="soil")
    soil = TRUTH[:50].astype(np.float32)
    save_raster(root / "soil.tif", soil)
    build(root)
    assert rows(root, "select n, accepted_share from accuracy where is_final") == [(6, 1)]
    on_map = 'from predictions join samples using (sample_id) join map using ("row", col)'
    assert rows(root, f"select distinct status {on_map}") == [("classified",)]
    assert "2 test samples are not scored" in notes(root) and "sample has: soil." in notes(root)

    # Once a training plot has the gap too, the map classifies that ground, and all of it is scored.
    soil[2, 3] = np.nan
    save_raster(root / "soil.tif", soil)
    build(root, until="accuracy")
    assert rows(root, "select design, n from accuracy order by n") == [("test_labels", 8), ("unseen_groups", 162)]
