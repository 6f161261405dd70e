import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

from releve.sql import query
from releve.warehouse.errors import StudyError
from releve.warehouse.reference.drawing import draw_sample
from releve.warehouse.reference.samples import Sample
from releve.warehouse.reference.simulated import fill_from_truth
from releve.warehouse.study import Study
from studies import CLASSES, CRS, TRUTH, box, build, contents, edit, frame, image, notes, rows, save_raster, small_study

# In 2021 water covers the last 10 columns of the heath. The first 6 of the heath are really beech in both years.
EDGES = {2020: (0, 36, 60, 90), 2021: (0, 36, 50, 90)}
TRUE_GROUND = gpd.GeoDataFrame(
    [
        {"year": year, "class": name, "geometry": box(0, edges[n], 60, edges[n + 1] - edges[n])}
        for year, edges in EDGES.items()
        for n, name in enumerate(CLASSES)
    ],
    crs=CRS,
)
COLUMN_M2 = 60 * 100


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    root = small_study(tmp_path_factory.mktemp("drawn"), legend__beech__codes=["9130"], legend__road={})
    save_raster(root / "imagery" / "scene_2021-06-15.tif", image(np.where(np.arange(90) >= 50, 2, TRUTH), seed=1))
    save_raster(root / "dem.tif", np.repeat(1000 + 10 * np.arange(60, dtype="float32"), 90).reshape(60, 90))
    edit(root, layers__dem={"path": "dem.tif", "kind": "elevation"})
    build(root)
    for name, options in {"one": {"size": 300}, "change": {"to_year": 2021, "size": 600}, "net": {"grid": 2}}.items():
        draw_sample(Study(root), name, 2020, **options)
    return root


@pytest.fixture(scope="module")
def interpreted(drawn, tmp_path_factory):
    root = shutil.copytree(drawn, tmp_path_factory.mktemp("interpreted") / "study")
    for sample in Sample.of(Study(root)):
        fill_from_truth(sample, TRUE_GROUND)
    assert {key.split("/")[1] for key in build(root)} <= {
        "area_estimates",
        "agreement",
        "uncertain_places",
        "review_queue",
    }
    return root


@pytest.fixture
def study(drawn, tmp_path):
    return shutil.copytree(drawn, tmp_path / "copy")


def answers(root):
    return Sample(Study(root), "one").answers(CLASSES)


def test_the_interpreter_sees_no_mapped_class(drawn):
    sheet = gpd.read_file(drawn / "reference/samples/one/one.gpkg")
    assert list(sheet) == ["id", "class", "year", "longitude", "latitude", "geometry"]
    assert len(sheet) == 300 and sheet["class"].isna().all() and (sheet.area == 100).all()
    assert abs(np.corrcoef(sheet.index, sheet["longitude"])[0, 1]) < 0.2


def test_areas_equal_the_estimator_worked_plainly(interpreted):
    places = pd.DataFrame(Sample(Study(interpreted), "one").record["places"])
    share = (places.query("stratum == 'heath'")["col"] < 36).mean()
    error = 30 * COLUMN_M2 * np.sqrt(share * (1 - share) / 99 * (1 - 100 / 1800))
    beech = frame(interpreted, "from area_estimates where sample = 'one' and class = 'beech'").iloc[0]
    assert beech["area_m2"] == pytest.approx(30 * COLUMN_M2 * (1 + share), rel=1e-3)
    assert beech["area_se_m2"] == pytest.approx(error, rel=1e-3)
    assert beech["mapped_area_m2"] < beech["area_low_m2"] < 36 * COLUMN_M2 < beech["area_high_m2"]
    found = "select users_accuracy, overall_accuracy from accuracy_estimates where sample = 'one' and class = 'heath'"
    assert rows(interpreted, found) == [pytest.approx((1 - share, 1 - share / 3), rel=1e-4)]
    assert "are simulated" in notes(interpreted)


def test_change_is_estimated_as_transitions_gains_and_losses(interpreted):
    found = frame(interpreted, "from area_estimates where sample = 'change'").fillna({"class_to": ""})
    found = found.set_index(["quantity", "year", "class", "class_to"])[["area_m2", "mapped_area_m2"]] / COLUMN_M2
    for key, columns in {
        ("transition", 2020, "heath", "water"): 10,
        ("loss", 2020, "heath", ""): 10,
        ("gain", 2020, "water", ""): 10,
        ("net_change", 2020, "heath", ""): -10,
        ("area", 2021, "water", ""): 40,
    }.items():
        assert found.loc[key].tolist() == pytest.approx([columns] * 2, rel=1e-3)
    assert rows(interpreted, "select users_accuracy from accuracy_estimates where class = 'heath → water'") == [(1,)]


