import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from r_reference import r_result, r_training
from releve.udfs.learners.base import TrainingSet
from releve.udfs.vsurf import FULL, QUICK, _Error, _interpret_and_predict, _lowest_plateau, vsurf

pytestmark = pytest.mark.filterwarnings("error")

TINY = QUICK._replace(ranking_trees=20, scoring_trees=15)


def plots(n_plots, n_features, n_classes=2, seed=0):
    """Noise, eight rows to a plot, with each row's class and plot."""
    plot = np.arange(n_plots * 8) // 8
    return np.random.default_rng(seed).normal(size=(len(plot), n_features)).astype(np.float32), plot % n_classes, plot


def select(features, classes, plot, effort=TINY, balance_classes=False, threads=1):
    found = vsurf(TrainingSet(features, classes, balance_classes), plot.astype(str), effort, 0, threads)
    assert sorted(found.ranking) == list(range(features.shape[1]))
    assert (np.diff(found.importance[found.ranking]) <= 0).all()
    assert len(found.selected) > 0
    for before, after in pairwise(found[2:]):
        assert after.tolist() == [feature for feature in before if feature in after]
    return found


def test_the_stable_findings_of_r(shared):
    training = r_training(shared)
    effort = FULL._replace(ranking_forests=5, ranking_trees=200, scoring_forests=4, scoring_trees=50)
    found = select(training.features, training.classes, np.arange(240), effort)
    x1, x2, x3, x4, x5, x6, x7, x8 = range(8)
    assert found.ranking[:2].tolist() == found.selected[:2].tolist() == [x2, x1]
    assert set(found.ranking[2:5]) == {x3, x4, x5}
    assert set(found.ranking[:5]) <= set(found.thresholded)
    assert x8 not in found.thresholded
    assert not {x6, x7} & set(found.selected)


def test_step_2_stops_where_r_does_given_its_errors(shared):
    run = r_result(shared, "vsurf").iloc[1]
    errors = [float(error) for error in run.interpretation_errors.split()]
    # R's spread is not recorded. Any from 0.0142 to 0.0387 gives its answer.
    found, _ = _interpret_and_predict(FULL.sizes(8, 7), lambda kept: _Error(errors[len(kept) - 1], 0.02), False)
    assert len(found) == len(run.interpretation.split())


@pytest.mark.parametrize(
    ("sizes", "is_cautious", "expected"),
    [([1, 2, 3, 4, 5, 6], False, [0, 3]), ([1, 3, 4, 6], False, [0, 3]), ([1, 3, 4, 6], True, [0, 1, 2, 3])],
)
def test_step_3_keeps_only_what_beats_the_mean_jump(sizes, is_cautious, expected):
    gains = np.array([0.5, 0.01, 0.01, 0.2, -0.03, -0.03])
    interpreted, selected = _interpret_and_predict(
        sizes, lambda kept: _Error(0.8 - gains[list(kept)].sum(), 0.005), is_cautious
    )
    assert interpreted.tolist() == [0, 1, 2, 3]
    assert selected.tolist() == expected


@pytest.mark.parametrize("effort", [FULL, QUICK])
def test_the_threshold_is_the_level_of_the_tail_and_not_its_lowest_point(effort):
    spreads = np.repeat([0.01, 0.001], [10, 30]) + np.tile([0.0004, -0.0004], 20)
    assert _lowest_plateau(spreads, effort.ladder_ratio, 0) == pytest.approx(0.001)


def test_the_ladders_and_their_cost():
    assert FULL.sizes(444, 5) == [1, 2, 3, 4, 5]
    assert QUICK.sizes(444, 100) == [22, 35, 56, 90, 100]
    assert QUICK.sizes(444, 5) == [5]
    assert FULL.fits(8) == 20 + 10 * 8 + 10 * 7


def test_planted_features_are_found_whatever_the_threads():
    features, classes, plot = plots(40, 60, n_classes=4)
    planted = [7, 23, 41, 58]
    features[:, planted] += 2.5 * np.eye(4)[classes]
    found = select(features, classes, plot)
    assert set(found.selected[:4]) == set(planted)
    assert len(found.selected) < 20
    np.testing.assert_equal(tuple(found), tuple(select(features, classes, plot, threads=3)))


def test_features_that_only_recognise_the_plot_win_by_row_but_not_by_plot():
    features, classes, plot = plots(40, 4)
    features[:, 0] += classes
    # The classes alternate along each of these, so they say nothing of a new plot, even by luck.
    features[:, 1:] = plot[:, None] * [1, 7, 11] % 40
    assert select(features, classes, plot).ranking[0] == 0
    assert select(features, classes, np.arange(len(plot))).ranking[0] != 0


def old_and_new_plots(n_old, n_useful, shift):
    """Training rows with 150 features, and a function that scores a set of them on hundreds of other plots."""
    features, classes, plot = plots(400, 150)
    features = 0.1 * features + features[::8][plot]
    features[:, :n_useful] += shift * classes[:, None]
    old = plot < n_old

    def accuracy(kept):
        forest = RandomForestClassifier(50, random_state=0).fit(features[old][:, kept], classes[old])
        return forest.score(features[~old][:, kept], classes[~old])

    return (features[old], classes[old], plot[old]), accuracy


def test_accuracy_holds_on_new_plots_when_a_few_features_separate_the_old():
    old, accuracy = old_and_new_plots(16, 50, 2)
    cautious, bold = select(*old, QUICK), select(*old, QUICK._replace(is_cautious=False))
    assert accuracy(cautious.selected) > accuracy(bold.selected) + 0.05
    assert accuracy(cautious.selected) > accuracy(cautious.ranking) - 0.03


def test_a_signal_spread_thinly_keeps_more_than_the_first_rung():
    old, accuracy = old_and_new_plots(40, 150, 0.6)
    found = select(*old, QUICK)
    assert accuracy(found.selected) > accuracy(found.ranking[:13]) + 0.05


@pytest.mark.parametrize("rare_plots", [1, 3])
def test_a_rare_class_keeps_its_feature(rare_plots):
    features, classes, plot = plots(30, 25)
    features[:, :10] += 2 * classes[:, None]
    classes[plot < rare_plots] = 5
    features[classes == 5, 20] += 8
    assert 20 in select(features, classes, plot, balance_classes=True).selected


@pytest.mark.parametrize("one_plot", [False, True])
def test_gaps_and_constants(one_plot):
    features, classes, plot = plots(12, 4)
    features[:, 0], features[:, 1] = np.nan, 3
    features[:, 2] += 6 * classes
    features[::7, 2] = np.nan
    found = select(features, classes, plot * (not one_plot))
    assert found.selected[0] == 2
    assert not {0, 1} & set(found.thresholded)
    assert np.isfinite([found.importance, found.importance_spread]).all()


@pytest.mark.parametrize(("n_rows", "n_features", "n_classes"), [(48, 1, 2), (48, 5, 1), (1, 2, 1)])
def test_with_nothing_to_choose_the_first_feature_stays(n_rows, n_features, n_classes):
    assert select(*(part[:n_rows] for part in plots(6, n_features, n_classes))).selected.tolist() == [0]


def test_importing_loads_no_heavy_library():
    code = "import sys, releve.udfs.vsurf; print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
