import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine

from releve.warehouse.errors import StudyError
from releve.warehouse.labels import cover
from releve.warehouse.labels.describe import describe_labels
from releve.warehouse.labels.loading import load_labels
from releve.warehouse.settings.labels import LabelSettings
from releve.warehouse.study import Study
from studies import CRS, LEFT, TOP, save_raster, save_shapes, small_study


def save(path, values, cell=1, east=0, south=0, **profile):
    save_raster(path, values, None, Affine(cell, 0, LEFT + east, 0, -cell, TOP - south), **profile)


def load(root, path="chm.tif", crs=CRS, imagery=None, max_points=5000, **settings):
    return load_labels([LabelSettings(path=path, cover=settings, max_points=max_points)], {}, root, crs, imagery)


def patches(labels):
    shares = pd.DataFrame(map(json.loads, labels.objects["attributes"])).astype(float)
    return shares.assign(x=labels.objects.geometry.x, y=labels.objects.geometry.y, name=labels.objects["class"])


@pytest.fixture
def heights():
    """Four by four patches, with more trees to the east."""
    random = np.random.default_rng(0)
    has_tree = random.random((200, 200)) < np.repeat([0, 0.05, 0.3, 0.8], 50)
    return (has_tree * random.integers(20, 200, has_tree.shape) / 10).astype("float32")


def test_the_default_rules_are_those_of_the_paper(tmp_path, shared):
    cases = pd.read_csv(shared / "reference/papers/004_table1_cases.csv").fillna("")
    blocks = [
        np.repeat([5.01, 5, 2.99], [tall, mid, 10_000 - tall - mid]).reshape(100, 100)
        for tall, mid in (100 * cases[["tall_pct", "mid_pct"]]).round().astype(int).to_numpy()
    ]
    save(tmp_path / "chm.tif", np.hstack(blocks), cell=0.5)
    labels = load(tmp_path)
    found = labels.objects.set_index("source_row")["class"].reindex(cases.index + 1, fill_value="")
    assert found.tolist() == cases["literal_matches"].str.split("|").str[0].str.replace("_", " ").tolist()
    assert labels.dropped["step"].tolist() == ["no_rule"] * (cases["status"] == "gap").sum()
    assert labels.dropped["reason"][0] == "It meets no rule, with tall 0%, mid 1%."