def test_the_error_of_a_net_change_counts_gain_and_loss_together(drawn):
    pairs = pd.DataFrame({"pair": ["ab", "ba", "aa"], "class_from": [*"aba"], "class_to": [*"baa"], "area_m2": 0.0})
    with Study(drawn).cursor() as db:
        db.register("mapped", pairs)
        db.register("units", pd.DataFrame({"stratum": "s", "predicted": "aa", "reference": ["ab", "ab", "ba", "aa"]}))
        db.register("strata", pd.DataFrame({"stratum": ["s"], "n_cells": 8, "area_m2": 80}))
        db.register("terms", db.sql(query("change_terms")))
        found = db.sql(query("area_estimates"), params={"z": 2}).filter("quantity = 'net_change' and class = 'b'")
        assert found.fetchone()[3:5] == pytest.approx((20, 80 * np.sqrt(np.var([1, 1, -1, 0], ddof=1) / 4 / 2)))


def test_a_trace_of_mapped_loss_does_not_move_the_limits_of_a_gain(drawn):
    pairs = pd.DataFrame({"pair": ["aa", "bb", "ab", "ba"], "class_from": [*"abab"], "class_to": [*"abba"]})
    seen, limits = np.repeat(["aa", "bb", "ab"], [100, 100, 30]), []
    with Study(drawn).cursor() as db:
        db.register("units", pd.DataFrame({"stratum": seen, "predicted": seen, "reference": seen}))
        db.register("strata", pd.DataFrame({"stratum": pairs["pair"][:3], "n_cells": 10**6, "area_m2": [600, 390, 10]}))
        for known in (3, 4):
            db.register("mapped", pairs.assign(area_m2=[600, 390, 10, 0.01])[:known])
            db.register("terms", db.sql(query("change_terms")))
            found = db.sql(query("area_estimates"), params={"z": 2}).filter("quantity = 'net_change' and class = 'b'")
            limits += found.select("area_low_m2, area_high_m2").fetchall()
    assert limits[0] == pytest.approx(limits[1]) and limits[0][0] < 0


def test_intervals_hold_a_rare_class_that_a_large_stratum_hides(drawn):
    """Each draw has a class of its own. 1% of the ground is mapped as it, and a third of it lies in the rest."""
    sizes, areas, shares = np.array([30, 370]), np.array([1, 99]), np.array([0.8, 0.004])
    hits = np.random.default_rng(0).binomial(sizes, shares, (400, 2))
    units = [(stratum, f"{stratum} {rank}") for stratum, size in enumerate(sizes) for rank in range(size)]
    terms = [
        (str(draw), f"{stratum} {rank}")
        for draw, own in enumerate(hits)
        for stratum in (0, 1)
        for rank in range(own[stratum])
    ]
    with Study(drawn).cursor() as db:
        db.register("units", pd.DataFrame(units, columns=["stratum", "reference"]).assign(predicted="x"))
        db.register("strata", pd.DataFrame({"stratum": [0, 1], "n_cells": 1e9, "area_m2": areas}))
        terms = pd.DataFrame(terms, columns=["class", "reference"])
        db.register("terms", terms.assign(quantity="area", class_to="", sign=1, mapped_area_m2=0))
        found = db.sql(query("area_estimates"), params={"z": 1.96}).df()
    truth = areas @ shares
    assert (abs(found["area_m2"] - truth) <= 1.96 * found["area_se_m2"]).mean() < 0.8
    assert 0.92 < ((found["area_low_m2"] <= truth) & (truth <= found["area_high_m2"])).mean() < 0.98


