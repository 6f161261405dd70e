import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

from releve.warehouse.errors import StudyError
from releve.warehouse.labels import shapes
from releve.warehouse.units import unit_file
from studies import (
    CLASSES,
    TRUTH,
    box,
    build,
    edit,
    frame,
    image,
    plots,
    rows,
    save_raster,
    save_shapes,
    small_study,
)  # fmt: skip

SCENE = "imagery/scene_2020-06-15.tif"
VALUES = image(noise=400)
VALUES[:, 50:, 80:] = -1
CROWNS = {
    "large": box(10, 2, 6, 6),
    "within the large": box(11, 3, 2, 2),
    "across two stripes": box(10, 58, 2, 10),
    "same as the large": shapely.reverse(box(10, 2, 6, 6)),
    "off the image": box(-10, 0, 3, 3),
    "on nodata": box(52, 82, 3, 3),
    "partly on nodata": box(48, 82, 4, 3),
    "smaller than a cell": box(30.1, 40.1, 0.2, 0.2),
}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    extra = [{"class": "beech", "geometry": box(13, 6).centroid}, {"class": "beech", "geometry": box(35, 5).centroid}]
    extra += [{"class": "water", "geometry": CROWNS[name]} for name in ("off the image", "on nodata")]
    extra += [
        {"class": "heath", "geometry": box(3, 34, 3, 3)},
        plots()[0],
        {"class": "rare", "geometry": box(30, 70, 2, 2)},
    ]
    objects = {"polygons": "crowns.gpkg", "statistics": ["mean", "median", "spread", "count"]}
    root = small_study(tmp_path_factory.mktemp("drawn"), plots() + extra, main__unit="object", main__objects=objects)
    edit(root, zones__west__path="west.gpkg", main__variants__sunlit={"objects": {"sunlit": True}})
    save_raster(root / SCENE, VALUES, nodata=-1)
    save_shapes(root / "crowns.gpkg", [{"name": name, "geometry": shape} for name, shape in CROWNS.items()])
    save_shapes(root / "west.gpkg", [{"geometry": box(0, 0, 60, 30)}])
    build(root)
    return root


def test_statistics_equal_numpys_also_where_objects_overlap(drawn):
    columns = "nir_mean, nir_median, red_spread, n_pixels"
    for object_id, cells in {7: np.s_[2:5, 33:36], 23: np.s_[3:6, 34:37], 19: np.s_[10:16, 2:8]}.items():
        red, nir = VALUES[2][cells], VALUES[3][cells]
        for table, used in (("features_main", nir > 0), ("features_main_sunlit", nir >= nir.mean())):
            found = rows(drawn, f"select {columns} from {table} where sample_id like 'drone 2020 {object_id} %'")
            assert found == [
                pytest.approx((nir[used].mean(), np.median(nir[used]), red[used].std(), used.sum()), rel=1e-6)
            ]


def test_each_awkward_label_is_listed(drawn):
    assert rows(
        drawn, "select object_id, step from label_problems where experiment is distinct from 'main_sunlit' order by 1"
    ) == [
        (20, "no_object"),
        (21, "off_imagery"),
        (22, "no_imagery"),
        (24, "duplicate"),
    ]
    assert rows(drawn, "select class from class_accuracy where experiment = 'main' and not is_validated") == [("rare",)]


def test_every_object_has_a_defined_result(drawn):
    found = rows(drawn, "select attributes ->> 'name', class, status, reason from object_map order by unit_id")
    assert found == [
        ("large", "beech", "classified", None),
        ("within the large", "beech", "classified", None),
        ("across two stripes", "water", "classified", None),
        ("same as the large", None, "masked", "duplicate"),
        ("off the image", None, "masked", "outside_study_area"),
        ("on nodata", None, "nodata", "no_imagery"),
        ("partly on nodata", found[6][1], "classified", None),
        ("smaller than a cell", "heath", "classified", None),
    ]
    assert rows(drawn, "select count(*), count(distinct unit_id) from map") == [(8, 8)]
    reliability = frame(
        drawn, "from object_map join class_accuracy using (experiment, class) where is_final and is_validated"
    )
    np.testing.assert_allclose(reliability["reliability"], reliability["confidence"] * reliability["users_accuracy"])


def test_a_cell_belongs_to_one_object_and_the_rest_is_masked(drawn):
    by_status = rows(drawn, "select status, sum(n_cells) from class_areas where zone = 'all' group by all order by all")
    assert by_status == [("classified", 36 + 20 + 12), ("masked", 5400 - 68 - 9), ("nodata", 9)]
    shares = (
        "select zone, n_objects, share_by_count, share_by_area from class_shares where class = 'beech' order by zone"
    )
    assert rows(drawn, shares) == [("all", 2, 2 / 5, pytest.approx(36 / 68)), ("west", 2, 1, 1)]
    with rasterio.open(drawn / "out" / "maps" / "main_drone_2020.tif") as file:
        assert (file.read(1)[10:16, 2:8] == 1).all() and file.read(1)[0, 0] == 255


@pytest.mark.parametrize(("suffix", "read"), [("gpkg", gpd.read_file), ("parquet", gpd.read_parquet)])
def test_the_object_map_is_exported_with_its_shapes(drawn, suffix, read):
    exported = read(drawn / "out" / "maps" / f"main_drone_2020.{suffix}").set_index("unit_id")
    assert exported.crs.to_epsg() == 32633 and len(exported) == 8
    assert exported.loc[1, "class"] == "beech" and exported.loc[1, "geometry"].equals(CROWNS["large"])


