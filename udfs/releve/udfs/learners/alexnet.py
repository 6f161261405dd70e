"""AlexNet, trained as in "Assessing Changes in Mountain Treeline Ecotones over 30 Years Using CNNs and Historical
Aerial Images"."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from releve.udfs.learners.base import Parameter, Parameters, TrainingSet
from releve.udfs.model import Model
from releve.udfs.networks import require_extra
from releve.udfs.networks.learner import AUGMENTATION, NetworkLearner


class AlexNetLearner(NetworkLearner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "epochs": Parameter(30, 1, 1000, True, "Passes over the patches."),
        "learning_rate": Parameter(0.01, 1e-8, 1, False, "Of averaged stochastic gradient descent (ASGD)."),
        "batch_size": Parameter(64, 1, 4096, True, "Patches in each step."),
        "dropout": Parameter(
            0.2, 0, 0.9, False, "The share of units dropped after each hidden, fully connected layer."
        ),
        "hidden_units": Parameter(4096, 2, 4096, True, "In each of those layers, unless a file of weights says."),
        **AUGMENTATION,
    }

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        require_extra()
        from torch.optim import ASGD

        from releve.udfs.networks.alexnet import AlexNet
        from releve.udfs.networks.model import NetworkModel
        from releve.udfs.networks.training import descend

        chosen, bands, classes = self.with_defaults(parameters), training.features.shape[1], np.unique(training.classes)
        if path := training.network.weights:
            body = AlexNet.from_file(bands, path)
        else:
            body = AlexNet.from_scratch(bands, int(chosen["hidden_units"]), seed)
        start = NetworkModel(classes, body, np.zeros((len(classes), body.width)), np.zeros(len(classes)), False)
        return descend(start, ASGD, training, chosen, seed, threads)


LEARNER = AlexNetLearner()
