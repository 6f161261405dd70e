"""A linear support vector machine for each class against the rest, as scikit-learn's LinearSVC."""

from releve.udfs.penalised import PenalisedLearner
from releve.udfs.penalised_fits import SquaredHinge

LEARNER = PenalisedLearner(SquaredHinge)
