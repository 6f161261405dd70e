import shutil

import numpy as np
import pytest

from releve.warehouse.errors import StudyError
from releve.warehouse.steps import diversity
from studies import HEIGHT, TRUTH, as_array, box, build, edit, image, notes, rows, save_raster, save_shapes, small_study

ELEVATION = (1000 + 10 * np.arange(90) + np.arange(HEIGHT)[:, None] % 10 + 0.5).astype("float32")
"""Rises eastwards, through every metre. Beech ends at 1,300 m in 2020, and heath at 1,600 m."""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = small_study(
        tmp_path_factory.mktemp("summaries"),
        years=(2020, 2021),
        layers={"height": {"path": "height.tif", "kind": "elevation"}},
        zones={"sites": {"path": "sites.gpkg", "name_column": "name"}, "belt": {"from_layer": "height", "step": 200}},
        legend={"beech": {"parent": "plants"}, "heath": {"parent": "plants"}},
        main__summary={"diversity": {"leave_out": "water"}, "forest_limit": {"classes": "beech"}},
    )
    later = TRUTH.copy()
    # The forest climbs 30 m, the valley floor is cleared, and a few cells on the summit pass for forest.
    later[:, 30:33], later[:, :5], later[:3, 85:] = 0, 1, 0
    # In the south it climbs further, where the earlier image has a gap.
    later[50:, 30:45] = 0
    earlier = image()
    earlier[:, 50:] = -1
    save_raster(root / "imagery/scene_2020-06-15.tif", earlier, nodata=-1)
    save_raster(root / "imagery/scene_2021-06-15.tif", image(later))
    save_raster(root / "height.tif", ELEVATION)
    sites = {"low": box(0, 10, 10, 10), "mixed": box(10, 15, 10, 20), "lake": box(10, 70, 10, 10)}
    save_shapes(root / "sites.gpkg", [{"name": name, "geometry": shape} for name, shape in sites.items()])
    build(root)
    return root


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "study")


def test_diversity_counts_absent_classes_and_leaves_out_the_named(built):
    found = rows(
        built,
        "select n_classes, richness, shannon_bits, simpson_dominance, pielou from diversity "
        "where year = 2020 and zone in ('lake', 'low', 'mixed') order by zone",
    )
    bits = -(0.75 * np.log2(0.75) + 0.25 * np.log2(0.25))
    assert found[:2] == [(2, 0, None, None, None), (2, 1, 0, 1, 0)]
    assert found[2] == pytest.approx((2, 2, bits, 0.625, bits), abs=1e-5)


def test_abundance_is_compared_between_drawn_zones(built):
    found = rows(
        built, "select zone, other_zone, difference from abundance_differences where year = 2020 and class = 'heath'"
    )
    assert found == [("lake", "low", None), ("lake", "mixed", None), ("low", "mixed", pytest.approx(-0.25, abs=1e-5))]


def test_too_many_zones_are_each_set_against_the_whole(copy, monkeypatch):
    monkeypatch.setattr(diversity, "MOST_PAIRED_ZONES", 2)
    edit(copy, main__summary__diversity={})
    assert [key.split("/")[1] for key in build(copy)] == ["diversity"] * 2
    found = rows(
        copy, "select zone, other_zone, difference from abundance_differences where year = 2020 and class = 'water'"
    )
    third = pytest.approx(-1 / 3, abs=1e-5)
    assert found == [("lake", "all", pytest.approx(2 / 3, abs=1e-5)), ("low", "all", third), ("mixed", "all", third)]
    assert "too many to pair" in notes(copy)


def test_areas_by_elevation_have_numeric_limits(built):
    sql = "select elevation_from_m, elevation_to_m, n_cells from elevation_areas where year = 2020 and class = 'heath'"
    heights = ELEVATION[as_array(built, "class", "map where year = 2020") == "heath"]
    assert rows(built, sql) == [(1200, 1400, (heights < 1400).sum()), (1400, 1600, (heights >= 1400).sum())]


def test_the_limit_is_the_top_of_the_main_belt(built):
    found = {
        zone: rest
        for zone, *rest in rows(built, "select zone, limit_m, high_m, reason from forest_limits where year = 2020")
    }
    assert found.keys() == {"all", "low", "mixed", "lake"}
    forest = ELEVATION[as_array(built, "class", "map where year = 2020") == "beech"]
    assert found["all"] == [1300, np.percentile(forest, 95, method="inverted_cdf"), None]
    assert found["low"][::2] == [None, "The forest reaches the top of the zone."]
    assert found["lake"] == [None, None, "Forest covers too little of the ground at every elevation."]


def test_the_shift_is_measured_on_ground_seen_in_both_years(built):
    sql = "select limit_from_m, limit_to_m, shift_m from forest_limit_shifts where zone = 'all'"
    assert rows(built, sql) == [(1300, 1330, 30)]
    assert rows(built, "select limit_m from forest_limits where zone = 'all' and year = 2021")[0][0] > 1333


def test_a_parent_stands_for_its_classes(copy):
    edit(copy, main__summary__forest_limit={"classes": "plants"})
    build(copy)
    assert rows(copy, "select limit_to_m, shift_m from forest_limit_shifts where zone = 'all'") == [(1600, 0)]


def test_without_elevation_the_limit_is_skipped(copy):
    edit(copy, layers=None, zones=None)
    build(copy)
    assert rows(copy, "select count(*) from forest_limits") == [(0,)]
    assert "no elevation layer" in notes(copy)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"classes": "beach"}, 'Did you mean "beech"'), ({"classes": "beech", "layer": "dem"}, "which are: height")],
)
def test_unknown_names_are_refused(copy, settings, message):
    edit(copy, main__summary__forest_limit=settings)
    with pytest.raises(StudyError, match=message):
        build(copy)
