"""A network that turns an image into numbers, and a linear layer that turns those into classes."""

import json
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import softmax

from releve.udfs.model import Model
from releve.udfs.networks.alexnet import AlexNet
from releve.udfs.networks.embeddings import recalled
from releve.udfs.networks.running import in_batches

_BODY = "body."


class NetworkModel(Model):
    """It takes uint8 (patches, bands, side, side) in place of features."""

    def __init__(self, classes: NDArray, body: Any, weights: NDArray, intercepts: NDArray, is_frozen: bool) -> None:
        """`weights` is (classes, the body's width). A frozen body's outputs may be known from training."""
        self.classes, self.body, self.is_frozen = classes, body, is_frozen
        self.weights, self.intercepts = weights.astype(np.float32), intercepts.astype(np.float32)

    def scores(self, features: NDArray) -> NDArray[np.floating]:
        outputs = recalled(self.body, features) if self.is_frozen else in_batches(self.body, features, self.body.width)
        # Unlike a matrix product, this rounds alike however many rows there are.
        return np.einsum("pw,cw->pc", outputs, self.weights, dtype=np.float64) + self.intercepts

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        return softmax(self.scores(features), axis=1)

    @property
    def used_features(self) -> NDArray[np.intp]:
        return np.empty(0, np.intp)

    def to_arrays(self) -> dict[str, NDArray]:
        description = np.frombuffer(json.dumps(self.body.description).encode(), np.uint8)
        head = {"classes": self.classes, "weights": self.weights, "intercepts": self.intercepts}
        body = {_BODY + name: tensor.cpu().numpy() for name, tensor in self.body.state_dict().items()}
        return {"description": description, **head, **body}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Self:
        description = json.loads(arrays["description"].tobytes())
        stored = {name.removeprefix(_BODY): torch.tensor(arrays[name]) for name in arrays if name.startswith(_BODY)}
        body: Any
        try:
            if "config" in description:
                from releve.udfs.networks.backbone import Backbone

                body = Backbone.untrained(description)
            else:
                body = AlexNet.untrained(description)
            body.load_state_dict(stored)
        except RuntimeError as error:
            raise ValueError("its weights do not fit its network") from error
        classes, weights, intercepts = arrays["classes"], arrays["weights"], arrays["intercepts"]
        if weights.shape != (len(classes), body.width) or intercepts.shape != classes.shape:
            raise ValueError("its last layer does not fit its classes")
        return cls(classes, body, weights, intercepts, is_frozen=False)
