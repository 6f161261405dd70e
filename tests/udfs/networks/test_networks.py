import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from patch_studies import patches, save_backbone
from releve.udfs.learners import learner
from releve.udfs.learners.base import Network, TrainingSet
from releve.udfs.networks import NetworkError
from releve.warehouse.settings.patches import PatchSettings
from releve.warehouse.storage.arrays import load_arrays, save_arrays

torch = pytest.importorskip("torch")

from releve.udfs.networks import embeddings  # noqa: E402
from releve.udfs.networks.alexnet import AlexNet, read_weights  # noqa: E402
from releve.udfs.networks.backbone import Backbone, pretrained  # noqa: E402

IS_FOREST = np.arange(20) % 2 == 0
CLASSES, UNSEEN = np.where(IS_FOREST, 5, 2), patches(IS_FOREST, seed=1)
SETTINGS = {
    "frozen": ("cnn", {"copies": 1, "c": 1}),
    "fine-tuned": ("cnn", {"copies": 1, "c": 1, "fine_tune": 1, "epochs": 1, "learning_rate": 1e-4}),
    "alexnet": ("alexnet", {"epochs": 1, "hidden_units": 16}),
}


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return TrainingSet(patches(IS_FOREST), CLASSES, network=Network(str(save_backbone(tmp_path_factory.mktemp("net")))))


@pytest.fixture
def embedded(monkeypatch):
    """How many images each call of a backbone was given, from an empty cache."""
    counts, embed = [], Backbone.embed
    monkeypatch.setattr(embeddings, "_known", {})
    monkeypatch.setattr(Backbone, "embed", lambda self, images: counts.append(len(images)) or embed(self, images))
    return counts


