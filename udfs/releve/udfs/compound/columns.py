"""A model that was fitted on some of the features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.compound.parts import Loader, pack, unpack
from releve.udfs.model import Model


@dataclass(eq=False)
class OnColumns(Model):
    marker: ClassVar[str] = "only_columns"
    model: Model
    columns: NDArray[np.intp]

    def __post_init__(self) -> None:
        self.classes = self.model.classes

    @classmethod
    def of(cls, model: Model, columns: NDArray[np.intp], width: int) -> Model:
        """`columns` rise. The model itself where they are all."""
        return model if len(columns) == width else cls(model, columns)

    def predict_proba(self, features: NDArray) -> NDArray[np.floating]:
        return self.model.predict_proba(features[:, self.columns])

    def scores(self, features: NDArray) -> NDArray[np.floating]:
        return self.model.scores(features[:, self.columns])

    def classify(self, features: NDArray) -> tuple[NDArray, NDArray[np.float32]]:
        return self.model.classify(features[:, self.columns])

    @property
    def used_features(self) -> NDArray[np.intp]:
        return self.columns[self.model.used_features]

    def to_arrays(self) -> dict[str, NDArray]:
        return {self.marker: self.columns, **pack([self.model])}

    @classmethod
    def load(cls, learner_name: str, arrays: Mapping[str, NDArray], load: Loader) -> Self:
        return cls(unpack(arrays, [learner_name], load)[0], arrays[cls.marker].astype(np.intp))
