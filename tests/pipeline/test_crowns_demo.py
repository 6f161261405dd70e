"""The whole crown recipe on the simulated forest, with smaller forests than the recipe's."""

import geopandas as gpd
import pandas as pd
import pytest

from releve.warehouse.demo.study import write_demo
from studies import edit, frame, releve, rows


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    root = tmp_path_factory.mktemp("crowns")
    write_demo(root, "crowns", size=300)
    analysis = {"bootstraps": 60, "importance": True, "curve": {"trees": [5, 50], "split_features": [2], "repeats": 1}}
    edit(
        root,
        main__learners={"forest": {"trees": 50}},
        main__analysis=analysis | {"best_subsets": {"size": 4, "learners": "lda"}},
    )
    done = releve("run", root)
    assert done.returncode == 0, done.stderr
    assert "main_four_bands" in done.stdout
    return root


def test_variants_rank_as_the_forest_was_made_to(forest):
    accuracy = dict(rows(forest, "select experiment, overall_accuracy from accuracy where is_final"))
    assert accuracy["main_four_species"] > accuracy["main"] > accuracy["main_four_bands"] > accuracy["main_pixel"] > 0.6
    assert rows(forest, "select min(overall_accuracy) > 0.96 from merged_accuracy where experiment = 'main'") == [
        (True,)
    ]
    assert rows(forest, "select count(*) from best_subsets") == [(70,)]


@pytest.mark.parametrize("experiment", ["main", "main_delineated"])
def test_species_shares_are_near_the_truth(forest, experiment):
    truth = pd.read_csv(forest / "simulated" / "truth" / "shares.csv", index_col="species")
    shares = frame(forest, f"from class_shares where zone = 'all' and experiment = '{experiment}'").set_index("class")
    assert (shares["share_by_count"] - truth["n_trees"] / truth["n_trees"].sum()).abs().max() < 0.06
    assert (shares["share_by_area"] - truth["crown_area_m2"] / truth["crown_area_m2"].sum()).abs().max() < 0.06


def test_the_review_queue_finds_most_mislabelled_crowns(forest):
    trees = gpd.read_file(forest / "simulated" / "truth" / "trees.gpkg").query("is_mislabelled")
    queue = gpd.read_parquet(next((forest / "warehouse" / "review_queue").rglob("*.parquet"))).dropna(subset="class")
    assert len(trees.sjoin(queue)) > len(trees) / 2 and len(queue) < 6 * len(trees)


def test_reliable_crowns_are_more_often_right(forest):
    crowns = gpd.read_file(forest / "out" / "maps" / "main_worldview2_2010.gpkg").sort_values("unit_id")
    is_right = (
        crowns["class"].to_numpy() == gpd.read_file(forest / "simulated" / "truth" / "trees.gpkg")["species"].to_numpy()
    )
    by_third = pd.Series(is_right, crowns.index).groupby(pd.qcut(crowns["reliability"], 3)).mean()
    assert by_third.is_monotonic_increasing and by_third.iloc[-1] > by_third.iloc[0] + 0.2
