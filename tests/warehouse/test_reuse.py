import shutil

import numpy as np
import pytest
from affine import Affine

from releve.warehouse.errors import StudyError
from releve.warehouse.reuse.applying import apply_experiment
from releve.warehouse.scaffold.init import Request
from studies import (
    BANDS,
    CLASSES,
    TRANSFORM,
    TRUTH,
    as_array,
    build,
    edit,
    image,
    notes,
    rows,
    save_raster,
    small_study,
)

ELSEWHERE = TRANSFORM @ Affine.translation(900, 400)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    features = {"indices": "NDVI", "components": {"pca": 2}, "texture": {"of": "nir", "local": {"radii": 1}}}
    root = small_study(
        tmp_path_factory.mktemp("trained"),
        main__features=features,
        main__decision={"applicability": "show"},
        main__cleaning={"smoothing_radius": 1},
    )
    build(root, "class_areas")
    build(root, "accuracy")
    return root


def applied(trained, root, values, names=BANDS, transform=ELSEWHERE):
    save_raster(root / "new_2024-07-01.tif", values, names, transform)
    apply_experiment(trained, None, root, Request([str(root / "new_2024-07-01.tif")]))
    return root


def test_the_same_pixels_get_the_same_answers_whatever_the_order_of_bands(trained, tmp_path):
    source = shutil.copytree(trained, tmp_path / "source")
    root = applied(source, tmp_path / "new", image(seed=2020)[::-1], BANDS[::-1])
    shutil.rmtree(source)
    build(root)
    cells = "select row, col, class, confidence, dissimilarity from map order by row, col"
    assert rows(root, cells) == rows(trained, cells)
    assert rows(root, "from accuracy") == []
    assert "held-out accuracy there was 100.0%. That does not carry over" in notes(root)
    assert build(root) == []


def test_components_and_grey_scale_are_those_of_the_training_imagery(trained, tmp_path):
    """Without the water, either would come out differently."""
    truth = np.minimum(TRUTH, 1)
    build(root := applied(trained, tmp_path, image(truth)))
    assert np.mean(as_array(root, "class") == np.array(CLASSES)[truth]) > 0.96
    for table in ("component_loadings", "grey_scales"):
        assert rows(root, f"from {table} order by all") == rows(trained, f"from {table} order by all")


def test_other_units_and_missing_bands_are_refused(trained, tmp_path):
    with pytest.raises(StudyError, match=r"its training imagery and .* 2024, which are in different units"):
        build(applied(trained, tmp_path / "scaled", (image() / 10_000).astype(np.float32)))
    with pytest.raises(StudyError, match='names "nir", which is not there'):
        build(applied(trained, tmp_path / "colour", image()[:3], BANDS[:3]))


def test_a_feature_that_the_models_need_cannot_be_dropped(trained, tmp_path):
    edit(applied(trained, tmp_path, image()), main__features__indices=[])
    with pytest.raises(StudyError, match="need the features ndvi"):
        build(tmp_path)


def test_finer_imagery_is_brought_to_the_cells_of_the_texture(trained, tmp_path):
    finer = image().repeat(2, axis=1).repeat(2, axis=2)
    build(applied(trained, tmp_path, finer, transform=ELSEWHERE @ Affine.scale(0.5)), "map")
    assert rows(tmp_path, "select count(*) from map") == [(TRUTH.size,)]


def test_an_untrained_study_is_refused(tmp_path):
    with pytest.raises(StudyError, match="missing or out of date"):
        applied(small_study(tmp_path / "source"), tmp_path / "new", image())
    assert not (tmp_path / "new" / "study.toml").exists()


def test_the_meaning_of_the_numbers_and_each_date_carry_over(tmp_path):
    """The folder has a comma, at which DuckDB splits a search path."""
    numbers = {"files": "imagery", "scale": 0.0001, "offset": -0.1, "nodata": 9999}
    source = small_study(tmp_path / "Dunes, north", sensors__drone=numbers, main__features={"dates": "all"})
    save_raster(source / "imagery" / "scene_2020-08-15.tif", image(seed=1))
    build(source)
    values, root = image(), tmp_path / "new"
    values[:, :10] = 9999
    for day in ("06-20", "08-10"):
        save_raster(root / f"new_2024-{day}.tif", values, BANDS, ELSEWHERE)
    said = apply_experiment(source, None, root, Request([str(root / "new_*.tif")]))
    build(root)
    np.testing.assert_array_equal(as_array(root, "class")[10:], np.array(CLASSES)[TRUTH][10:])
    assert (as_array(root, "status")[:10] == "nodata").all()
    assert "with nodata = [9999], offset = -0.1, scale = 0.0001" in " ".join(said)


def test_a_layer_that_only_the_forest_limit_uses_carries_over(tmp_path):
    terrain = {"path": "terrain.tif", "kind": "elevation"}
    limit = {"classes": "beech", "layer": "terrain"}
    source = small_study(tmp_path / "source", layers__terrain=terrain, main__summary__forest_limit=limit)
    save_raster(source / "terrain.tif", np.indices(TRUTH.shape, np.float32)[1] * 10 + 1000)
    build(source)
    root = applied(source, tmp_path / "new", image(seed=2020), transform=TRANSFORM)
    build(root)
    found = "select * exclude (sensor, year) from forest_limits"
    assert rows(root, found) == rows(source, found) != []
