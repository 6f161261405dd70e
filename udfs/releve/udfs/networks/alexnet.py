"""AlexNet up to its last hidden layer, with the sizes and the names of weights that torchvision gives it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import nn

from releve.udfs.networks import NetworkError
from releve.udfs.networks.running import DEVICE, as_input

SMALLEST_SIDE = 67
"""Smaller patches are enlarged, since the strides would leave nothing of them."""
_MEAN, _SPREAD = 0.449, 0.226  # of ImageNet, over its three bands
_FIRST, _HIDDEN = "features.0.weight", "classifier.1.weight"


class AlexNet(nn.Module):
    def __init__(self, bands: int, width: int) -> None:
        """Its weights have shapes, and no values yet."""
        super().__init__()
        self.width, self.description = width, {"bands": bands, "width": width}
        with torch.device("meta"):
            self.features = nn.Sequential(
                nn.Conv2d(bands, 64, 11, stride=4, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2),
                nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2),
                nn.Conv2d(192, 384, 3, padding=1), nn.ReLU(),
                nn.Conv2d(384, 256, 3, padding=1), nn.ReLU(),
                nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2),
                nn.AdaptiveAvgPool2d(6), nn.Flatten(),
            )  # fmt: skip
            self.classifier = nn.ModuleDict({"1": nn.Linear(256 * 6 * 6, width), "4": nn.Linear(width, width)})

    @classmethod
    def untrained(cls, description: Mapping[str, Any]) -> Self:
        return cls(description["bands"], description["width"]).to_empty(device=DEVICE)

    @classmethod
    def from_scratch(cls, bands: int, width: int, seed: int) -> Self:
        """With He's random weights. PyTorch's smaller default ones barely move in a few hundred steps."""
        network, random = cls(bands, width).to_empty(device="cpu"), torch.Generator().manual_seed(seed)
        for weights in network.parameters():
            if weights.ndim == 1:
                nn.init.zeros_(weights)
            else:
                nn.init.kaiming_uniform_(weights, nonlinearity="relu", generator=random)
        return network.to(DEVICE)

    @classmethod
    def from_file(cls, bands: int, path: str) -> Self:
        """A grey image gives what the file's network gives for that grey in all its bands."""
        weights = read_weights(path)
        if weights[_FIRST].shape[1] != bands:
            weights[_FIRST] = weights[_FIRST].sum(dim=1, keepdim=True).expand(-1, bands, -1, -1) / bands
        network = cls(bands, len(weights[_HIDDEN])).to_empty(device=DEVICE)
        network.load_state_dict(weights)
        return network

    def forward(self, images: torch.Tensor, dropout: float = 0, random: torch.Generator | None = None) -> torch.Tensor:
        values = self.features(as_input(images, max(images.shape[-1], SMALLEST_SIDE), [_MEAN], [_SPREAD]))
        for layer in self.classifier.values():
            values = layer(values).relu()
            if dropout:
                # nn.Dropout draws from the global generator, which other threads' fits would share.
                is_kept = torch.rand(values.shape, generator=random) >= dropout
                values = values * is_kept.to(values.device) / (1 - dropout)
        return values


def read_weights(path: str) -> dict[str, torch.Tensor]:
    """All but the output layer, whose classes are not ours."""
    remedy = "Set weights to AlexNet's state dict as torchvision lays it out, in a .safetensors or .pth file."
    try:
        is_safetensors = Path(path).suffix.lower() == ".safetensors"
        held = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
        shapes = {name: tuple(tensor.shape) for name, tensor in held.items()}
    except Exception:  # a wrong file can fail the unpickler in any way
        raise NetworkError(f"{path} cannot be read as a file of weights and nothing else. {remedy}") from None
    first, hidden = shapes.get(_FIRST, ()), shapes.get(_HIDDEN, ())
    expected = AlexNet(1 if first[1:2] == (1,) else 3, hidden[0] if hidden else 4096).state_dict()
    for name, tensor in expected.items():
        if shapes.get(name) != tuple(tensor.shape):
            found = f"has the shape {shapes[name]}, not {tuple(tensor.shape)}" if name in shapes else "is missing"
            raise NetworkError(f"{path} holds another network: {name} {found}. {remedy}")
    return {name: held[name].float() for name in expected}