@pytest.mark.parametrize("kind", SETTINGS)
def test_a_model_follows_its_seed_alone_and_is_stored_whole(kind, training, tmp_path, monkeypatch):
    name, parameters = SETTINGS[kind]
    folder = shutil.copytree(training.network.backbone, tmp_path / "backbone")
    own = replace(training, network=Network(str(folder)))
    with ThreadPoolExecutor(2) as pool:
        model, other = pool.map(lambda seed: learner(name).fit(own, parameters, seed, 1), (0, 1))
    monkeypatch.setattr(embeddings, "_known", {})
    save_arrays(tmp_path / "model.safetensors", learner(name).fit(own, parameters, 0, 3).to_arrays())
    shutil.rmtree(folder)
    arrays = load_arrays(tmp_path / "model.safetensors")
    stored, expected = learner(name).load(arrays), model.predict_proba(UNSEEN[:6])
    np.testing.assert_array_equal(stored.predict_proba(UNSEEN[:6]), expected)
    np.testing.assert_array_equal(stored.predict_proba(UNSEEN[5:6]), expected[5:])
    assert not np.array_equal(other.predict_proba(UNSEEN[:6]), expected)
    assert stored.predict_proba(UNSEEN[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match="do not fit"):
        learner(name).load(
            {
                key: array
                for key, array in arrays.items()
                if key != max(filter(lambda own: own.startswith("body"), arrays))
            }
        )


def test_the_frozen_model_is_a_logistic_regression_on_the_pooled_output(training):
    from sklearn.linear_model import LogisticRegression
    from transformers import ResNetModel

    images, classes = patches(IS_FOREST, side=96), np.arange(20) % 3
    scaled = (images / 255 - np.reshape([0.485, 0.456, 0.406], (3, 1, 1))) / np.reshape(
        [0.229, 0.224, 0.225], (3, 1, 1)
    )
    pooled = ResNetModel.from_pretrained(training.network.backbone)(torch.tensor(scaled).float()).pooler_output
    pooled = pooled.detach().numpy().reshape(20, -1)
    np.testing.assert_allclose(pretrained(training.network.backbone).embed(images), pooled, atol=1e-5)
    spread = pooled.std(axis=0)
    pooled = (pooled - pooled.mean(axis=0)) / spread.clip(np.median(spread) / 10)
    for own in (classes, CLASSES):
        peer = LogisticRegression(C=0.1).fit(pooled, own)
        model = learner("cnn").fit(replace(training, features=images, classes=own), {"film": 0, "c": 0.1}, 0, 1)
        np.testing.assert_allclose(model.predict_proba(images), peer.predict_proba(pooled), atol=0.01)


def test_fine_tuning_fits_better_and_leaves_the_shared_backbone_alone(training):
    before, parameters = (
        pretrained(training.network.backbone).embed(UNSEEN),
        {"film": 0, "epochs": 4, "learning_rate": 1e-4},
    )
    frozen, tuned = (learner("cnn").fit(training, parameters | {"fine_tune": own}, 0, 1) for own in (0, 1))
    assert (tuned.classify(UNSEEN)[0] == CLASSES).all()
    assert tuned.classify(UNSEEN)[1].mean() > frozen.classify(UNSEEN)[1].mean()
    assert not np.allclose(tuned.body.embed(UNSEEN), before)
    np.testing.assert_array_equal(pretrained(training.network.backbone).embed(UNSEEN), before)


def test_alexnet_learns_from_scratch(training):
    model = learner("alexnet").fit(training, {"epochs": 12, "batch_size": 5, "hidden_units": 32, "film": 0}, 0, 1)
    assert (model.classify(UNSEEN)[0] == CLASSES).all()


def test_alexnet_has_the_published_number_of_weights():
    # torchvision's 61,100,840 include an output layer for 1,000 classes.
    assert sum(own.numel() for own in AlexNet(3, 4096).parameters()) == 61_100_840 - 4097 * 1000


def test_folds_embed_each_view_once_within_bounded_memory(training, embedded, monkeypatch):
    cnn = learner("cnn")
    cnn.fit(training, {}, 0, 1)
    assert sum(embedded) == 20 * 3
    fold = cnn.fit(replace(training, features=training.features[:3:-1], classes=CLASSES[:3:-1]), {}, 0, 1)
    fold.classify(training.features[:4])
    assert sum(embedded) == 20 * 3
    fold.classify(UNSEEN)
    assert len(embeddings._known) == 20 * 3
    monkeypatch.setattr(embeddings, "MOST_NUMBERS", 10 * 16)
    cnn.fit(training, {}, 0, 1)
    assert len(embeddings._known) == 10


def test_another_backbone_in_the_same_folder_is_not_taken_for_the_first(training, tmp_path, embedded):
    for seed in (1, 2):
        learner("cnn").fit(replace(training, network=Network(str(save_backbone(tmp_path, seed)))), {"film": 0}, 0, 1)
    assert sum(embedded) == 40


def test_a_single_class_is_always_given(training):
    model = learner("cnn").fit(replace(training, classes=np.full(20, 4)), {}, 0, 1)
    assert [own.tolist() for own in model.classify(UNSEEN[:2])] == [[4, 4], [1, 1]]


@pytest.mark.parametrize("suffix", [".pth", ".safetensors"])
def test_colour_weights_give_the_same_output_for_grey(suffix, tmp_path, training):
    from safetensors.torch import save_file

    colour, path = AlexNet.from_scratch(3, 8, seed=4), tmp_path / f"alexnet{suffix}"
    weights = colour.state_dict() | {"classifier.6.weight": torch.zeros(1000, 8)}
    (torch.save if suffix == ".pth" else save_file)(weights, path)
    own = TrainingSet(UNSEEN[:2], CLASSES[:2], network=Network(weights=str(path)))
    grey = learner("alexnet").fit(own, {"epochs": 1, "learning_rate": 1e-8}, 0, 1).body
    images = torch.tensor(UNSEEN[:2])
    torch.testing.assert_close(grey(images), colour(images.expand(-1, 3, -1, -1)), atol=1e-4, rtol=1e-4)


def test_a_file_that_is_not_alexnets_weights_is_refused(tmp_path, training):
    path = tmp_path / "weights.pth"
    torch.save(torch.nn.Linear(2, 2), path)
    with pytest.raises(NetworkError, match="cannot be read as a file of weights and nothing else"):
        read_weights(str(path))
    with pytest.raises(NetworkError, match=r"another network: features.0.weight is missing"):
        read_weights(f"{training.network.backbone}/model.safetensors")
    torch.save({"features.0.weight": torch.zeros(64, 3, 3, 3)}, path)
    with pytest.raises(NetworkError, match=r"shape \(64, 3, 3, 3\), not \(64, 3, 11, 11\)"):
        read_weights(str(path))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "model_type is bert"),
        ({"model_type": "mine", "auto_map": {"AutoModel": "mine.Net"}}, "model_type is mine"),
        ({"depths": [1, 2]}, "its weights lack"),
    ],
)
def test_a_folder_that_is_no_whole_image_model_is_refused(change, message, training, tmp_path):
    config = shutil.copytree(training.network.backbone, tmp_path / "net") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(NetworkError, match=message):
        pretrained(str(config.parent))


def test_a_transformer_for_one_band_takes_any_patch_and_fetches_no_code(tmp_path):
    from transformers import ViTConfig, ViTForImageClassification

    config = ViTConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, num_channels=1)
    ViTForImageClassification(config).save_pretrained(tmp_path)
    fetching = dict.fromkeys(("attn_implementation", "_attn_implementation_internal"), "no such kernel")
    (tmp_path / "config.json").write_text(json.dumps(config.to_dict() | fetching))
    backbone = pretrained(str(tmp_path))
    assert backbone.model.config._attn_implementation == "sdpa"
    np.testing.assert_allclose(backbone.embed(UNSEEN[:2].repeat(3, axis=1)), backbone.embed(UNSEEN[:2]), atol=1e-6)


def test_the_default_backbone_tells_rough_from_smooth():
    try:
        pretrained(name := PatchSettings().backbone)
    except NetworkError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
    few = TrainingSet(patches(IS_FOREST[:4]), CLASSES[:4], network=Network(name))
    assert (learner("cnn").fit(few, {"film": 0}, 0, 1).classify(UNSEEN[:4])[0] == CLASSES[:4]).all()
