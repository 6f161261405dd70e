"""Fitting a network's last layer alone, or all its layers by gradient descent."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from releve.udfs.learners.base import TrainingSet
from releve.udfs.networks import NetworkError
from releve.udfs.networks.augmentation import View, with_flips
from releve.udfs.networks.embeddings import embeddings
from releve.udfs.networks.model import NetworkModel
from releve.udfs.networks.running import DEVICE

if TYPE_CHECKING:
    from releve.udfs.networks.backbone import Backbone

_SHARD = 16 if DEVICE.type == "cpu" else 64
"""Images in one pass. A batch's passes run on several threads and are added in order, so threads change nothing."""
_LONGEST_GRADIENT = 5.0
_AGED_SHARE = 2 / 3


def fit_head(
    backbone: "Backbone", training: TrainingSet, chosen: Mapping[str, float], seed: int, threads: int
) -> NetworkModel:
    """Logistic regression on the standardised outputs of a backbone that stays as it is."""
    from sklearn.linear_model import LogisticRegression

    rows, flips, weights = _examples(training, chosen)
    copies = range(int(chosen["copies"]) if chosen["film"] else 0)
    ages = [View(), *(View(0, chosen["film"], (seed, copy)) for copy in copies)]
    views = [(row, age._replace(flip=flip)) for age in ages for row, flip in zip(rows, flips.tolist(), strict=True)]
    classes = np.unique(training.classes)
    if len(classes) == 1:
        return NetworkModel(classes, backbone, np.zeros((1, backbone.width)), np.zeros(1), is_frozen=True)
    outputs = embeddings(backbone, training.features, views, threads).astype(np.float64)
    centre, spread = outputs.mean(axis=0), outputs.std(axis=0)
    # An output that hardly varies here would otherwise swamp the rest on other imagery.
    spread = np.maximum(spread, max(np.median(spread) / 10, 1e-6))
    outputs -= centre
    outputs /= spread
    # A patch's copies share its weight, so that c means the same for any number of them.
    regression = LogisticRegression(C=chosen["c"], max_iter=1000).fit(
        outputs, np.tile(training.classes[rows], len(ages)), np.tile(weights / len(ages), len(ages))
    )
    slopes, intercepts = regression.coef_ / spread, regression.intercept_
    if len(classes) == 2:
        slopes, intercepts = np.concatenate([-slopes, slopes]) / 2, np.concatenate([-intercepts, intercepts]) / 2
    return NetworkModel(classes, backbone, slopes, intercepts - slopes @ centre, is_frozen=True)


def descend(
    start: NetworkModel,
    optimiser: Callable[..., torch.optim.Optimizer],
    training: TrainingSet,
    chosen: Mapping[str, float],
    seed: int,
    threads: int,
) -> NetworkModel:
    """Minimises cross-entropy, with new views in each epoch. The body of `start` is changed in place."""
    head = [torch.tensor(own, device=DEVICE, requires_grad=True) for own in (start.weights, start.intercepts)]
    parameters = [*start.body.parameters(), *head]
    stepper = optimiser(parameters, lr=chosen["learning_rate"])
    rows, flips, weights = _examples(training, chosen)
    targets, random = np.searchsorted(start.classes, training.classes[rows]), np.random.default_rng(seed)

    def gradients(examples: NDArray, shares: NDArray, films: NDArray, draw: int) -> tuple[torch.Tensor, ...]:
        views = (View(flips[own], film, (draw,)) for own, film in zip(examples, films, strict=True))
        images = np.stack([view.of(training.features[row]) for view, row in zip(views, rows[examples], strict=True)])
        dropout = (chosen["dropout"], torch.Generator().manual_seed(draw)) if "dropout" in chosen else ()
        scores = torch.nn.functional.linear(start.body(torch.tensor(images, device=DEVICE), *dropout), *head)
        losses = torch.nn.functional.cross_entropy(
            scores, torch.tensor(targets[examples], device=DEVICE), reduction="none"
        )
        return torch.autograd.grad((losses * losses.new_tensor(shares)).sum(), parameters, materialize_grads=True)

    with ThreadPoolExecutor(threads if DEVICE.type == "cpu" else 1) as pool:
        for epoch in range(int(chosen["epochs"])):
            # Batches are of like size, since a last one of a few patches would end each epoch on a wild step.
            for batch in np.array_split(random.permutation(len(rows)), -(-len(rows) // int(chosen["batch_size"]))):
                films = chosen["film"] * (random.random(len(batch)) < _AGED_SHARE)
                cuts = range(_SHARD, len(batch), _SHARD)
                shards = [np.split(own, cuts) for own in (batch, weights[batch] / len(batch), films)]
                stepper.zero_grad()
                for found in pool.map(gradients, *shards, random.integers(2**62, size=len(cuts) + 1).tolist()):
                    for own, gradient in zip(parameters, found, strict=True):
                        own.grad = gradient if own.grad is None else own.grad + gradient
                if not torch.nn.utils.clip_grad_norm_(parameters, _LONGEST_GRADIENT).isfinite():
                    raise NetworkError(
                        f"The network's training broke down in epoch {epoch + 1}. Lower its learning_rate, which is "
                        f"{chosen['learning_rate']:g}."
                    )
                stepper.step()
    stepper.zero_grad()
    slopes, intercepts = (own.detach().cpu().numpy() for own in head)
    return NetworkModel(start.classes, start.body, slopes, intercepts, is_frozen=False)


def _examples(training: TrainingSet, chosen: Mapping[str, float]) -> tuple[NDArray, NDArray, NDArray]:
    """The row, flip and weight of each. Classes are balanced, if asked, after the flips."""
    rows, flips = with_flips(training.classes, bool(chosen["flips"]))
    return rows, flips, replace(training, features=rows, classes=training.classes[rows]).weights()