def forest_of_cones(root, **objects):
    """Trees stand every six cells, and every fourth has a labelled stem."""
    down, across = np.indices(TRUTH.shape) % 6
    tops = [(row, col) for row in range(3, 60, 6) for col in range(3, 90, 6)]
    stems = [{"class": CLASSES[TRUTH[top]], "geometry": box(*top).centroid} for top in tops[::4]]
    small_study(
        root, stems, main__unit="object", main__objects=objects, layers__chm={"path": "chm.tif", "kind": "continuous"}
    )
    cones = np.maximum(0, 1 - np.hypot(down - 3, across - 3) / 5).astype(np.float32)
    save_raster(root / "chm.tif", 20 * cones)
    save_raster(root / SCENE, (image() * (0.2 + cones)).astype(np.int16))
    return tops


@pytest.mark.parametrize("height", [{"height_layer": "chm"}, {}], ids=["height", "brightness"])
def test_stems_label_delineated_crowns_and_every_tree_is_mapped(tmp_path, height):
    tops = forest_of_cones(tmp_path, crowns={"radius_m": 25, "max_radius_m": 50, **height})
    edit(tmp_path, main__features__custom={"brightness": "blue + green"})
    build(tmp_path)
    crowns = gpd.read_parquet(tmp_path / "out" / "maps" / "main_drone_2020.parquet")
    trees = gpd.GeoDataFrame(
        {"truth": [CLASSES[TRUTH[top]] for top in tops]}, geometry=[box(*top).centroid for top in tops], crs=crowns.crs
    )
    held = trees.sjoin(crowns)
    assert len(crowns) == held["unit_id"].nunique() == 150
    assert (held["class"] == held["truth"]).all()


@pytest.mark.parametrize("objects", [{"crowns": {"radius_m": 25, "max_radius_m": 50}}, {"superpixels": {"size_m": 50}}])
def test_blocks_leave_no_seams(tmp_path, monkeypatch, objects):
    found = []
    for block in (1024, 16):
        monkeypatch.setattr(unit_file, "BLOCK", block)
        forest_of_cones(root := tmp_path / str(block), **objects)
        build(root)
        crowns = gpd.read_parquet(root / "out" / "maps" / "main_drone_2020.parquet")
        with rasterio.open(root / "out" / "maps" / "main_drone_2020.tif") as file:
            found.append(
                (sorted(zip(crowns.normalize().to_wkt(), crowns["class"], strict=True)), file.read(1).tolist())
            )
    assert len(found[0][0]) > 100 and found[0] == found[1]
    if "superpixels" in objects:
        assert crowns.area.sum() == crowns.union_all().area == 540_000


def test_drawn_crowns_are_matched_with_delineated_ones(tmp_path):
    forest_of_cones(tmp_path, crowns={"radius_m": 25, "max_radius_m": 50, "height_layer": "chm"})
    save_shapes(
        tmp_path / "labels.gpkg",
        [{"class": CLASSES[col // 30], "geometry": box(0, col, 6, 6)} for col in range(0, 90, 6)],
    )
    build(tmp_path, until="samples")
    # Cells above half the top's height lie within 2.5 cells of it: 21 cells in a box of 5 by 5.
    assert rows(tmp_path, "select median(overlap), median(box_overlap) from unit_matches") == [
        pytest.approx((21 / 36, 25 / 36))
    ]


def test_objects_can_be_judged_by_their_distance_and_compared_across_years(tmp_path):
    tiles = [{"geometry": box(row, col, 3, 3)} for row in range(0, 60, 3) for col in range(0, 90, 3)]
    decision = {"max_distance_z": 4, "distance_from": "map"}
    root = small_study(
        tmp_path, years=(2020, 2021), main__unit="object", main__objects__polygons="tiles.gpkg", main__decision=decision
    )
    save_shapes(root / "tiles.gpkg", tiles)
    later = image(seed=1)
    later[:, 30:33, 3:6] *= 2
    save_raster(root / "imagery" / "scene_2021-06-15.tif", later)
    build(root)
    assert rows(root, "select class_from, n_cells from transitions where kind = 'disturbance'") == [("beech", 9)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"main__objects": {}}, r"labels\.gpkg holds no polygons.*crowns = \{\}"),
        ({"main__objects": {"crowns": {}}}, "5 m across on cells of 10 m"),
        ({"main__objects__crowns__height_layer": "cmh"}, 'Did you mean "chm"'),
        ({"main__objects__polygons": "a.gpkg"}, "polygons and crowns both give the objects"),
    ],
)
def test_mistakes_with_objects_are_explained_before_any_work(tmp_path, changes, message):
    forest_of_cones(tmp_path, crowns={"radius_m": 25})
    edit(tmp_path, **changes)
    with pytest.raises(StudyError, match=message):
        build(tmp_path)
    assert not (tmp_path / "warehouse").exists()


@pytest.mark.parametrize("name", ["crowns.gpkg", "crowns.shp", "crowns.parquet"])
def test_a_file_that_is_read_in_parts_gives_the_same_units(drawn, tmp_path, monkeypatch, name):
    monkeypatch.setattr(shapes, "_ROWS_IN_A_PART", 2)
    root = small_study(tmp_path, main__unit="object", main__objects__polygons=name)
    crowns = gpd.read_file(drawn / "crowns.gpkg")
    (crowns.to_parquet if name.endswith(".parquet") else crowns.to_file)(root / name)
    build(root, until="units")
    listed = 'select unit_id, "row", col, left_out, attributes from units order by all'
    assert rows(root, listed) == rows(drawn, listed)
