import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score

from clusters import clustered_study
from releve.warehouse import buffers
from releve.warehouse.labels.correlogram import correlogram, range_m
from releve.warehouse.steps.base import CheckFailedError
from releve.warehouse.study import Study
from studies import TRUTH, box, build, edit, frame, notes, plots, rows, small_study

SIDES = "from splits join samples using (sample_id) where fold > 0"


def sides(root):
    for _, fold in frame(root, f'select repeat, fold, role, class, x, y, "row", col {SIDES}').groupby(
        ["repeat", "fold"]
    ):
        yield fold[fold["role"] == "train"], fold[fold["role"] == "test"]


def nearest(root, columns=("x", "y"), metric="euclidean"):
    return min(cdist(train[list(columns)], test[list(columns)], metric).min() for train, test in sides(root))


def mosaic(side):
    """Touching squares, whose classes take turns."""
    return [
        {"class": "abc"[(row + col) // side % 3], "geometry": box(row, col, side, side)}
        for row in range(0, 10 * side, side)
        for col in range(0, 12 * side, side)
    ]


@pytest.mark.parametrize("are_polygons", [False, True])
def test_classes_given_at_random_to_clusters_score_at_chance_unlike_a_random_split(tmp_path, are_polygons):
    root = clustered_study(tmp_path, n_clusters=60, n_labels=10, are_polygons=are_polygons)
    build(root, until="accuracy")
    [(low, accuracy)] = rows(root, "select overall_accuracy_low, overall_accuracy from accuracy where is_final")
    assert low < 1 / 3
    assert accuracy < 0.45
    features = frame(root, "from features_main")
    forest, at_random = RandomForestClassifier(10, random_state=0), KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(forest, features.iloc[:, 5:], features["class"], cv=at_random).mean() > 0.8
    # The clusters are 100 m across.
    [(reach,)] = rows(root, "select max(to_m) from correlogram where is_in_range")
    assert 60 < reach < 170
    assert nearest(root) > reach
    assert Study(root).labels.block_size_m > 2 * reach
    assert f"more than chance up to {reach:g} m" in notes(root)


def test_the_correlogram_counts_pairs_as_a_plain_loop_does():
    random = np.random.default_rng(0)
    xy = random.uniform(0, 1000, (200, 2))
    classes, groups = (xy[:, 0] // 250).astype(int), random.integers(-1, 9, 200)
    lags = correlogram(xy, classes, groups)
    pairs = [(a, b) for a in range(200) for b in range(a) if groups[a] != groups[b] or groups[a] < 0]
    agree = [classes[a] == classes[b] for a, b in pairs if 64 < np.hypot(*(xy[a] - xy[b])) <= 128]
    inside = [lag for lag in lags if 64 <= lag.from_m < 128]
    assert sum(lag.n_pairs for lag in inside) == len(agree)
    assert sum(lag.n_pairs * lag.agreement for lag in inside) == pytest.approx(sum(agree))
    assert 200 < range_m(lags) < 500
    assert range_m(correlogram(xy, random.permutation(classes), groups)) == 0
    assert correlogram(xy[::-1], classes[::-1], groups[::-1]) == lags


def test_touching_polygons_never_test_each_other_in_any_year(tmp_path):
    labels = [own | {"year": 2020 + n % 2} for n, own in enumerate(mosaic(3))]
    root = small_study(tmp_path, labels, years=(2020, 2021), labels__year_column="year")

    def cells_apart(**changes):
        edit(root, **changes)
        build(root, until="splits")
        return nearest(root, ("row", "col"), "chebyshev")

    assert cells_apart() == 2
    assert rows(root, "select sum(n_left_out) < 0.3 * sum(n_samples) from buffers") == [(True,)]
    assert cells_apart(main__cleaning__smoothing_radius=2) == 3
    assert cells_apart(validation__buffer_m=0) == 1


def test_a_given_buffer_leaves_out_exactly_the_samples_within_it(tmp_path):
    root = small_study(tmp_path, validation__buffer_m=140)
    build(root, until="splits")
    samples = frame(root, "select x, y from samples")
    for train, test in sides(root):
        assert len(train) == (cdist(samples, test[["x", "y"]]).min(axis=1) > 140).sum() < len(samples) - len(test)


def test_objects_are_kept_apart_by_their_edges(tmp_path):
    root = small_study(tmp_path, mosaic(5), main__unit="object", main__objects__polygons={"path": "labels.gpkg"})
    build(root, until="splits")
    placed = frame(root, f"select fold, role, st_aswkb(geometry) as wkb {SIDES}")
    assert (placed["role"] == "test").sum() == 120 < (placed["role"] == "train").sum()
    for _, fold in placed.groupby("fold"):
        train, test = (shapely.from_wkb(own["wkb"].map(bytes)) for _, own in fold.groupby("role"))
        assert shapely.distance(train[:, None], test).min() > 14


def test_a_default_buffer_spares_most_samples_and_a_class_in_one_corner(tmp_path):
    points = [
        {"class": "pond" if row < 9 and col < 9 else "abc"[TRUTH[row, col]], "geometry": box(row, col).centroid}
        for row in range(0, 60, 2)
        for col in range(0, 90, 2)
    ]
    root = small_study(tmp_path, points)
    build(root, until="splits")
    for train, test in sides(root):
        assert len(train) >= 0.6 * (len(points) - len(test))
        assert train["class"].nunique() == 4
    assert rows(root, f"select count(*) {SIDES} and role = 'test'") == [(len(points),)]
    assert "A wider buffer would cost too many" in notes(root)


def test_a_class_whose_only_two_labels_touch_is_not_tested(tmp_path):
    root = small_study(tmp_path, plots() + [{"class": "rare", "geometry": box(12, col)} for col in (12, 13)])
    build(root, until="splits")
    assert rows(root, f"select distinct role {SIDES} and class = 'rare'") == [("train",)]
    assert "do not test them: rare" in notes(root)


def test_test_only_labels_have_no_buffer_and_a_note_says_so(tmp_path):
    labels = [own | {"by": "Bo"} for own in plots()] + [{"class": "beech", "by": "Ana", "geometry": box(2, 6)}]
    root = small_study(tmp_path, labels, labels__test_where="\"by\" = 'Ana'")
    build(root, until="splits")
    assert rows(root, "select count(*) from splits where fold = 0 and role = 'train'") == [(162,)]
    assert "2 training samples lie within 14.3 m of a test-only sample" in notes(root)


def test_a_sample_left_in_the_buffer_fails_the_check(tmp_path, monkeypatch):
    real = buffers.query
    monkeypatch.setattr(buffers, "query", lambda name: "from unbuffered" if name == "buffered_splits" else real(name))
    with pytest.raises(CheckFailedError, match=r"trains 1[\d.]+ m from a test sample"):
        build(small_study(tmp_path, mosaic(3)), until="splits")
