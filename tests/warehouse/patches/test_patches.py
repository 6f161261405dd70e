import numpy as np
import pytest
from affine import Affine

from patch_studies import (
    COLS,
    FIRST_COL,
    FIRST_ROW,
    IS_FOREST,
    ROWS,
    SIDE,
    TRANSFORM,
    patch_study,
    photograph,
    save_photograph,
)
from releve.warehouse.check.findings import Findings
from releve.warehouse.check.patches import check
from releve.warehouse.errors import StudyError
from releve.warehouse.experiment import Experiment
from releve.warehouse.grid import Window
from releve.warehouse.patches.stored import sample_images
from releve.warehouse.steps.features import Features
from releve.warehouse.study import Study
from studies import build, edit, rows, save_raster

WHOLE = Window(FIRST_ROW, FIRST_COL, ROWS, COLS)


def cut(values):
    return values.reshape(ROWS, SIDE, COLS, SIDE).swapaxes(1, 2).reshape(-1, SIDE, SIDE)


def read(root, step=0):
    study = Study(root)
    experiment = study.experiments["main"]
    with Features.instances(study, experiment)[step].features(experiment.feature_names) as reader:
        found = reader.in_window(WHOLE, np.ones(WHOLE.shape, bool))
    return found, dict(zip(experiment.feature_names, found.features.T, strict=True))


@pytest.fixture
def seeing(monkeypatch):
    monkeypatch.setattr(Experiment, "sees_images", True)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """In the top row, patches have a gap of a quarter, a larger gap, a mask on most, and a mask on half."""
    root, values = tmp_path_factory.mktemp("patches"), photograph()
    values[:SIDE, :3] = values[:SIDE, SIDE : SIDE + 4] = 0
    height = np.indices(values.shape)[1].astype(np.float32)
    height[:7, 2 * SIDE : 3 * SIDE] = height[:6, 3 * SIDE : 4 * SIDE] = -1
    save_raster(root / "height.tif", height, None, TRANSFORM)
    patch_study(
        root,
        values,
        layers__height={"path": "height.tif", "kind": "continuous"},
        main__masks={"roof": "height < 0"},
        main__features__layers="height",
    )
    build(root)
    return root


def test_a_forest_on_texture_maps_each_patch_as_one_cell(mapped):
    found = rows(mapped, 'select coalesce(class, reason), x, y from map order by "row", col')
    expected = np.where(IS_FOREST, "forest", "meadow").ravel().tolist()
    expected[1:3] = "no_imagery", "roof"
    assert [name for name, _, _ in found] == expected
    assert found[0][1:] == TRANSFORM @ (SIDE / 2, SIDE / 2)
    ((area,),) = rows(mapped, "select sum(area_m2) from class_areas where zone = 'all'")
    assert area == pytest.approx(ROWS * COLS * SIDE**2, rel=2e-3)


def test_images_are_the_pixels_and_gaps_mirror_them(mapped, seeing):
    (found, features), whole = read(mapped), cut(photograph())
    np.testing.assert_array_equal(found.images[4:, 0], whole[4:])
    np.testing.assert_array_equal(found.images[0, 0], np.pad(whole[0][:, 3:], ((0, 0), (3, 0)), "reflect"))
    np.testing.assert_allclose(features["grey_mean"][4:], whole[4:].mean(axis=(1, 2)), rtol=1e-6)
    assert np.isnan(found.features[1:3]).all()
    # The layer holds each pixel's column. Neither a gap nor a masked pixel counts.
    np.testing.assert_allclose(features["mean_height"][[0, 3, 4]], [7, 41.5, 53.5])


def test_scattered_patches_equal_those_of_a_window_whatever_is_read_at_once(mapped, seeing, monkeypatch):
    whole, _ = read(mapped)
    monkeypatch.setattr("releve.warehouse.patches.reader._BLOCK_PIXELS", 2 * SIDE)
    study, chosen = Study(mapped), np.array([47, 0, 13, 1, 13, 30])
    (step,) = Features.instances(study, study.experiments["main"])
    places = FIRST_ROW + chosen // COLS, FIRST_COL + chosen % COLS
    for own, expected in zip(step.read(step.experiment.feature_names, *places), whole, strict=True):
        np.testing.assert_array_equal(own, expected[chosen])
    assert step.read([], *places).images is None
    assert step.read(["grey_mean"], chosen[:0], chosen[:0]).images.shape == (0, 1, SIDE, SIDE)


