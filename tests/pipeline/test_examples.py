"""The real data sets, from raw files to maps and tables."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from sklearn.ensemble import RandomForestClassifier

from studies import build, edit, frame, notes, releve, rows

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, shared, folder):
    text = (EXAMPLES / name / "study.toml").read_text(encoding="utf-8")
    (folder / "study.toml").write_text(text.replace("../../../shared", shared.as_posix()), encoding="utf-8")
    return folder


def plain_forest_accuracy(root):
    features = frame(root, "from features_main").set_index("sample_id")
    values, right = features.drop(columns=["sensor", "year", "group_id", "class"]), []
    for _, fold in frame(root, "from splits").groupby("fold"):
        train, test = (fold.loc[fold["role"] == role, "sample_id"] for role in ("train", "test"))
        forest = RandomForestClassifier(random_state=0).fit(values.loc[train], features.loc[train, "class"])
        right += list(forest.predict(values.loc[test]) == features.loc[test, "class"])
    return np.mean(right)


def test_mato_grosso(shared, tmp_path):
    root = example("mato_grosso", shared, tmp_path)
    assert releve("run", root).returncode == 0
    by_year = dict(rows(root, "select year, count(*) from samples group by year"))
    assert by_year == {2007: 23, 2008: 23, 2009: 23, 2010: 232, 2011: 245, 2012: 57}
    [(accuracy,)] = rows(root, "select overall_accuracy from accuracy where is_final")
    assert accuracy > max(0.93, plain_forest_accuracy(root) - 0.015)
    totals = rows(root, "select sum(area_m2) from class_areas group by year")
    assert totals == [(pytest.approx(37 * 27 * 231.656358**2, rel=1e-6),)] * 6
    assert rows(root, "select count(distinct (year_from, year_to)) from area_change") == [(6,)]
    with (
        rasterio.open(root / "out" / "maps" / "main_modis_2011.tif") as mapped,
        rasterio.open(shared / "data" / "modis_mato_grosso" / "red.tif") as source,
    ):
        assert (mapped.crs, mapped.transform, mapped.shape) == (source.crs, source.transform, source.shape)


def test_the_vote_on_mato_grosso_keeps_classes_that_one_year_knows(shared, tmp_path):
    root = example("mato_grosso_ensemble", shared, tmp_path)
    build(root)
    assert rows(root, "select count(*), min(len(classes)) from models") == [(9, 5)]
    assert "no models of their own: 2007, 2008, 2009" in notes(root)
    at_labels = rows(
        root,
        "select samples.class, avg((map.class is not distinct from samples.class)::int) "
        'from samples join map using (year, "row", col) group by all',
    )
    assert len(at_labels) == 5 and min(share for _, share in at_labels) > 0.8
    assert rows(root, "select overall_accuracy from accuracy where is_final")[0][0] > plain_forest_accuracy(root) - 0.02


def test_slovenia(shared, tmp_path):
    root = example("slovenia", shared, tmp_path)
    assert releve("run", root).returncode == 0
    with rasterio.open(shared / "data" / "sentinel2_slovenia" / "CLM.tif") as mask:
        assert rows(root, "select count(*) filter (where flag = 'cloud'), count(*) from pixels_sentinel2") == [
            (mask.read().sum(), 68 * 100 * 101)
        ]
    [(accuracy, high)] = rows(root, "select overall_accuracy, overall_accuracy_high from accuracy where is_final")
    # The data's reference score, 0.703, comes from other features and folds.
    assert accuracy > plain_forest_accuracy(root) - 0.02 and high > 0.703
    assert rows(root, "select count(*) from label_problems where step = 'no_class'") == [(4,)]
    belts = rows(root, "select zone, sum(n_cells) from class_areas where year = 2017 and zone != 'all' group by all")
    with rasterio.open(shared / "data" / "sentinel2_slovenia" / "DEM.tif") as elevation:
        lower, counts = np.unique(elevation.read(1) // 50 * 50, return_counts=True)
    assert dict(belts) == {f"elevation {low:g} to {low + 50:g}": n for low, n in zip(lower, counts, strict=True)}


def test_chesapeake_needs_no_editing(shared, tmp_path):
    data, root = shared / "data" / "naip_chesapeake", tmp_path / "study"
    with rasterio.open(data / "train_reference.tif") as reference:
        truth, cells = reference.read(1), np.random.default_rng(0).integers(1024, size=(2, 3000))
        x, y = reference.xy(*cells)
        gpd.GeoDataFrame({"class": truth[*cells]}, geometry=gpd.points_from_xy(x, y), crs=reference.crs).to_file(
            tmp_path / "points.gpkg"
        )
    made = releve(
        "init", root, "--imagery", data / "train_image.tif", "--labels", tmp_path / "points.gpkg", "--year", 2013
    )
    assert made.returncode == 0, made.stderr
    assert "bands: blue, green, red, nir" in made.stdout
    assert releve("run", root).returncode == 0
    [(low, high)] = rows(root, "select overall_accuracy_low, overall_accuracy_high from accuracy where is_final")
    with rasterio.open(next((root / "out" / "maps").glob("*.tif"))) as mapped:
        true_accuracy = (mapped.read(1) == truth).mean()
    assert 0.7 < low < true_accuracy < high


def test_kyritz_gives_its_authors_values_once_the_missing_crs_is_given(shared, tmp_path):
    data = shared / "data" / "sentinel2_kyritz_heath"
    arguments = ["--imagery", data / "SentinelStack_2018.tif", "--labels", data / "Example_Reference_Points.shp"]
    refused = releve("init", tmp_path, *arguments)
    assert refused.returncode == 2 and "Example_Reference_Points.prj is missing" in refused.stderr
    assert releve("init", tmp_path, *arguments, "--label-crs", "EPSG:32633").returncode == 0
    edit(tmp_path, sensors=None)
    edit(
        tmp_path, sensors__stack={"files": str(arguments[1]), "year": 2018}, main__sensors="stack", main__features=None
    )
    build(tmp_path)
    ours = frame(tmp_path, "select f.* from features_main as f join samples using (sample_id) order by object_id")
    theirs = pd.read_csv(data / "Example_Reference_table.txt", sep=r"\s+")
    np.testing.assert_allclose(ours.iloc[:, 5:], theirs.iloc[:, -54:], rtol=1e-6)


def test_neon_with_given_and_delineated_crowns(shared, tmp_path):
    root = example("neon_crowns", shared, tmp_path)
    edit(root, main__analysis=None, main__variants__pixel=None, main__variants__whole_crowns=None)
    build(root)
    scores = dict(rows(root, "select experiment, macro_f1 from accuracy where is_final"))
    assert scores["main"] > 0.85 and scores["main_delineated"] > scores["main_forest"] > 0.45
    assert rows(
        root, "select count(*), count(*) filter (where reason = 'duplicate') from object_map where experiment = 'main'"
    ) == [(472, 6)]
    assert rows(root, "select avg((box_overlap >= 0.4)::int) > 0.25 from unit_matches") == [(True,)]


def test_the_series_adds_to_one_date_on_the_dunes(shared, tmp_path):
    root = example("victoria_dunes", shared, tmp_path)
    edit(
        root,
        main__learners={"forest": {"trees": 50}},
        main__training=None,
        main__variants__all=None,
        main__variants__one_date=None,
    )
    build(root)
    scores = dict(rows(root, "select experiment, overall_accuracy from accuracy where is_final"))
    assert min(scores["main"], scores["main_colour"]) > scores["main_colour_one_date"] + 0.02 > 0.82


def test_on_neon_the_full_spectrum_beats_four_simulated_bands(shared, tmp_path):
    root = example("neon_spectral", shared, tmp_path)
    edit(
        root,
        validation__repeats=2,
        main__learners={"logistic_l2": {}},
        main__variants__vnir=None,
        main__variants__sentinel2=None,
    )
    edit(root, sensors__vnir=None, sensors__sentinel2=None)
    build(root, "accuracy")
    scores = dict(rows(root, "select experiment, macro_f1 from accuracy where is_final"))
    assert min(scores["main"], scores["main_reflectance"]) > scores["main_four_bands"] + 0.1
    assert rows(
        root, "select count(distinct feature) > 176 + 3 * 300 from class_spectra where experiment = 'main'"
    ) == [(True,)]


def test_slovenia_by_selected_and_seasonal_dates(shared, tmp_path):
    root = example("slovenia_spectral", shared, tmp_path)
    edit(
        root,
        validation__repeats=2,
        **{f"main__variants__{name}": None for name in ("all_dates", "monthly", "selected_dates")},
    )
    build(root)
    widths = dict(rows(root, "select experiment, count(distinct feature) from class_spectra group by all"))
    assert (widths["main"], widths["main_seasonal"]) == (36, 4)
    [(accuracy, accepted)] = rows(
        root, "select overall_accuracy, accepted_overall_accuracy from accuracy where is_final and experiment = 'main'"
    )
    assert 0.6 < accuracy < accepted
