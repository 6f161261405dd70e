import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, early_stopping
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import NotFittedError
from sklearn.svm import SVC

from releve.udfs import fast_predictor
from releve.udfs.trees.boosted import BoostedTrees
from tree_samples import coarse_rows, rows_at

NAMES = ["red", "near infrared", "ndvi", "slope"]
samples = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 2**31 - 1),
        "n_rows": st.sampled_from([3, 30, 200]),
        "n_classes": st.sampled_from([1, 2, 3, 7]),
        "missing": st.sampled_from([0, 0.3]),
    }
)


def lightgbm(**options):
    return LGBMClassifier(**{"n_estimators": 6, "min_child_samples": 2, "n_jobs": 1, "verbose": -1} | options)


def assert_same_answers(estimator, rows):
    fast = fast_predictor(estimator)
    assert np.array_equal(fast.predict(rows), estimator.predict(rows))
    # Having seen one class, LightGBM still keeps a column for a second.
    expected = estimator.predict_proba(rows) if len(estimator.classes_) > 1 else np.ones((len(rows), 1))
    np.testing.assert_allclose(fast.predict_proba(rows), expected, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@given(
    sample=samples,
    n_trees=st.sampled_from([1, 2, 6, 10]),
    options=st.sampled_from(
        [
            {},
            {"min_samples_leaf": 3},
            {"max_leaf_nodes": 6},
            {"class_weight": "balanced"},
            {"ccp_alpha": 0.02},
        ]
    ),
)
def test_forests_give_scikit_learns_answers(kind, sample, n_trees, options):
    features, classes = coarse_rows(**sample)
    forest = kind(n_trees, random_state=0, **options).fit(features, np.array(list("gfedcba"))[classes])
    rows = rows_at(np.concatenate([tree.tree_.threshold for tree in forest]), sample["seed"], 1500)
    assert_same_answers(forest, rows)
    assert_same_answers(forest, rows[:1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False, "class_weight": "balanced"},
        {"sigmoid": 0.5},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "colsample_bytree": 0.5},
    ],
    ids=str,
)
@given(sample=samples, dtype=st.sampled_from([np.float32, np.float64]))
def test_lightgbm_gives_its_own_answers(options, sample, dtype):
    features, classes = coarse_rows(**sample)
    model = lightgbm(feature_pre_filter=False, min_data_in_bin=1, **options).fit(features, classes * 3)
    rows = rows_at(fast_predictor(model)._model.trees.threshold, sample["seed"], 500)
    rows[:2] = np.float32([[1e-35], [-1e-35]])
    assert_same_answers(model, rows.astype(dtype))


def test_zero_is_still_missing_in_a_stored_lightgbm_model():
    features, classes = coarse_rows(0, 200)
    peer = lightgbm(zero_as_missing=True).fit(features, classes)
    arrays = BoostedTrees.from_text(peer.booster_.model_to_string(), peer.classes_).to_arrays()
    np.testing.assert_allclose(BoostedTrees.from_arrays(arrays).predict_proba(features), peer.predict_proba(features))
    with pytest.raises(ValueError, match="damaged"):
        BoostedTrees.from_arrays(arrays | {"zero_is_missing": np.array([4])})


def test_lightgbm_stops_at_its_best_round():
    (features, classes), (held_out, truth) = coarse_rows(0, 100), coarse_rows(1, 100)
    model = lightgbm(n_estimators=200)
    model.fit(features, classes, eval_X=held_out, eval_y=truth, callbacks=[early_stopping(5, verbose=False)])
    assert model.best_iteration_ < 100
    assert_same_answers(model, held_out)


def test_an_svc_gives_scikit_learns_classes_and_refuses_gaps():
    features, classes = coarse_rows(0, 200)
    svc = SVC().fit(features, classes)
    assert np.array_equal(fast_predictor(svc).predict(features + 0.03), svc.predict(features + 0.03))
    with pytest.raises(ValueError, match="missing or infinite"):
        fast_predictor(svc).predict([[0, 0, np.nan, 0]])


