"""Multinomial logistic regression with an L2 penalty."""

from releve.udfs.penalised import PenalisedLearner
from releve.udfs.penalised_fits import Ridge

LEARNER = PenalisedLearner(Ridge)
