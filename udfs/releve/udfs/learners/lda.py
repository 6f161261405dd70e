"""Linear discriminant analysis as R's MASS fits it, with shrinkage for many features."""

from collections.abc import Mapping
from typing import ClassVar

from numpy.typing import NDArray

from releve.udfs.lda import Scatter
from releve.udfs.learners.base import Learner, Parameter, Parameters, TrainingSet
from releve.udfs.linear import LinearModel
from releve.udfs.model import Model


class LdaLearner(Learner):
    parameters: ClassVar[Mapping[str, Parameter]] = {
        "shrinkage": Parameter(
            None,
            0,
            1,
            False,
            "How far correlations between features are shrunk: 0 is plain LDA, and 1 ignores them. "
            "By default Ledoit and Wolf's estimate.",
        ),
    }

    def fit(self, training: TrainingSet, parameters: Parameters, seed: int, threads: int) -> Model:
        scatter = Scatter(training.features, training.classes, training.balance_classes)
        return scatter.model(parameters.get("shrinkage"))

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        return LinearModel.from_arrays(arrays)

    def _classify_left_out(self, training: TrainingSet, counts: NDArray, parameters: Parameters, seed: int) -> NDArray:
        taken = counts > 0
        scatter = Scatter(training.features[taken], training.classes[taken], training.balance_classes, counts[taken])
        return scatter.model(parameters.get("shrinkage")).classify(training.features[~taken])[0]


LEARNER = LdaLearner()
