"""Models that are made of other models: on some of the features, in a hierarchy, or calibrated and blended."""

from collections.abc import Mapping

from numpy.typing import NDArray

from releve.udfs.compound.blend import Blend
from releve.udfs.compound.columns import OnColumns
from releve.udfs.compound.hierarchy import Hierarchy
from releve.udfs.learners import learner
from releve.udfs.model import Model

__all__ = ["Blend", "Hierarchy", "OnColumns", "load_model"]


def load_model(learner_name: str, arrays: Mapping[str, NDArray]) -> Model:
    """Any model from its `to_arrays`."""
    for kind in (Blend, Hierarchy, OnColumns):
        if kind.marker in arrays:
            return kind.load(learner_name, arrays, load_model)
    return learner(learner_name).load(arrays)
