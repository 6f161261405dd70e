"""Every query of docs/cookbook.md, on a small simulated study that has the demo's names."""

import contextlib
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import cohen_kappa_score

from cookbook import PAGE, QUESTIONS, answer, opened
from studies import (
    BANDS,
    LEFT,
    TOP,
    TRUTH,
    box,
    build,
    frame,
    image,
    plots,
    rows,
    save_raster,
    save_shapes,
    small_study,
    spoil_second_tile,
)

NAMES = {"beech": "forest", "heath": "heath", "water": "clear-cut"}
# Two tiles wide. By 2023 the forest's last 6 columns are cut, and a patch of the clear-cut is like nothing else.
GROUND = {2019: np.pad(TRUTH, ((0, 0), (0, 180)), "edge")}
GROUND[2023] = np.where(np.isin(np.arange(270), range(24, 30)), 2, GROUND[2019])
IMAGES = {
    date: image(GROUND[int(date[:4])], seed)
    for seed, date in enumerate(["2019-05-15", "2019-07-15", "2023-05-15", "2023-07-15"])
}
for date in ("2023-05-15", "2023-07-15"):
    IMAGES[date][:2, 40:50, 100:110] += 900
CLOUD = {date: np.zeros((1, 60, 270), np.int16) for date in IMAGES}
CLOUD["2023-05-15"][:, :6] = 1
HECTARES_IN_A_COLUMN = 0.6


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The last plot lies in the forest, and is labelled heath."""
    labels = [own | {"class": NAMES[own["class"]]} for own in plots()] + [{"class": "heath", "geometry": box(52, 10)}]
    root = small_study(
        tmp_path_factory.mktemp("cookbook") / "demo",
        [own | {"plot": f"P{number:04}"} for number, own in enumerate(labels, 1)],
        years=(2019,),
        sensors={"fine": {"files": "scenes", "quality": [{"band": "cloud"}]}},
        labels__year=2019,
        labels__group_column="plot",
        zones__districts={"path": "simulated/zones.gpkg", "name_column": "name"},
        main__sensors="fine",
        main__decision__applicability="show",
    )
    for date, bands in IMAGES.items():
        save_raster(root / "scenes" / f"{date}.tif", np.vstack([bands, CLOUD[date]]), (*BANDS, "cloud"))
    (root / "simulated").mkdir()
    zones = [{"name": "reserve", "geometry": box(0, 0, 60, 45)}, {"name": "east", "geometry": box(0, 45, 60, 225)}]
    save_shapes(root / "simulated" / "zones.gpkg", zones)
    build(root)
    return root


@pytest.fixture(scope="module")
def answers(root):
    with contextlib.chdir(root.parent):
        names = opened()
        return {question: answer(question, names) for question in QUESTIONS}


@pytest.fixture(scope="module")
def held_out(root):
    return frame(root, "select reference, predicted, x from predictions join samples using (sample_id)")


def test_every_block_is_run_and_every_question_is_checked(answers):
    assert PAGE.count("```") == 2 * (1 + len(answers))
    assert [question for question in answers if f'"{question}"' not in Path(__file__).read_text("utf-8")] == []


def test_accuracy_by_class(answers, held_out):
    answer = answers["How accurate is each class?"].set_index("class")
    is_right = held_out["reference"] == held_out["predicted"]
    assert answer["producers_accuracy"].to_dict() == pytest.approx(
        is_right.groupby(held_out["reference"]).mean().to_dict()
    )
    assert answer["users_accuracy"].to_dict() == pytest.approx(is_right.groupby(held_out["predicted"]).mean().to_dict())
    assert answer.index[-1] == "clear-cut"


def test_the_confusion_matrix(answers, held_out):
    answer = answers["Which classes are taken for which?"].set_index("reference")
    assert answer.to_dict() == pd.crosstab(held_out["reference"], held_out["predicted"]).to_dict()


def test_accuracy_in_a_zone(answers, held_out):
    [answer] = answers["How accurate is the map inside the reserve?"].itertuples()
    inside = held_out[held_out["x"] < LEFT + 450]
    assert answer.n == len(inside) == 9 * 9 + 1
    assert answer.kappa == pytest.approx(cohen_kappa_score(inside["reference"], inside["predicted"]))
    assert answer.kappa < 1


def test_the_wrong_label_is_suspected(answers):
    answer = answers["Which labels may be wrong?"]
    assert answer[["source", "class", "predicted"]].to_numpy().tolist() == [["labels.gpkg", "heath", "forest"]]


def test_the_strange_patch_is_outside_the_area_of_applicability(answers):
    first = answers["Which ground is unlike anything that was labelled?"].iloc[0]
    assert (first["west"], first["south"]) == (LEFT + 1000, TOP - 600) and first["n_cells"] >= 100


def test_hectares(answers):
    answer = answers["How many hectares does each class cover in each year?"].set_index("cover") / HECTARES_IN_A_COLUMN
    assert answer["2019"].to_dict() == pytest.approx({"clear-cut": 210, "forest": 30, "heath": 30}, rel=0.02)
    assert answer["2023"].to_dict() == pytest.approx({"clear-cut": 216, "forest": 24, "heath": 30}, rel=0.02)


def test_forest_loss(answers):
    by_zone = answers["What became of the forest in each zone?"].query("became == 'clear-cut'").set_index("zone")["ha"]
    cells = answers["Where was forest lost?"].query("became == 'clear-cut'")
    assert by_zone.to_dict() == pytest.approx({"all": len(cells) / 100, "reserve": len(cells) / 100}, rel=0.002)
    assert len(cells) == pytest.approx(360, rel=0.02) and cells["x"].between(LEFT + 240, LEFT + 300).all()


def test_area_estimates(answers, root):
    answer = answers["How much forest is there, given my own field check?"].set_index("class").loc["forest"]
    sizes = "select count(*) from map where year = 2023 group by class = 'forest' order by class = 'forest' desc"
    cells, shares = np.ravel(rows(root, sizes)), np.array([0.92, 0.05])
    variance = np.sum(cells**2 * (1 - 100 / cells) * shares * (1 - shares) / 99)
    assert answer.tolist() == pytest.approx([cells @ shares / 100, 1.96 * variance**0.5 / 100], rel=0.002)


def test_polygons_and_their_diversity(answers):
    counts = answers["What is mapped in my own polygons?"].query("name == 'reserve'").set_index("class")["n_cells"]
    assert counts.sum() == 60 * 45
    assert (counts / 60).to_dict() == pytest.approx({"forest": 24, "heath": 15, "clear-cut": 6}, rel=0.03)
    diversity = answers["How diverse is each zone?"].set_index("zone").loc["reserve"]
    assert diversity.tolist() == pytest.approx([3, entropy(counts, base=2)], rel=1e-4)


def test_clouds_and_a_plots_series(answers):
    assert answers["How cloudy was each date?"]["clear_share"].tolist() == [1, 1, 0.9, 1]
    clear = [bands[2:, 2:5, 3:6].astype(float) for date, bands in IMAGES.items() if not CLOUD[date].any()]
    expected = [np.mean((nir - red) / (nir + red)) for red, nir in clear]
    assert answers["What is one plot's NDVI on each date?"]["ndvi"].tolist() == pytest.approx(expected)


def test_a_plots_series_reads_no_other_tile(root, tmp_path):
    copy = shutil.copytree(root, tmp_path / "copy")
    spoil_second_tile(copy / "warehouse" / "pixels_fine")
    series = QUESTIONS["What is one plot's NDVI on each date?"][1]
    assert len(rows(copy, series)) == 3
    assert "Dynamic Filters" in rows(copy, f"explain analyze {series}")[0][1]
    with pytest.raises(duckdb.Error):
        rows(copy, f"select avg(nir) from pixels_fine where x < {LEFT + 60}")


def test_the_model_gives_the_right_labels_back(answers):
    answer = answers["What does the model say about these samples?"]
    assert answer["n"].sum() == 18 * 9 + 1 and answer.query("`class` == predicted")["n"].sum() >= 18 * 9
    assert answer["confidence"].between(0.5, 1).all()


def test_provenance(answers):
    files = answers["Which files does a map rest on?"]
    assert files["path"].tolist() == [f"scenes/{date}.tif" for date in IMAGES] and not files["is_replaced"].any()
    maps = answers["When was each map made, and is it current?"]
    assert maps["step"].tolist() == ["main/map/fine/2019", "main/map/fine/2023"]
    assert set(maps["state"]) == {"current"} and maps["computed_at"].notna().all()
