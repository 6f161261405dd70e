import shutil

import numpy as np
import pytest

from patch_studies import IS_FOREST, patch_study, save_backbone
from releve.warehouse.errors import StudyError
from releve.warehouse.patches.stored import sample_images
from releve.warehouse.study import Study
from releve.warehouse.workflow import Workflow
from studies import build, edit, frame, rows

pytest.importorskip("torch")

EXPECTED = [(name,) for name in np.where(IS_FOREST, "forest", "meadow").ravel()]
MAP = 'select class from map order by "row", col'


def names(keys):
    return {key.split("/")[1] for key in keys if key.startswith("main/")}


def test_a_network_maps_and_is_refitted_only_when_its_backbone_changes(tmp_path):
    root = tmp_path / "study"
    save_backbone(root / "net")
    patch_study(root, main__learners={"cnn": {"copies": 0, "c": 1}}, main__patches__backbone="net")
    build(root)
    assert rows(root, MAP) == EXPECTED
    assert rows(root, "select path like '%.safetensors' from models") == [(True,)]

    moved = shutil.move(root, tmp_path / "moved")
    (moved / "net").rename(moved / "renamed")
    edit(moved, main__patches__backbone="renamed")
    assert not Workflow(Study(moved)).stale()
    save_backbone(moved / "renamed", seed=1)
    redone = names(build(moved))
    assert {"models", "map"} <= redone and not {"samples", "features"} & redone


def test_embeddings_are_features_for_any_learner(tmp_path):
    from releve.udfs.networks.backbone import pretrained

    folder = save_backbone(tmp_path / "net")
    learners = {"lda": {}, "alexnet": {"epochs": 1, "hidden_units": 2}}
    patch_study(tmp_path, main__learners=learners, main__patches__backbone="net", main__patches__features="embeddings")
    build(tmp_path, until="features")
    study, features = Study(tmp_path), frame(tmp_path, "from features_main")
    expected = pretrained(str(folder)).embed(sample_images(study.experiments["main"], features["sample_id"]))
    np.testing.assert_array_equal(features.filter(like="embedding_"), expected)
    edit(tmp_path, main__learners__alexnet=None)
    build(tmp_path)
    assert rows(tmp_path, MAP) == EXPECTED


@pytest.mark.parametrize(
    ("learner", "patches", "message"),
    [
        ("cnn", {"backbone": "imagry"}, 'imagry does not exist. Did you mean "imagery"'),
        ("cnn", {"backbone": "imagery"}, "cannot be used: .*config.json"),
        ("cnn", {"backbone": "some/model"}, '"some/model" is no folder, and cannot be downloaded .*: no route'),
        ("alexnet", {"weights": "labels.gpkg"}, "labels.gpkg cannot be read as a file of weights"),
        ("alexnet", {"weights": "alexnet.pth"}, "alexnet.pth does not exist"),
    ],
)
def test_a_network_that_cannot_be_had_is_found_before_any_work(tmp_path, monkeypatch, learner, patches, message):
    def unreachable(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("releve.udfs.networks.backbone.snapshot_download", unreachable)
    patch_study(tmp_path, main__learners={learner: {}}, main__patches={"size_m": 12, **patches})
    with pytest.raises(StudyError, match=message):
        build(tmp_path)
    assert not Study(tmp_path).manifest.entries


@pytest.mark.parametrize("change", [{"main__learners": {"alexnet": {}}}, {"main__patches__features": "embeddings"}])
def test_a_missing_extra_gives_the_command(tmp_path, monkeypatch, change):
    monkeypatch.setattr("releve.udfs.networks.find_spec", lambda name: None)
    with pytest.raises(StudyError, match=r'pip install "\.\[cnn\]"'):
        build(patch_study(tmp_path, **change))
