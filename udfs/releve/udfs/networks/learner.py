"""What the learners that look at images share. This module imports no PyTorch."""

from collections.abc import Mapping

from numpy.typing import NDArray

from releve.udfs.learners.base import Learner, Parameter
from releve.udfs.model import Model
from releve.udfs.networks import require_extra

AUGMENTATION = {
    "flips": Parameter(1, 0, 1, True, "1 adds flipped copies of the patches of rare classes."),
    "film": Parameter(1, 0, 2, False, "How strongly training patches are aged to look like old film. 0 is not at all."),
}


class NetworkLearner(Learner):
    sees_images = True

    def load(self, arrays: Mapping[str, NDArray]) -> Model:
        require_extra()
        from releve.udfs.networks.model import NetworkModel

        return NetworkModel.from_arrays(arrays)
