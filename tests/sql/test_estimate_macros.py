"""The examples of "Good practices for estimating area and assessing accuracy of land change", and of "Estimating
area and map accuracy for stratified random sampling when the strata are different from the map classes".
"""

import duckdb
import numpy as np
import pandas as pd
import pytest

from r_reference import r_result
from releve.sql import macros


@pytest.fixture(scope="module")
def db():
    connection = duckdb.connect()
    for macro in macros():
        connection.execute(macro)
    return connection


def estimates(db, sample, strata):
    db.register("sample", sample)
    db.register("strata", strata)
    joined = "from estimate_areas('sample', 'strata') join estimate_accuracy('sample', 'strata') using (class)"
    return db.sql(joined).df().set_index("class").sort_index()


def assert_reproduces(found, expected, total, tolerance):
    columns = {"oa": "overall_accuracy", "ua": "users_accuracy", "pa": "producers_accuracy", "area_share": "share"}
    found = found.assign(share=found["area_m2"] / total, share_se=found["area_se_m2"] / total)
    for quantity, column in columns.items():
        own = expected[expected["quantity"] == quantity]
        np.testing.assert_allclose(found[column], np.broadcast_to(own["estimate"], 4), rtol=1e-8)
        np.testing.assert_allclose(found[f"{column}_se"], np.broadcast_to(own["se"], 4), rtol=tolerance)


@pytest.mark.parametrize("as_counts", [False, True])
def test_olofssons_example(db, shared, as_counts):
    counts, areas = (r_result(shared, f"olofsson2014_{name}") for name in ("counts", "areas"))
    sample = counts.rename(columns={"map": "predicted", "count": "n"}).assign(stratum=counts["map"])
    if not as_counts:
        sample = sample.loc[sample.index.repeat(sample["n"])].drop(columns="n")
    strata = pd.DataFrame({"stratum": areas["class"], "n_cells": areas["pixels"], "area_m2": areas["mapped_ha"] * 1e4})
    # The paper leaves out the finite-population correction, which is at most 75 in 150,000 of a variance here.
    assert_reproduces(estimates(db, sample, strata), r_result(shared, "olofsson2014_estimates"), 9e9, 2.6e-4)


def test_stehmans_example(db, shared):
    sample = r_result(shared, "stehman2014_sample").rename(columns={"map": "predicted"})
    strata = sample.groupby("stratum", as_index=False).agg(n_cells=("stratum_pixels", "first"))
    found = estimates(db, sample, strata.assign(area_m2=strata["n_cells"] * 900))
    assert_reproduces(found, r_result(shared, "stehman2014_estimates"), 9e7, 1e-8)


def small(units, strata=(("s", 10, 100.0), ("t", 10, 300.0))):
    return (
        pd.DataFrame(units, columns=["stratum", "predicted", "reference"], dtype="str"),
        pd.DataFrame(strata, columns=["stratum", "n_cells", "area_m2"]),
    )


UNITS = [("s", "a", "a"), ("s", "a", "b"), ("t", None, "b"), ("t", "b", "b")]


def test_ground_without_a_class_is_wrong_except_among_the_accepted(db):
    found = estimates(db, *small(UNITS))
    assert found["area_m2"].tolist() == [50, 350]
    assert found["overall_accuracy"].tolist() == [0.5, 0.5]
    assert found["accepted_overall_accuracy"].tolist() == [0.8, 0.8]


def test_a_stratum_with_one_unit_gives_no_error_unless_it_has_one_cell(db):
    found = estimates(db, *small(UNITS[:3]))
    assert found["area_m2"].tolist() == [50, 350] and found.filter(like="_se").isna().all(axis=None)
    found = estimates(db, *small(UNITS[:3], [("s", 10, 100), ("t", 1, 300), ("empty", 0, 0)]))
    assert found["area_se_m2"].tolist() == [pytest.approx(100 * np.sqrt(0.8 * 0.25))] * 2


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (small(UNITS[:2]), "t has no sample"),
        (small([]), "has no sample"),
        (small([*UNITS, ("u", "a", "a")]), "u of the sample is not among"),
        (small([*UNITS, ("s", "a", None)]), "needs a reference"),
        (small(UNITS, [("s", 10, 1), ("t", 10, 1), ("t", 10, 1)]), "more than once"),
        (small(UNITS, [("s", 10, 1), ("t", 1, 1)]), "more samples than cells"),
        (small(UNITS, [("s", 10, 1), ("t", 10, None)]), "needs an n_cells and an area"),
        ((small(UNITS)[0].assign(model=[1, 2, 1, 2]), small(UNITS)[1]), "several"),
    ],
)
def test_what_allows_no_estimate_is_refused(db, tables, message):
    db.register("sample", tables[0])
    db.register("strata", tables[1])
    with pytest.raises(duckdb.Error, match=message):
        db.sql("select count(*) from estimate_areas('sample', 'strata')").fetchall()
