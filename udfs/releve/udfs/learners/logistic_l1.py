"""Logistic regression of each class against the rest, with an L1 penalty that sets most weights to zero."""

from releve.udfs.penalised import PenalisedLearner
from releve.udfs.penalised_fits import Lasso

LEARNER = PenalisedLearner(Lasso)
