"""Extremely randomized trees: a forest whose trees see every row, and draw their thresholds at random."""

from releve.udfs.learners.forest import ForestLearner


class ExtraTreesLearner(ForestLearner):
    has_random_thresholds = True


LEARNER = ExtraTreesLearner()