def test_stored_images_come_back_in_the_order_asked_for(tmp_path, seeing, monkeypatch):
    monkeypatch.setattr("releve.warehouse.patches.stored._PIXELS_AT_ONCE", 5 * SIDE**2)
    colours = np.stack([photograph(seed) for seed in range(3)])
    patch_study(tmp_path, colours, ("red", "green", "blue"), main__features__bands=["blue", "red", "green"])
    monkeypatch.setattr("studies.check_study", lambda study: Findings())
    build(tmp_path, until="features")
    query = 'select sample_id, "row", col, mean_red from samples join features_main using (sample_id) order by col desc'
    ids, row, col, red = map(np.array, zip(*rows(tmp_path, query), strict=True))
    study, places = Study(tmp_path), (row - FIRST_ROW) * COLS + col - FIRST_COL
    expected = np.stack([cut(colours[band])[places] for band in (2, 0, 1)], axis=1)
    np.testing.assert_array_equal(sample_images(study.experiments["main"], ids), expected)
    np.testing.assert_allclose(red, expected[:, 1].mean(axis=(1, 2)), rtol=1e-6)
    with pytest.raises(KeyError, match="no image of the sample other"):
        sample_images(study.experiments["main"], ["other"])

    edit(tmp_path, main__features__bands=None)
    grey = cut(np.tensordot([0.299, 0.587, 0.114], colours, 1))
    np.testing.assert_allclose(read(tmp_path)[0].images[:, 0], grey, atol=0.501)


@pytest.mark.parametrize(("times", "placed"), [(2, Affine.scale(0.5)), (1, Affine.translation(0.4, -0.4))])
def test_finer_pixels_are_averaged_and_shifted_ones_not_blurred(tmp_path, seeing, monkeypatch, times, placed):
    patch_study(tmp_path, main__patches__resolution_m=0.98, main__features__texture__range=[0, 510])
    finer = 2 * photograph().astype(np.uint16).repeat(times, axis=0).repeat(times, axis=1)
    save_photograph(tmp_path, finer, transform=TRANSFORM @ placed)
    monkeypatch.setattr("studies.check_study", lambda study: Findings())
    build(tmp_path, until="pixels")
    np.testing.assert_array_equal(read(tmp_path)[0].images[:, 0], cut(photograph()))


@pytest.mark.parametrize(
    ("values", "changes", "message"),
    [
        (photograph().astype(np.uint16), {}, "holds uint16. Set grey = true"),
        (np.stack([photograph()] * 2), {}, "one band or three, but .* has red, nir"),
        (None, {"main__patches__size_m": 3}, "3 pixels of 1 m across"),
        (None, {"main__features__statistics": ["min", "max"]}, "one image a year"),
        (
            None,
            {"labels__cover": {"size_m": 50}, "labels__class_column": None, "labels__group_column": None},
            "patches of 50 m, but .* are 12 m",
        ),
        (None, {"main__unit": "pixel", "main__learners": {"cnn": {}}}, 'cnn looks at patches. Set unit = "patch"'),
    ],
)
def test_what_does_not_fit_patches_is_refused(tmp_path, values, changes, message):
    patch_study(tmp_path, values, ("red", "nir"), **changes)
    with pytest.raises(StudyError, match=message):
        check(Findings(), Study(tmp_path).experiments["main"])


def test_a_much_coarser_sensor_is_noted_until_the_resolution_follows_it(tmp_path):
    patch_study(tmp_path, sensors__old__files="old", main__sensors=["air", "old"], main__patches__size_m=24)
    save_raster(tmp_path / "old" / "photo_1980-06-15.tif", photograph(), ("grey",), TRANSFORM @ Affine.scale(3))
    check(findings := Findings(), Study(tmp_path).experiments["main"])
    assert "old has pixels of 3 m" in findings.notes[0]
    edit(tmp_path, main__patches__resolution_m=3)
    check(findings := Findings(), Study(tmp_path).experiments["main"])
    assert not findings.notes
