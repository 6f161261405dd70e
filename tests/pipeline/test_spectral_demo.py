"""The whole spectral recipe on the simulated brownfield, with fewer repeats and settings."""

import numpy as np
import pandas as pd
import pytest

from releve.warehouse.demo.study import write_demo
from studies import build, edit, frame, rows


@pytest.fixture(scope="module")
def brownfield(tmp_path_factory):
    root = tmp_path_factory.mktemp("spectral")
    write_demo(root, "spectral")
    edit(
        root,
        validation__repeats=2,
        main__learners={"forest": {"trees": 30}, "linear_svm": {}, "logistic_l1": {"c": [1, 10]}},
        main__sampling__max_per_group=6,
        main__variants__vnir_10m=None,
        main__variants__vnir_1m=None,
    )
    build(root)
    return root


def test_the_vote_tells_ten_classes_apart_and_rejects_the_doubtful(brownfield):
    [(accuracy, accepted)] = rows(
        brownfield,
        "select overall_accuracy, accepted_overall_accuracy from accuracy where is_final and experiment = 'main'",
    )
    assert 0.85 < accuracy < accepted
    assert rows(brownfield, "select count(distinct (class, other_class)) from separating_features") == [(45,)]
    reasons = {reason for (reason,) in rows(brownfield, "select distinct reason from map")}
    assert {"water", "shadow", "small_margin"} <= reasons


def test_fewer_bands_and_coarser_cells_cost_accuracy(brownfield):
    scores = dict(rows(brownfield, "select experiment, overall_accuracy from accuracy where is_final"))
    assert scores["main_reflectance"] > max(scores["main_vnir_swir_10m"], scores["main_series"])
    assert scores["main_series"] > scores["main_four_bands_1m"] + 0.1


def test_each_site_has_about_its_true_diversity(brownfield):
    truth = pd.read_csv(brownfield / "simulated" / "truth" / "areas.csv")
    mapped = frame(brownfield, "from diversity").set_index("zone")["shannon_bits"]
    species = {name for (name,) in rows(brownfield, "select distinct class from abundance")}
    assert len(species) == 9 and "Crops" not in species
    for site in ("reference", "impacted"):
        areas = truth.loc[(truth["zone"] == site) & truth["class"].isin(species) & (truth["area_m2"] > 0), "area_m2"]
        shares = areas / areas.sum()
        assert mapped[site] == pytest.approx(-(shares * np.log2(shares)).sum(), abs=0.2)