def test_a_grid_leaves_out_what_trained_and_gives_agreement_by_elevation(interpreted):
    places = pd.DataFrame(Sample(Study(interpreted), "net").record["places"])
    trained = set(rows(interpreted, 'select "row", col from samples'))
    assert (
        set(zip(places["row"], places["col"], strict=True))
        == {(row, col) for row in range(1, 60, 2) for col in range(1, 90, 2)} - trained
    )
    heath = places[places["col"].between(30, 59)]
    found = frame(interpreted, "from agreement where class = 'heath'").iloc[0]
    assert found["users_agreement"] == pytest.approx((heath["col"] >= 36).mean())
    assert found["overall_agreement"] == pytest.approx(1 - (heath["col"] < 36).sum() / len(places))
    bands = rows(interpreted, "select elevation_from_m, n from disagreement where class = 'heath' order by 1")
    assert bands == [(1000 + 200 * band, (places["row"] // 20 == band).sum()) for band in range(3)]


def test_disagreement_matches_an_example_worked_by_hand(drawn):
    # Low: of 10 patches the map has 6 as forest, the interpreter 5, both 4. High: of 5 they have 1, 2 and 1.
    # So psi is 0.6 + 0.2 for the map and 0.5 + 0.4 for the interpreter.
    low, high = ["ff"] * 4 + ["fo"] * 2 + ["of"] + ["oo"] * 3, ["ff", "of", "oo", "oo", "oo"]
    places = pd.DataFrame(map(list, [*low, *high, "fo"]), columns=["predicted", "reference"])
    with Study(drawn).cursor() as db:
        db.register("places", places.assign(sample="s", year=1980, elevation=[999.9] * 10 + [1000] * 5 + [np.nan]))
        db.register("band_counts", db.sql(query("band_counts"), params={"width": 200}))
        found = db.sql(query("disagreement")).filter("class = 'f'").order("elevation_from_m").df()
    assert found["elevation_from_m"].tolist() == [800, 1000]
    np.testing.assert_allclose(found.iloc[:, -4:], [[0.75, 0.25, 5 / 9, 1 / 9], [0.25, 0, 4 / 9, 2 / 9]])


def test_a_later_map_is_assessed_on_the_old_strata(interpreted, tmp_path):
    root = shutil.copytree(interpreted, tmp_path / "later")
    before, areas = contents(root / "reference"), "select class, area_m2 from area_estimates where sample = 'one'"
    edit(root, main__classes=["beech", "water"])
    build(root, until="area_estimates")
    assert contents(root / "reference") == before
    assert rows(root, areas) == rows(interpreted, areas)
    assert rows(root, "select distinct producers_accuracy from accuracy_estimates where class = 'heath'") == [(0,)]
    edit(root, labels__path="reference/samples/one/one.gpkg")
    with pytest.raises(StudyError, match="must never train"):
        Study(root).labels  # noqa: B018


def test_a_partly_interpreted_sample_says_so_or_gives_nothing(study, interpreted):
    for name, count in (("one", 60), ("change", 3)):
        filled = pd.read_csv(interpreted / "reference/samples" / name / "simulated_answers.csv")
        filled.head(count).to_csv(study / "reference/samples" / name / "mine.csv")
    build(study)
    assert rows(study, "select distinct sample, n_interpreted, n_drawn from area_estimates") == [("one", 60, 300)]
    assert rows(study, "from agreement") == []
    for note in ("60 of 300 places", "change gives no estimates yet", "Nothing is interpreted yet"):
        assert note in notes(study)


def test_answers_come_from_any_table_in_the_folder(study):
    folder = study / "reference/samples/one"
    sheet = gpd.read_file(folder / "one.gpkg")
    sheet.loc[0, "class"] = " BEECH"
    sheet.to_file(folder / "one.gpkg")
    (folder / "a.csv").write_text("My sample\n\nID;Class\none_001;9130\nONE_002;Road\none_003;NA\none_004;\n")
    pd.DataFrame({"class": [9130], "id": ["one_005"]}).to_excel(folder / "b.xlsx")
    (folder / "~$b.xlsx").write_text("locked")
    assert answers(study) == {
        ("one_001", "class"): "beech",
        ("one_002", "class"): "road",
        ("one_005", "class"): "beech",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,class\none_001,beach", r'a.csv, line 2: "beach".* is no class. Did you mean "beech"'),
        ("id,class\none_001,beech\none_001,water", r'"beech" in .*line 2, and "water" in .*line 3'),
        ("id,class\nnet_001,beech", r'"net_001" is not among one_001 to one_300'),
        ("id,klass\none_001,beech", r'no column "class"'),
    ],
)
def test_mistakes_in_the_answers_are_named(study, text, message):
    (study / "reference/samples/one/a.csv").write_text(text)
    with pytest.raises(StudyError, match=message):
        answers(study)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ONE", {"size": 50}, "never drawn again"),
        ("../up", {"size": 50}, "cannot name a sample"),
        ("new", {"size": 50, "grid": 2}, "Give one of"),
        ("new", {"precision": 5}, "give 0.03"),
        ("new", {"size": 50, "to_year": 2022}, "no map of 2022"),
        ("new", {"size": 50, "experiment": "mian"}, 'Did you mean "main"'),
        ("new", {"grid": 500}, "meets 0 observed cells"),
    ],
)
def test_what_cannot_be_drawn_is_refused(drawn, name, options, message):
    before = contents(drawn / "reference")
    with pytest.raises(StudyError, match=message):
        draw_sample(Study(drawn), name, 2020, **options)
    assert contents(drawn / "reference") == before
