"""The paper is "Tree Species Classification with Random Forest Using Very High Spatial Resolution 8-Band
WorldView-2 Satellite Data", Tables 4 to 7.
"""

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from releve.sql import macros


@pytest.fixture(scope="module")
def db():
    connection = duckdb.connect()
    for macro in macros():
        connection.execute(macro)
    return connection


@pytest.fixture(scope="module")
def paper(db, shared):
    folder = shared / "reference" / "papers"
    cells = pd.read_csv(folder / "002_confusion.csv")
    db.register("paper", cells.rename(columns={"table": "model", "classified": "predicted", "count": "n"}))
    return folder


def test_overall_scores_of_the_worldview_paper(db, paper):
    expected = pd.read_csv(paper / "002_overall.csv")
    found = db.sql("from accuracy_of('paper')").df()
    assert found["model"].tolist() == [4, 5, 6, 7]
    np.testing.assert_allclose(found["overall_accuracy"], expected["oa_published"], atol=5e-4)
    np.testing.assert_allclose(found["kappa"], expected["kappa_published"], atol=5e-4)
    np.testing.assert_allclose(found["kappa_variance"], expected["var_delta"], rtol=1e-6)


def test_class_scores_of_the_worldview_paper(db, paper):
    expected = pd.read_csv(paper / "002_class_accuracy.csv").rename(columns={"table": "model"})
    both = db.sql("from class_accuracy_of('paper')").df().merge(expected, on=["model", "class"], validate="1:1")
    assert len(both) == 34
    np.testing.assert_allclose(both["producers_accuracy"], both["pa_published"], atol=5.001e-4)
    # The paper misprints one user's accuracy.
    printed = both["ua_published"].where(both["agrees"] == 1, 243 / 247)
    np.testing.assert_allclose(both["users_accuracy"], printed, atol=5.001e-4)


@pytest.mark.filterwarnings("ignore:.*(single label|invalid value|undefined)")
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abce")), min_size=2, max_size=40))
def test_scores_equal_scikit_learns(db, pairs):
    reference, predicted = zip(*pairs, strict=True)
    db.register("pairs", pd.DataFrame({"reference": reference, "predicted": predicted, "n": 1}))
    found = db.sql("from accuracy_of('pairs')").df().iloc[0]
    assert found["overall_accuracy"] == pytest.approx(metrics.accuracy_score(reference, predicted))
    assert found["kappa"] == pytest.approx(metrics.cohen_kappa_score(reference, predicted), nan_ok=True, abs=1e-12)
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(reference, predicted, average="macro"))


@pytest.mark.parametrize("key", ["model", "repeat", "Design", "experiment"])
def test_models_and_repeats_are_never_added_up(db, key):
    db.execute(
        f"create or replace view two as from (values (1, 'a', 'a', 3), (2, 'a', 'b', 1)) t({key}, reference, "
        "predicted, n)"
    )
    assert db.sql(f"select {key}, overall_accuracy from accuracy_of('two')").fetchall() == [(1, 1), (2, 0)]
    assert db.sql("select producers_accuracy from class_accuracy_of('two') where class = 'a'").fetchall() == [
        (1,),
        (0,),
    ]


@pytest.mark.parametrize("row", ["('a', null, 1)", "('a', 'a', -1)", "('a', 'a', null)"])
def test_rows_that_are_no_count_are_refused(db, row):
    db.execute(f"create or replace view bad as from (values ('a', 'a', 1), {row}) t(reference, predicted, n)")
    with pytest.raises(duckdb.Error, match="Each row needs"):
        db.sql("from accuracy_of('bad')").fetchall()


def test_the_papers_kappa_tests_done_correctly(db, paper):
    found = db.sql(
        "select kappa_z(a.kappa, a.kappa_variance, b.kappa, b.kappa_variance) "
        "from accuracy_of('paper') as a, accuracy_of('paper') as b where a.model = 5 and b.model > 5 order by b.model"
    )
    assert found.fetchall() == [(pytest.approx(3.30, abs=0.005),), (pytest.approx(9.46, abs=0.005),)]
