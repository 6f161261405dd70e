"""The whole habitat recipe on the simulated country."""

import numpy as np
import pandas as pd
import pytest
import rasterio

from releve.warehouse.demo.country import CLEAREST_DAYS, TRUTH_CLASSES
from studies import frame, releve, rows


@pytest.fixture(scope="module")
def country(tmp_path_factory):
    root = tmp_path_factory.mktemp("habitats") / "country"
    done = releve("demo", root, "--recipe", "habitats")
    assert done.returncode == 0, done.stderr
    return root


def test_each_filter_removes_the_sites_planted_for_it(country):
    removed = dict(rows(country, "select step, n_labels_left_out from label_steps order by position"))
    planted = ["site_type", "region", "site_area", "site_cover", "sites_per_class", "inward_buffer", "min_pixels"]
    # Sites whose habitat is no longer present also fail on cover.
    assert list(removed.items())[:7] == list((dict.fromkeys(planted, 3) | {"site_cover": 6}).items())
    assert rows(country, "select count(distinct group_id), count(distinct class) from samples") == [(203, 18)]


def test_nine_models_on_21_features_of_the_clearest_days(country):
    assert rows(country, "select list(day_of_year order by 1) from days where is_chosen") == [(list(CLEAREST_DAYS),)]
    assert rows(country, "select count(*), count(distinct learner), max(len(features)) from models") == [(9, 3, 21)]
    assert rows(country, "select count(distinct model) from tuning where is_chosen") == [(9,)]
    transfer = "select count(*) from accuracy_by_year where design = 'other_years' and train_year is not null"
    assert rows(country, transfer) == [(9 * 4,)]


def test_unseen_sites_score_below_the_same_sites_in_other_years(country):
    scores = dict(rows(country, "select design, overall_accuracy from accuracy where model = 'ensemble'"))
    assert 0.7 < scores["unseen_groups"] < scores["other_years"]


def test_the_known_change_is_recovered(country):
    truth = pd.read_csv(country / "simulated" / "truth" / "areas.csv", dtype={"class": str})
    truth = truth.pivot(index="class", columns="year", values="area_m2").fillna(0)
    change = frame(country, "from area_change").set_index("class")["change_m2"]
    for code, name in {
        "9410": "Montane spruce forest",
        "4030": "European dry heath",
        "6230": "Nardus grassland",
    }.items():
        assert change[name] == pytest.approx(truth.loc[code, 2019] - truth.loc[code, 2010], rel=0.4)
    largest = "select class_from, class_to from transitions where kind = '{}' order by area_m2 desc limit 1"
    assert rows(country, largest.format("disturbance")) == [("Montane spruce forest", None)]
    assert rows(country, largest.format("shift")) == [("European dry heath", "Nardus grassland")]


def test_dieback_is_rejected_and_not_taken_for_a_habitat(country):
    with rasterio.open(country / "simulated" / "truth" / "classes_2019.tif") as file:
        is_dead = file.read(1) == TRUTH_CLASSES.index("dieback") + 1
    cells = frame(country, """select "row", col, status from map where year = 2019 and status != 'masked'""")
    is_rejected, on_dieback = cells["status"] == "rejected", is_dead[cells["row"], cells["col"]]
    assert np.mean(is_rejected[on_dieback]) > 0.9
    assert np.mean(is_rejected[~on_dieback]) < 0.05
    assert rows(country, "select year from unclassified_areas where reason = 'never_clear'") == [(2010,)]
