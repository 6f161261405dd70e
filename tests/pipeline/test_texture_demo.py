"""The whole texture recipe on the simulated steppe."""

import pandas as pd
import pytest
import rasterio

from releve.warehouse.demo.study import write_demo
from studies import edit, frame, releve, rows


@pytest.fixture(scope="module")
def steppe(tmp_path_factory):
    root = tmp_path_factory.mktemp("texture")
    write_demo(root, "texture", size=700)
    edit(root, main__learners={"forest": {"trees": 60}}, validation__folds=3)
    done = releve("run", root)
    assert done.returncode == 0, done.stderr
    return root


def test_444_features_are_built_and_the_model_takes_the_selected(steppe):
    is_selected = dict(rows(steppe, "select feature, is_selected from selected_features"))
    [(used,)] = rows(steppe, "select features from models where experiment = 'main'")
    assert len(is_selected) == 444 > 2 * len(used)
    assert set(used) == {feature for feature in is_selected if is_selected[feature]}
    widths = "select experiment, count(distinct feature) from class_spectra group by all"
    assert dict(rows(steppe, widths)) == {
        "main": 444,
        "main_all": 444,
        "main_texture": 324,
        "main_morphology": 66,
        "main_colour": 54,
    }


def test_texture_adds_to_colour_and_selection_keeps_most_of_it(steppe):
    scores = dict(rows(steppe, "select experiment, overall_accuracy from accuracy where is_final"))
    assert scores["main_all"] > scores["main_colour"] and scores["main"] > scores["main_all"] - 0.08


def test_the_map_is_mostly_true_and_its_unsure_share_is_given_by_zone(steppe):
    with (
        rasterio.open(steppe / "out" / "maps" / "main_drone_2021.tif") as ours,
        rasterio.open(steppe / "simulated" / "truth" / "classes.tif") as true,
    ):
        mapped, truth = ours.read(1), true.read(1)
    assert (mapped == truth)[(mapped > 0) & (mapped < 254)].mean() > 0.75
    assert rows(steppe, "select max(confidence) <= 0.6 from map where status = 'rejected'") == [(True,)]
    assert rows(steppe, "select count(*) from unclassified_areas where reason = 'low_confidence' and share < 0.5") == [
        (4,)
    ]


def test_plots_get_their_phase_from_the_survey(steppe):
    truth = pd.read_csv(steppe / "simulated" / "truth" / "phases.csv", dtype=str).set_index("plot")["phase"]
    assert frame(steppe, "from plot_phases").set_index("plot")["phase"].to_dict() == truth.to_dict()
    assert rows(steppe, "select count(distinct phase) from habitat_indicators where zone = 'all'") == [(3,)]