@pytest.mark.parametrize("size", [50, 10, 7.3])
def test_shares_of_a_real_canopy_match_numpy(shared, size):
    path = shared / "data/uav_kootenay_chm/kootenayCHM.tif"
    with rasterio.open(path) as raster:
        values, transform = raster.read(1, masked=True), raster.transform
    rows, cols = np.nonzero(~values.mask)
    x, y = transform @ (cols + 0.5, rows + 0.5)
    found = patches(load(shared, str(path), "EPSG:32611", size_m=size, rules={"class": "any", "where": "tall >= 0"}))
    assert len(found) >= 1
    for patch in found.itertuples():
        own = values.data[rows, cols][(x // size == patch.x // size) & (-y // size == -patch.y // size)]
        expected = 100 * (own > 5).mean(), 100 * ((own >= 3) & (own <= 5)).mean()
        assert (patch.tall, patch.mid) == pytest.approx(expected, abs=1e-3)
        assert len(own) * 0.25 > 0.8 * size**2


def test_tiles_of_a_surface_less_a_coarser_terrain_give_the_same_patches(tmp_path, heights, monkeypatch):
    save(tmp_path / "chm.tif", heights)
    expected = patches(load(tmp_path))
    surface = (heights + 1800 + 0.5 * (np.arange(200) + 0.5)).astype("float32")
    save(tmp_path / "dsm_a.tif", surface[:, :70])
    save(tmp_path / "dsm_b.tif", surface[:, 70:], east=70)
    terrain = np.tile(1800 + 0.5 * (np.arange(-10, 210, 5) + 2.5), (44, 1)).astype("float32")
    save(tmp_path / "dtm.tif", terrain, cell=5, east=-10, south=-10)
    monkeypatch.setattr(cover, "CELLS_A_SIDE", 100)
    pd.testing.assert_frame_equal(patches(load(tmp_path, "dsm_*.tif", terrain="dtm.tif")), expected)
    assert set(expected["name"]) == {"dense forest", "group of trees", "other"}


def test_patches_lie_on_the_grid_of_the_study_not_of_the_raster(tmp_path, heights):
    save(tmp_path / "chm.tif", heights)
    found = patches(load(tmp_path, crs="EPSG:32632"))
    assert len(found) >= 6
    assert np.allclose(found[["x", "y"]] % 50, 25)
    assert found["tall"].corr(found["x"]) > 0.8


@pytest.mark.parametrize("file", ["houses.gpkg", "houses.tif"])
def test_a_building_is_ground_without_trees(tmp_path, file):
    values = np.zeros((50, 50), "float32")
    values[:20, :30], values[40:45] = 9, 12
    save(tmp_path / "chm.tif", values)
    save(tmp_path / "houses.tif", (values == 9).astype("uint8"))
    save_shapes(tmp_path / "houses.gpkg", [{"geometry": shapely.box(LEFT, TOP - 20, LEFT + 30, TOP)}], "EPSG:4326")
    assert patches(load(tmp_path))[["name", "tall"]].to_numpy().tolist() == [["dense forest", 34]]
    assert patches(load(tmp_path, buildings=file))[["name", "tall"]].to_numpy().tolist() == [["group of trees", 10]]


def test_a_land_cover_raster_is_labelled_by_codes(shared):
    rules = [{"class": "tree", "where": "tree >= 50"}, {"class": "open", "where": "tree < 50"}]
    path = shared / "data/naip_chesapeake/train_reference.tif"
    found = patches(load(shared, str(path), "EPSG:26918", shares={"tree": "value = 2"}, rules=rules, min_cover=1))
    with rasterio.open(path) as raster:
        codes = raster.read(1)
        corners = [raster.index(patch.x - 24.501, patch.y + 24.501) for patch in found.itertuples()]
    shares = np.array([100 * (codes[row : row + 50, col : col + 50] == 2).mean() for row, col in corners])
    assert len(found) >= 19 * 19
    assert found["tree"].to_numpy() == pytest.approx(shares)
    assert ((found["name"] == "tree") == (shares >= 50)).all()


def test_a_patch_with_too_few_values_is_left_out_unless_gaps_are_filled(tmp_path, heights):
    heights[:10, :50] = -1
    save(tmp_path / "chm.tif", heights, nodata=-1)
    dropped = load(tmp_path).dropped.set_index("source_row").loc[1]
    assert dropped["step"] == "too_little_cover"
    assert "80.0%" in dropped["reason"]
    assert (
        load(tmp_path, fill=0).objects["source_row"][0] == load(tmp_path, min_cover=0.8).objects["source_row"][0] == 1
    )


def test_the_cap_keeps_a_rare_class_and_spreads_the_rest_however_it_is_read(tmp_path, monkeypatch):
    values = np.zeros((120, 120), "float32")
    values[:4, :10] = 20
    save(tmp_path / "chm.tif", values)
    labels = load(tmp_path, size_m=2, max_points=200)
    found = patches(labels)
    assert found["name"].value_counts().to_dict() == {"other": 190, "dense forest": 10}
    assert "other (3,590)" in labels.notes[0]
    others = found[found["name"] == "other"]
    in_ninths = others.groupby([others["row"] // 20, others["column"] // 20]).size()
    assert len(in_ninths) == 9
    assert in_ninths.between(14, 28).all()
    monkeypatch.setattr(cover, "CELLS_A_SIDE", 50)
    pd.testing.assert_frame_equal(patches(load(tmp_path, size_m=2, max_points=200)), found)


def test_only_patches_on_the_imagery_are_counted(tmp_path, heights):
    save(tmp_path / "chm.tif", heights)
    labels = load(tmp_path, imagery=shapely.box(LEFT, TOP - 100, LEFT + 200, TOP))
    assert len(labels.objects) + len(labels.dropped) == 8


@pytest.mark.parametrize(
    ("spoil", "settings", "message", "remedy"),
    [
        (lambda h: (h * 100).round().astype("int16"), {}, "scale = 0.01", {"scale": 0.01}),
        (lambda h: np.where(np.arange(200) == 7, 255, h), {}, "nodata = 255", {"nodata": 255}),
        (lambda h: h + 1800, {}, "lowest height .* 1,800 m.*terrain", {"terrain": "dtm.tif"}),
        (lambda h: h, {"terrain": "dtm.tif"}, "remove terrain", {}),
    ],
)
def test_what_cannot_be_heights_is_refused_with_a_remedy_that_works(
    tmp_path, heights, spoil, settings, message, remedy
):
    save(tmp_path / "good.tif", heights)
    save(tmp_path / "chm.tif", spoil(heights))
    save(tmp_path / "dtm.tif", np.full_like(heights, 1800))
    with pytest.raises(StudyError, match=message):
        load(tmp_path, **settings)
    mended, good = load(tmp_path, **remedy), load(tmp_path, "good.tif")
    assert mended.objects["class"].tolist() == good.objects["class"].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shares": {"tree": "value = 2"}}, "no column tall. It can use tree"),
        ({"shares": {"tall": "value", "mid": "value > 3"}}, "not true or false"),
        ({"rules": {"class": "a", "where": "tall > (select 1 from 'chm.tif')"}}, "single expression"),
        ({"rules": {"class": "a", "where": "tall > 100"}}, "16 meet no rule"),
        ({"size_m": 0.5}, "larger than a patch"),
        ({"terrain": "dem.tif"}, "dem.tif does not exist"),
    ],
)
def test_mistakes_in_the_settings_are_named(tmp_path, heights, settings, message):
    save(tmp_path / "chm.tif", heights)
    with pytest.raises(StudyError, match=message):
        load(tmp_path, **settings)


def test_init_tells_heights_from_classes(tmp_path, heights):
    save(tmp_path / "chm.tif", heights)
    save(tmp_path / "classes.tif", (heights > 5).astype("float32"))
    settings = describe_labels("chm.tif", tmp_path, None)
    assert settings.model_dump(exclude_defaults=True) == {"path": "chm.tif", "cover": {}}
    assert len(load_labels([settings], {}, tmp_path, "OGC:CRS84").objects) == len(load(tmp_path).objects)
    assert describe_labels("classes.tif", tmp_path, None).cover is None


def test_a_block_without_values_is_passed_over(tmp_path, heights, monkeypatch):
    heights[:100] = np.nan
    save(tmp_path / "chm.tif", heights)
    monkeypatch.setattr(cover, "CELLS_A_SIDE", 100)
    labels = load(tmp_path)
    assert len(labels.objects) + len(labels.dropped) == 8


def test_a_glob_reads_each_file_of_shapes(tmp_path):
    for number, name in enumerate(("oak", "ash")):
        save_shapes(tmp_path / f"plots_{name}.gpkg", [{"class": name, "geometry": shapely.Point(LEFT + number, TOP)}])
    objects = load_labels([describe_labels("plots_*.gpkg", tmp_path, None)], {}, tmp_path, CRS).objects
    assert objects[["source", "class"]].to_numpy().tolist() == [["plots_ash.gpkg", "ash"], ["plots_oak.gpkg", "oak"]]


def test_a_changed_tile_or_terrain_is_noticed(tmp_path, heights):
    small_study(tmp_path, labels__path="dsm_*.tif", labels__class_column=None, labels__cover={"terrain": "dtm.tif"})
    seen = []
    for name in ("dsm_a.tif", "dsm_b.tif", "dtm.tif", "dsm_a.tif"):
        save(tmp_path / name, heights + len(seen))
        study = Study(tmp_path)
        seen.append(tuple(study.digests(study.settings.labels)))
    assert len(set(seen)) == 4


def test_the_command_lines_word_for_the_class_column_leads_to_the_key():
    with pytest.raises(ValueError, match='Did you mean "class_column"'):
        LabelSettings.model_validate({"path": "plots.csv", "label_column": "habitat"})
