import numpy as np
import pytest
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from releve.udfs import glcm_texture, morphological_profile
from releve.warehouse.errors import StudyError
from releve.warehouse.features.texture import TextureReader
from releve.warehouse.grid import Window
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import BANDS, TRANSFORM, TRUTH, box, build, edit, frame, image, rows, save_raster, small_study

RGB = ("red", "green", "blue")
WINDOWS = {"may": ["05-01", "05-31"], "july": ["07-01", "07-31"]}
EVERYTHING = {
    "glcm": {"radii": [2, 5], "offsets": [[1, 1], [2, -1]]},
    "morphology": {"radii": [1, 2, 3], "reach": 6},
    "local": {"radii": 3},
    "binary_patterns": {"radii": 1, "window_radius": 2},
    "gradients": {"radius": 3, "bins": 4},
    "gabor": {"wavelengths": [4], "orientations": 2},
}


def grainy(seed):
    """The three stripes have one mean colour, and differ only in how rough they are."""
    grain = np.random.default_rng(seed).normal(0, np.array([4, 20, 55])[TRUTH])
    return (grain + np.array([120, 135, 110])[:, None, None]).clip(1, 255).astype(np.uint8)


def drone_study(root, texture, convert=lambda values: values, **changes):
    labels = [
        {"class": "abc"[col // 30], "geometry": box(row, col, 3, 3)}
        for row in range(4, 60, 10)
        for col in range(8, 90, 10)
        if col % 30 < 20
    ]
    small_study(root, labels, years=(), main__features={"windows": WINDOWS, "texture": texture}, **changes)
    for month in (5, 7):
        save_raster(root / "imagery" / f"2020-0{month}-15.tif", convert(grainy(month)), RGB, nodata=0)
    return root


def features_of(root):
    found = frame(root, 'select features_main.*, "row", col from features_main join samples using (sample_id)')
    return found, (found["row"].to_numpy(), found["col"].to_numpy())


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    """July's flight lies ten cells further east, and has a hole."""
    root = drone_study(tmp_path_factory.mktemp("texture"), EVERYTHING)
    later = grainy(7)
    later[:, 20:24, 30:50] = 0
    save_raster(root / "imagery" / "2020-07-15.tif", later, RGB, TRANSFORM @ Affine.translation(10, 0), nodata=0)
    edit(root, main__features__fill="none", main__features__min_clear_share=0)
    build(root)
    return root


@settings(max_examples=8)
@given(st.integers(7, 120))
def test_features_at_samples_equal_those_in_tiles_of_any_size(described, side):
    step = Workflow(Study(described)).steps["main/map/drone/2020"]
    names, (stored, cells) = step.experiment.plan.names, features_of(described)
    whole = np.zeros((60, 100, len(names)), np.float32)
    with step.features(names) as reader:
        for tile in step.experiment.area.tiles(side):
            found = reader.in_window(tile, np.ones(tile.shape, bool)).features
            whole[tile.slices_in(Window(0, 0, 60, 100))] = found.reshape(*tile.shape, -1)
    np.testing.assert_array_equal(whole[cells], stored[names].to_numpy(np.float32, na_value=np.nan))


def test_texture_is_that_of_the_luma_and_missing_where_a_date_is(described):
    found, cells = features_of(described)
    grey = np.rint(np.tensordot([0.299, 0.587, 0.114], grainy(5), 1).astype(np.float32)).astype(np.uint8)
    for name, values in glcm_texture(grey, radius=5, offset=(2, -1)).items():
        np.testing.assert_array_equal(found[f"glcm11_{name}_may"], values[cells], err_msg=name)
    assert (found["glcm5_contrast_july"].isna() == (found["col"] < 10)).all()
    # No sample lacks May, so the ten columns that only July covers are not guessed.
    reasons = rows(described, "select reason, count(*), min(col) from map group by all order by 3")
    assert reasons == [(None, 5400, 0), ("missing_feature", 600, 90)]


def test_a_long_reach_gives_the_unbounded_profile(tmp_path):
    root = drone_study(tmp_path, {"of": "green", "morphology": {"radii": [1, 2, 3, 4, 5], "reach": 200}})
    build(root, until="features")
    found, cells = features_of(root)
    for name, values in morphological_profile(grainy(7)[1]).items():
        np.testing.assert_array_equal(
            found[f"profile_{name.removeprefix('profile_')}_july"], values[cells], err_msg=name
        )


def test_selection_finds_the_texture_and_the_map_computes_nothing_else(tmp_path, monkeypatch):
    root = drone_study(tmp_path, {"glcm": EVERYTHING["glcm"]}, main__training__selection="vsurf")
    edit(
        root,
        main__variants__colour={"features": {"only": ["red*", "green*", "blue*"]}, "training": {"selection": "none"}},
    )
    build(root, until="accuracy")
    selected = {name for (name,) in rows(root, "select feature from selected_features where is_selected")}
    scores = dict(rows(root, "select experiment, overall_accuracy from accuracy"))
    assert 0 < len(selected) < 20 and scores["main"] > 0.95 > 0.8 > scores["main_colour"]
    asked = set()
    monkeypatch.setattr(
        TextureReader,
        "__init__",
        lambda self, wanted, scale, real=TextureReader.__init__: asked.update(wanted) or real(self, wanted, scale),
    )
    build(root)
    assert asked and asked <= selected


def test_selection_on_noise_scores_at_chance(tmp_path):
    random = np.random.default_rng(0)
    labels = [
        {"class": random.choice(["a", "b"]), "geometry": box(row, col, 2, 2)}
        for row in range(0, 60, 10)
        for col in range(0, 90, 10)
    ]
    root = small_study(tmp_path, labels, main__training__selection="vsurf")
    looks = random.integers(100, 5000, (120, 6, 9), dtype=np.int16).repeat(10, axis=1).repeat(10, axis=2)
    save_raster(root / "imagery" / "scene_2020-06-15.tif", looks)
    build(root, until="accuracy")
    assert rows(root, "select overall_accuracy_low < 0.5 and overall_accuracy < 0.66 from accuracy") == [(True,)]


def test_floats_get_one_grey_scale_that_a_new_scene_leaves_alone(tmp_path):
    root = drone_study(tmp_path, {"of": "red", "local": {"radii": 1}}, lambda values: values / np.float32(500))
    build(root, until="features")
    [scale] = rows(root, "select black, white from grey_scales")
    assert scale == pytest.approx(np.percentile([grainy(5)[0], grainy(7)[0]], [0.5, 99.5]) / 500, abs=1e-3)
    found, _ = features_of(root)
    assert found["local3_mean_may"].mean() == pytest.approx(255 * (120 / 500 - scale[0]) / (scale[1] - scale[0]), abs=3)
    save_raster(root / "imagery" / "2020-07-20.tif", grainy(1) / np.float32(300), RGB)
    assert "main/grey_scales" not in build(root, until="features")


def test_a_flat_image_smaller_than_the_window_has_defined_features(tmp_path):
    root = drone_study(
        tmp_path, EVERYTHING | {"glcm": {"radii": 80, "offsets": [[3, 3]]}}, lambda values: np.full_like(values, 90)
    )
    build(root)
    found, _ = features_of(root)
    assert found.notna().all(axis=None) and (found["glcm161_contrast_may"] == 0).all()
    assert rows(root, "select count(class) from map") == [(5400,)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"main__features__texture": {"glcm": {"radii": [3]}}}, r"offsets needs one step.*\[\[1, 1\]\]"),
        ({"main__features__texture": {"of": "gren", "local": {}}}, 'Did you mean "green"'),
        ({"main__features__only": "gclm*"}, 'has "gclm\\*", which matches none of'),
    ],
)
def test_mistakes_with_texture_are_explained(tmp_path, changes, message):
    edit(drone_study(tmp_path, {"local": {}}), **changes)
    with pytest.raises(StudyError, match=message):
        build(tmp_path)


def test_several_bands_are_described_each_on_its_own_grey_scale(tmp_path):
    texture = {"local": {"radii": 1}}
    root = small_study(tmp_path, years=(), main__features__texture=texture)
    save_raster(root / "imagery" / "2020-06-15.tif", image(seed=2020)[2:], BANDS[2:])
    build(root, until="features")
    found, cells = features_of(root)
    for band, black, white in rows(root, "select band, black, white from band_grey_scales"):
        values = image(seed=2020)[BANDS.index(band)]
        assert (black, white) == pytest.approx(np.percentile(values, [0.5, 99.5]))
        grey = np.rint(((values - black) / (white - black)).clip(0, 1) * 255)
        np.testing.assert_allclose(found[f"local3_mean_{band}"], uniform_filter(grey, 3)[cells], atol=0.2)
    assert [name for name in found if "spread" in name] == ["local3_spread_red", "local3_spread_nir"]
