import json

import numpy as np
import pandas as pd
import pytest

from releve.warehouse.demo import mountain
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.settings.labels import LabelSettings
from simulated_files import band, contents

SIZE = 600


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mountain")
    mountain.write_mountain(folder, SIZE)
    return folder


@pytest.fixture(scope="module")
def truth(folder):
    return pd.read_csv(folder / "truth/patches.csv")


def test_a_seed_gives_the_same_files_at_any_block_size(folder, tmp_path):
    mountain.write_mountain(tmp_path, SIZE, block=350)
    assert contents(tmp_path) == contents(folder)


def test_the_height_models_give_the_true_classes_where_the_rules_give_any(folder, truth):
    labels = load_labels([LabelSettings(**mountain.input_settings(".")["labels"])], {}, folder, mountain.CRS)
    recent = truth[truth["year"] == 2010].set_index(["x", "y"])
    expected = recent.loc[list(zip(labels.objects.geometry.x, labels.objects.geometry.y, strict=True))]
    assert labels.objects["class"].tolist() == expected["class"].tolist()
    assert [float(json.loads(own)["tall"]) for own in labels.objects["attributes"]] == expected["tall"].tolist()
    assert labels.objects["class"].value_counts().reindex(mountain.LEGEND).min() >= 10
    assert len(labels.objects) + len(labels.dropped) == (SIZE // 50) ** 2


def test_dense_forest_ends_at_the_true_limits(folder, truth):
    for year, limit in pd.read_csv(folder / "truth/limits.csv").to_numpy():
        patches = truth[truth["year"] == year]
        is_dense, above = patches["class"] == "dense forest", patches["elevation_m"] - limit
        assert is_dense[above.between(-150, -40)].mean() > 0.9
        assert is_dense[above > 40].mean() < 0.05


def test_the_film_shows_the_old_trees_in_other_tones(folder, truth):
    grey = band(next(folder.glob("imagery/film/*.tif")))
    means = grey.reshape(SIZE // 50, 25, -1, 25).mean(axis=(1, 3)).ravel()
    old, recent = (truth.loc[truth["year"] == year, "class"].to_numpy() == "dense forest" for year in (1980, 2010))
    assert means[recent & ~old].mean() > means[old].mean() + 30
    assert np.mean(grey) > band(next(folder.glob("imagery/digital/*.tif"))).mean() + 30
