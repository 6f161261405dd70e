import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

from releve.sql import query
from releve.warehouse.steps import areas, tallies
from releve.warehouse.steps.base import CheckFailedError
from studies import (
    BANDS,
    CLASSES,
    TRANSFORM,
    TRUTH,
    as_array,
    box,
    build,
    edit,
    frame,
    image,
    rows,
    save_raster,
    save_shapes,
    small_study,
)  # fmt: skip

# UTM shrinks the ground by 0.9996 on its central meridian, where the small study lies.
CELL_M2 = 100 / 0.9996**2


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Three years. By the last, 200 cells of beech are heath, 50 are under cloud and 100 are like nothing else."""
    root = small_study(
        tmp_path_factory.mktemp("changed"),
        area={"path": "area.gpkg"},
        sensors__drone__quality={"band": "cloud"},
        layers__height={"path": "height.tif", "kind": "elevation"},
        zones={"park": {"path": "zones.gpkg", "name_column": "name"}, "belt": {"from_layer": "height", "step": 200}},
        legend={"beech": {"parent": "land"}, "heath": {"parent": "land"}},
        main__masks={"summit": "height >= 580"},
        main__decision={"max_distance_z": 3.5, "distance_from": "map"},
        main__features={"indices": "NDVI"},
    )
    for year in (2020, 2021, 2022):
        truth, cloud = TRUTH.copy(), np.zeros((1, 60, 90), np.int16)
        if year == 2022:
            truth[10:20, :20] = 1
            cloud[0, 30:35, :10] = 1
        values = image(truth, seed=year, noise=5)
        if year == 2022:
            values[:, 50:55, :20] = np.array([2000, 2500, 500, 6000])[:, None, None]
        save_raster(root / "imagery" / f"scene_{year}-06-15.tif", np.vstack([values, cloud]), (*BANDS, "cloud"))
    save_raster(root / "height.tif", np.arange(0, 600, 10, dtype=np.float32)[:, None].repeat(100, axis=1))
    save_shapes(root / "area.gpkg", [{"geometry": box(0, 0, 60, 95)}], "EPSG:4326")
    zones = [
        {"name": "north", "geometry": box(-50, -50, 70, 200)},
        {"name": "it's west", "geometry": box(0, 0, 60, 40)},
    ]
    save_shapes(root / "zones.gpkg", zones, "EPSG:3035")
    build(root)
    return root


def test_every_cell_of_the_boundary_is_accounted_for(changed):
    is_rejected = as_array(changed, "status", "map where year = 2022") == "rejected"
    rejected = is_rejected.sum()
    # A few ordinary cells lie 3.5 standard deviations out by chance.
    assert is_rejected[50:55, :20].all() and rejected < 120
    assert rows(changed, "select status, reason, count(*) from map where year = 2022 group by all order by all") == [
        ("classified", None, 58 * 90 - 50 - rejected),
        ("masked", "summit", 2 * 95),
        ("nodata", "never_clear", 50),
        ("nodata", "no_imagery", 58 * 5),
        ("rejected", "spectral_distance", rejected),
    ]
    totals = rows(
        changed, "select zone, sum(n_cells), sum(area_m2), sum(share) from class_areas where year = 2022 group by all"
    )
    expected = {
        "all": 5700,
        "north": 1900,
        "it's west": 2400,
        **{f"belt {n} to {n + 200}": 1900 for n in (0, 200, 400)},
    }
    assert {zone: n for zone, n, *_ in totals} == expected
    for _, n_cells, area, share in totals:
        assert (area, share) == pytest.approx((n_cells * CELL_M2, 1), rel=1e-6)
    unclassified = "select share from unclassified_areas where zone = 'all' and year = 2022 and status = 'rejected'"
    assert rows(changed, unclassified) == [(pytest.approx(rejected / 5700),)]


def test_the_map_is_the_truth_and_the_geotiff_is_the_map(changed):
    classes = as_array(changed, "class", "map where year = 2020")
    is_classified = pd.notna(classes)
    assert is_classified[:58].mean() > 0.99
    assert (classes == np.array(CLASSES)[TRUTH])[is_classified].all()
    with rasterio.open(changed / "out" / "maps" / "main_drone_2022.tif") as file:
        assert (file.transform, file.crs.to_epsg(), file.shape, file.nodata) == (TRANSFORM, 32633, (60, 95), 0)
        assert file.tags(1)["class_2"] == "heath"
        values = file.read(1)
    assert [values[cell] for cell in [(0, 0), (15, 5), (0, 70), (31, 1), (52, 1), (59, 1), (0, 93)]] == [
        1,
        2,
        3,
        0,
        254,
        255,
        0,
    ]


def test_change_compares_ground_observed_in_both_years(changed):
    assert rows(changed, "select distinct year_from, year_to from area_change order by all") == [
        (2020, 2021), (2020, 2022), (2021, 2022),
    ]  # fmt: skip
    maps = {year: as_array(changed, "coalesce(class, status)", f"map where year = {year}") for year in (2020, 2022)}
    is_observed = np.isin(maps[2022], [*CLASSES, "rejected"])
    found = frame(changed, "from area_change where zone = 'all' and year_from = 2020 and year_to = 2022")
    assert set(found["class"].fillna(found["status"])) == {*CLASSES, "rejected"}
    for _, row in found.iterrows():
        name = "rejected" if row["status"] == "rejected" else row["class"]
        before, after = ((own[is_observed] == name).sum() for own in maps.values())
        assert (row["area_from_m2"], row["area_to_m2"]) == pytest.approx((before * CELL_M2, after * CELL_M2), rel=1e-6)
        if before:
            assert row["change_pct"] == pytest.approx(100 * (after - before) / before, abs=1e-4)


def test_transitions_tell_disturbance_from_shift_and_merged_classes_hide_the_shift(changed):
    pair = "zone = 'all' and year_from = 2020 and year_to = 2022"
    found = rows(
        changed,
        f"select class_from, class_to, kind, n_cells from transitions where {pair} and kind != 'stable' and "
        "n_cells > 20",
    )
    assert sorted(found, key=str) == [
        ("beech", "heath", "shift", pytest.approx(200, abs=3)),
        ("beech", None, "disturbance", pytest.approx(100, abs=3)),
    ]
    [(land,)] = rows(changed, f"select change_m2 from merged_area_change where {pair} and class = 'land'")
    assert land / CELL_M2 == pytest.approx(-100, abs=15)


def test_tile_size_and_threads_change_no_table(changed, tmp_path):
    other = shutil.copytree(changed, tmp_path / "other", ignore=shutil.ignore_patterns("warehouse", "out"))
    edit(other, compute={"threads": 1, "tile_size": 17})
    build(other)
    for table in ("map", "features_main", "predictions", "accuracy", "class_areas", "transitions"):
        keys = "class, zone, year, status" if table == "class_areas" else "all"
        pd.testing.assert_frame_equal(
            *(frame(root, f"from {table} order by {keys}") for root in (changed, other)), rtol=1e-9
        )


def test_areas_that_do_not_add_up_fail_the_check(changed, tmp_path, monkeypatch):
    other = shutil.copytree(changed, tmp_path / "other")
    shutil.rmtree(other / "warehouse" / "class_areas")
    monkeypatch.setattr(tallies, "cell_areas_m2", lambda grid, window: np.full(window.shape, 116.5))
    with pytest.raises(CheckFailedError, match=r"areas_add_up. The areas of zone all add up to 664,050 m²"):
        build(other)
    monkeypatch.undo()
    without_nodata = f"from ({query('class_areas')}) where n_cells != 290"
    monkeypatch.setattr(areas, "query", lambda name: without_nodata if name == "class_areas" else query(name))
    with pytest.raises(CheckFailedError, match=r"in 5,410 cells.*the map 5700 cells"):
        build(other)


def test_a_second_sensor_binds_by_name_and_change_runs_across_the_two(tmp_path):
    root = small_study(tmp_path, sensors__film={"files": "film"}, main__sensors=["drone", "film"])
    old = TRUTH[::2, ::2].copy()
    old[:, 10:15] = 1
    save_raster(root / "film" / "1990-07-01.tif", image(old)[::-1], BANDS[::-1], TRANSFORM @ Affine.scale(2))
    build(root)
    assert rows(
        root, "select sensor_from, sensor_to, class_from, class_to, n_cells from transitions where kind = 'shift'"
    ) == [("film", "drone", "heath", "beech", 600)]


def test_a_feature_that_training_never_lacked_is_not_guessed(tmp_path):
    root = small_study(tmp_path, layers__soil={"path": "soil.tif", "kind": "continuous"}, main__features__layers="soil")
    save_raster(root / "soil.tif", TRUTH[:50].astype(np.float32))
    build(root)
    assert rows(root, "select reason, count(*) from map where class is null group by all") == [("missing_feature", 900)]


def test_table_4_of_the_habitat_paper(shared):
    paper = pd.read_csv(shared / "reference" / "papers" / "000_table4_area_change.csv")
    names = paper["class_key"].where(paper["class_id"] > 0)
    # Any transitions with the paper's margins will do, so pair the cells of the two years in order.
    earlier, later = (names.repeat(paper[f"pixels_{year}"]).to_numpy() for year in (2010, 2019))
    transitions = pd.DataFrame({"class_from": earlier, "class_to": later}).value_counts(dropna=False).reset_index()
    transitions = transitions.assign(
        area_m2=transitions["count"] * 250_000.0,
        zone="all",
        year_from=2010,
        year_to=2019,
        sensor_from="modis",
        sensor_to="modis",
    )
    db = duckdb.connect()
    db.register("transitions", transitions)
    db.execute("create table parents (class varchar, parent varchar)")
    found = (
        db.sql(query("area_change")).df().fillna({"class": "unclassified"}).set_index("class").loc[paper["class_key"]]
    )
    np.testing.assert_allclose(found["area_from_m2"] / 1e6, paper["km2_2010_published"], atol=0.501)
    np.testing.assert_allclose(found["area_to_m2"] / 1e6, paper["km2_2019_published"], atol=0.501)
    np.testing.assert_allclose(found["change_pct"], paper["change_pct_published"], atol=0.00501)
    db.executemany(
        "insert into parents values (?, 'bogs')", [[key] for key in paper["class_key"] if "raised_bog" in key]
    )
    assert db.sql(query("area_change")).filter("class = 'bogs'").df()["change_pct"].item() == pytest.approx(
        3.20, abs=0.005
    )
