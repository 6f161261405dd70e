"""A pretrained backbone under a linear layer: frozen, or then fine-tuned."""

from collections.abc import Mapping
from copy import deepcopy
from typing import ClassVar

from releve.udfs.learners.base import Parameter, Parameters, TrainingSet
from releve.udfs.model import Model
from releve.udfs.networks import require_extra
from releve.udfs.networks.learner import AUGMENTATION, NetworkLearner


class CnnLearner(NetworkLearner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "c": Parameter(0.1, 1e-6, 1e6, False, "The inverse of the penalty on the last layer's weights."),
        **AUGMENTATION,
        "copies": Parameter(2, 0, 50, True, "Aged copies of each patch that the last layer is fitted to."),
        "fine_tune": Parameter(0, 0, 1, True, "1 goes on to train the whole backbone, with AdamW."),
        "epochs": Parameter(5, 1, 1000, True, "Passes over the patches in fine-tuning."),
        "learning_rate": Parameter(1e-5, 1e-8, 1, False, "Of fine-tuning."),
        "batch_size": Parameter(32, 1, 4096, True, "Patches in each step of fine-tuning."),
    }

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        require_extra()
        from torch.optim import AdamW

        from releve.udfs.networks.backbone import pretrained
        from releve.udfs.networks.training import descend, fit_head

        chosen = self.with_defaults(parameters)
        model = fit_head(pretrained(training.network.backbone), training, chosen, seed, threads)
        if not chosen["fine_tune"]:
            return model
        # From a fitted last layer, since a random one's first steps would undo what the backbone knows.
        model.body = deepcopy(model.body)
        return descend(model, AdamW, training, chosen, seed, threads)


LEARNER = CnnLearner()
