"""Resampling an experiment's training groups. All learners and experiments draw the same resamples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from releve.udfs.learners import learner
from releve.udfs.learners.base import Parameters
from releve.udfs.out_of_bag import bootstrap_counts
from releve.warehouse.experiment import Experiment
from releve.warehouse.modelling.samples import SampleSet


class Bootstraps:
    def __init__(self, experiment: Experiment, samples: SampleSet) -> None:
        self._samples, self._experiment, self._study = samples, experiment, experiment.study
        self._rows = np.flatnonzero(samples.is_training)
        classes = samples.classes[self._rows]
        self.training = samples.training_set(self._rows, experiment)
        groups_of_class = np.bincount(np.unique([classes, samples.groups[self._rows]], axis=1)[0])
        # As in the folds, a class with one group trains and does not test.
        self._tests = groups_of_class[classes] > 1
        self.rows, self.classes = self._rows[self._tests], classes[self._tests]
        """The samples that `votes` has a column for, and their classes."""

    def counts(self, draws: int, repeat: int = 0) -> NDArray:
        """How often each resample holds each training sample."""
        by_group = bootstrap_counts(self._samples.group_names, draws, self._study.settings.seed + repeat)
        return by_group[:, self._samples.groups[self._rows]]

    def votes(
        self,
        learner_name: str,
        parameters: Parameters,
        counts: NDArray,
        repeat: int = 0,
        columns: Sequence[int] | None = None,
        threads: int | None = None,
    ) -> NDArray:
        """The class that each resample's model gives each sample that it left out, and -1 for the others."""
        training = (
            replace(self.training, features=self.training.features[:, list(columns)]) if columns else self.training
        )
        if learner(learner_name).sees_images:
            training = self._samples.training_set(self._rows, self._experiment, sees_images=True)
        seed = self._study.settings.seed + repeat
        votes = learner(learner_name).out_of_bag(training, counts, parameters, seed, threads or self._study.threads)
        return votes[:, self._tests]