@pytest.fixture(
    scope="module", params=[RandomForestClassifier(8, random_state=0), lightgbm()], ids=["forest", "lightgbm"]
)
def named(request):
    """An estimator that knows its features' names, and its training table."""
    features, classes = coarse_rows(0, 200)
    table = pd.DataFrame((features * 10).round() + 2, columns=NAMES)
    return request.param.fit(table, classes), table


@pytest.mark.parametrize(
    "as_given",
    [
        lambda table: table[NAMES[::-1]].assign(plot="a"),
        lambda table: table.convert_dtypes(),
        lambda table: table.to_numpy().tolist(),
        lambda table: table.to_numpy(np.uint8),
        lambda table: table.to_numpy(">i2"),
        lambda table: table.to_numpy(np.float16),
        lambda table: table.to_numpy(object),
        lambda table: table.to_numpy().repeat(2, axis=1)[:, ::2],
    ],
)
def test_any_kind_of_table_gives_the_same_answers(named, as_given):
    estimator, table = named
    assert np.array_equal(fast_predictor(estimator).predict(as_given(table)), estimator.predict(table))


def test_masked_and_null_values_are_missing(named):
    estimator, table = named
    fast, expected = fast_predictor(estimator), estimator.predict(table.mask(table == 4))
    assert not np.array_equal(expected, estimator.predict(table))
    assert np.array_equal(fast.predict(np.ma.masked_equal(table.to_numpy(np.int16), 4)), expected)
    assert np.array_equal(fast.predict(table.astype("Int64").mask(table == 4)), expected)


@pytest.mark.parametrize("threads", [1, 3])
def test_many_rows_and_none_come_back_in_order(named, threads):
    estimator, table = named
    fast, many = fast_predictor(estimator, threads), table.sample(20_000, replace=True, random_state=0)
    assert np.array_equal(fast.predict(many), estimator.predict(many))
    assert fast.predict_proba(table[:0]).shape == (0, 3)


@pytest.mark.parametrize(
    ("as_given", "message"),
    [
        (lambda table: table.drop(columns="ndvi"), "names: ndvi"),
        (lambda table: table[[*NAMES, "red"]], "names: red"),
        (lambda table: table.astype({"slope": "category"}), "do not hold numbers: slope"),
        (lambda table: table.to_numpy()[:, :3], r"\(rows, 4\).*\(200, 3\)"),
        (lambda table: table.to_numpy()[0], r"\(rows, 4\).*\(4,\)"),
        (lambda table: [["a", "b", "c", "d"]], "not numbers"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(named, as_given, message):
    estimator, table = named
    with pytest.raises(ValueError, match=message):
        fast_predictor(estimator).predict(as_given(table))


def test_estimators_that_it_cannot_match_are_refused():
    features, classes = coarse_rows(0, 200)
    for estimator in (RandomForestClassifier(), SVC(), lightgbm()):
        with pytest.raises(NotFittedError):
            fast_predictor(estimator)
    with pytest.raises(TypeError, match="not RandomForestRegressor"):
        fast_predictor(RandomForestRegressor())
    with pytest.raises(ValueError, match="threads"):
        fast_predictor(SVC(), threads=0)
    unsupported = {
        "2 outputs": RandomForestClassifier(1).fit(features, np.c_[classes, classes]),
        "categorical": lightgbm().fit(classes[:, None], classes, categorical_feature=[0]),
        "linear": lightgbm(linear_tree=True).fit(features, classes),
        "multiclassova": lightgbm(objective="multiclassova").fit(features, classes),
    }
    for message, estimator in unsupported.items():
        with pytest.raises(ValueError, match=message):
            fast_predictor(estimator)


def test_importing_the_package_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", "import sys, releve.udfs; assert 'numpy' not in sys.modules"], check=True)
