import duckdb
import pandas as pd
import pytest

from releve.sql import macros

INDICES = ["richness", "shannon_bits", "simpson_dominance", "pielou", "simpson_equitability"]


def diversity(table):
    with duckdb.connect() as db:
        for macro in macros():
            db.execute(macro)
        db.register("t", pd.DataFrame(table))
        return db.sql("from diversity_of('t')").df()


def test_indices_match_vegan(shared):
    expected = pd.read_csv(shared / "reference/stats/diversity.csv").set_index("site")
    counts = expected.filter(regex=r"^n\d").rename_axis(index="zone", columns="class").stack().rename("n")
    found = diversity(counts.reset_index()).set_index("zone").loc[expected.index, INDICES]
    columns = ["richness", "shannon_log2", "dominance", "pielou_10", "simpson_equitability_10"]
    assert found.to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=1e-8)


def test_rows_of_a_class_add_up_but_repeats_do_not():
    table = {"repeat": [1, 1, 1, 2, 2], "class": ["a", "a", "b", "a", "b"], "n": [1, 1, 2, 5, 0]}
    assert diversity(table)[["repeat", *INDICES]].to_numpy().tolist() == [[1, 2, 1, 0.5, 1, 1], [2, 1, 0, 1, 0, 0]]


def test_what_has_nothing_to_divide_by_is_null():
    assert diversity({"class": ["a"], "n": [9]})[INDICES].fillna(-1).to_numpy().tolist() == [[1, 0, 1, -1, -1]]
    assert diversity({"class": ["a", "b"], "n": [0, 0]})[INDICES].fillna(-1).to_numpy().tolist() == [[0, *[-1] * 4]]


@pytest.mark.parametrize("table", [{"class": ["a", None], "n": [1, 1]}, {"class": ["a", "b"], "n": [1, -1]}])
def test_rows_without_a_class_or_a_count_are_refused(table):
    with pytest.raises(duckdb.Error, match="Each row needs a class"):
        diversity(table)
