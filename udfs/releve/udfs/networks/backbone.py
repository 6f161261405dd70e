"""A pretrained image network from Hugging Face or a folder. Only transformers' own code ever runs."""

import hashlib
import inspect
import json
import threading
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from transformers.models.auto import modeling_auto

from releve.udfs.networks import NetworkError
from releve.udfs.networks.running import DEVICE, IMAGENET, as_input, in_batches

SMALLEST_SIDE = 96
"""Smaller patches are enlarged, since the last layers would see them as a pixel or two."""
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
# These would have transformers fetch code or another model.
_FETCHING = ("attn_implementation", "experts_implementation", "auto_map", "quantization_config", "backbone")
# transformers changes PyTorch's global state while it builds a model.
_BUILDING = threading.Lock()

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Backbone(torch.nn.Module):
    """Gives the mean of its last layer over the image. Dropout is off and batch statistics fixed, in training too."""

    def __init__(self, model: Any, description: Mapping[str, Any]) -> None:
        super().__init__()
        self.model, self.description = model, dict(description)
        takes = inspect.signature(model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in takes else {}
        self._step = step if isinstance(step := getattr(model.config, "patch_size", 1), int) else 1
        self.eval().to(DEVICE)
        with torch.inference_mode():
            self.width: int = self(torch.zeros(1, 1, 1, 1, device=DEVICE)).shape[1]

    @classmethod
    def untrained(cls, description: Mapping[str, Any]) -> Self:
        with _BUILDING:
            return cls(
                transformers.AutoModel.from_config(_config(description["config"]), dtype=torch.float32), description
            )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        side = -(-max(images.shape[-1], SMALLEST_SIDE) // self._step) * self._step
        values = as_input(images, side, self.description["image_mean"], self.description["image_std"])
        if getattr(self.model.config, "num_channels", 3) == 1:
            values = values.mean(dim=1, keepdim=True)
        last = self.model(pixel_values=values, **self._options).last_hidden_state
        return last.mean(dim=(2, 3) if last.ndim == 4 else 1)

    def embed(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        return in_batches(self, images, self.width)

    @cached_property
    def digest(self) -> bytes:
        """Of the weights that it has when first asked."""
        digest = hashlib.sha256(json.dumps(self.description, sort_keys=True).encode())
        for tensor in self.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.digest()


def pretrained(source: str | None) -> Backbone:
    """Shared by all callers, so copy it before training it."""
    if not source:
        raise NetworkError("No backbone is named. Set backbone to a name on Hugging Face, or to a folder.")
    folder = Path(source) if Path(source).exists() else _downloaded(source)
    with _BUILDING:
        return _read(source, folder, tuple(file.stat().st_mtime_ns for file in sorted(folder.glob("*"))))


def _downloaded(source: str) -> Path:
    """A copy that is here is never updated, so that samples and maps meet the same weights."""
    name, _, revision = source.partition("@")

    def fetch(is_local: bool) -> Path:
        return Path(
            snapshot_download(name, revision=revision or None, allow_patterns=_FILES, local_files_only=is_local)
        )

    try:
        if any((folder := fetch(is_local=True)).glob("*.safetensors")):
            return folder
    except (OSError, ValueError):
        pass
    try:
        return fetch(is_local=False)
    except Exception as error:  # the client passes on those of its HTTP library
        raise NetworkError(
            f'The backbone "{source}" is no folder, and cannot be downloaded from Hugging Face: '
            f"{_first_line(error)}\nCheck its name and the connection. Or, on a machine that has one, run "
            f'`hf download {name} --local-dir backbone`, copy that folder into the study and set backbone = "backbone".'
        ) from None


@lru_cache(maxsize=2)
def _read(source: str, folder: Path, _stamps: tuple[int, ...]) -> Backbone:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        processor = folder / "preprocessor_config.json"
        scaling = IMAGENET | (json.loads(processor.read_bytes()) if processor.exists() else {})
        model, report = transformers.AutoModel.from_pretrained(
            folder,
            config=_config(config),
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        # A classifier's file often lacks the pooler, which is not used here.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key and "num_batches" not in key):
            raise ValueError(f"its weights lack {missing[0]}.")
        for key in {*report["missing_keys"]} & dict(model.named_parameters()).keys():
            model.get_parameter(key).data.zero_()
        return Backbone(model, {"config": config} | {key: scaling[key] for key in IMAGENET})
    except Exception as error:  # transformers, safetensors and each model have kinds of their own
        raise NetworkError(
            f'The backbone "{source}" cannot be used: {_first_line(error)}\nIt needs the config.json and '
            'model.safetensors of an image model that transformers knows, such as "microsoft/resnet-18".'
        ) from None


def _config(config: Mapping[str, Any]) -> Any:
    kinds = {
        *modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES,
        *modeling_auto.MODEL_FOR_BACKBONE_MAPPING_NAMES,
    }
    if "timm" in (kind := str(config.get("model_type"))) or kind not in kinds:
        raise ValueError(f"its model_type is {kind}, which is no image backbone of transformers' own.")

    def harmless(section: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in section.items() if not key.startswith(("_", *_FETCHING))}
        return {key: harmless(value) if isinstance(value, dict) else value for key, value in kept.items()}

    return transformers.CONFIG_MAPPING[kind].from_dict(harmless(config))


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
