"""What becomes of each cell or object of a map."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, REJECTIONS, ClassCentres
from releve.warehouse.features.states import NODATA_REASONS, USABLE
from releve.warehouse.modelling.ensemble import Ensemble
from releve.warehouse.settings.experiment import ExperimentSettings
from releve.warehouse.storage.maps import Outcome


class MapClassifier:
    def __init__(
        self,
        ensemble: Ensemble,
        centres: Sequence[ClassCentres],
        settings: ExperimentSettings,
        more_masks: Iterable[str],
    ) -> None:
        self._ensemble, self._centres, self._settings = ensemble, centres, settings.decision
        self.wanted = list(ensemble.features) if centres else ensemble.used_features()
        """The features to compute. A distance is measured over all of them, and a model needs only its own."""
        self._columns = [ensemble.features.index(name) for name in self.wanted]
        self._complete = [column for column, name in enumerate(self.wanted) if name not in ensemble.may_be_missing]
        # These follow the order of the states, so that a state is the outcome of whatever no model is asked about.
        self.outcomes = [
            *(Outcome(None, "nodata", reason) for reason in ("missing_feature", *NODATA_REASONS)),
            *(Outcome(None, "masked", mask) for mask in (*settings.masks, *more_masks)),
        ]
        self._first_rejection, self._first_class = len(self.outcomes), len(self.outcomes) + len(REJECTIONS)
        self.outcomes += [Outcome(None, "rejected", reason) for reason in REJECTIONS]
        self.outcomes += [Outcome(name, "classified") for name in ensemble.classes]

    def masked_as(self, reason: str) -> int:
        return self.outcomes.index(Outcome(None, "masked", reason))

    def classify(self, features: NDArray, state: NDArray) -> tuple[NDArray[np.uint16], NDArray[np.float32]]:
        """Each row's position in `outcomes`, and its confidence, which is NaN where no model was asked."""
        is_asked = state == USABLE
        for column in self._complete:
            is_asked &= ~np.isnan(features[:, column])
        outcome, confidence = state.astype(np.uint16), np.full(len(state), np.nan, np.float32)
        if is_asked.any():
            answers = self._ensemble.ask_each(self._as_trained(features, is_asked), self._settings, self._centres)
            classes, confidence[is_asked], rejection = self._ensemble.combine(answers, self._settings)
            outcome[is_asked] = np.where(
                rejection == ACCEPTED,
                classes + np.uint16(self._first_class),
                rejection + np.uint16(self._first_rejection - 1),
            )
        return outcome, confidence

    def _as_trained(self, features: NDArray, rows: NDArray[np.bool_]) -> NDArray:
        """Those rows, with each column where the models expect it. The columns that they never use hold 0."""
        width = len(self._ensemble.features)
        if len(self._columns) == width and rows.all():
            return features
        chosen = np.zeros((width, np.count_nonzero(rows)), np.float32)
        for values, column in zip(features.T, self._columns, strict=True):
            np.compress(rows, values, out=chosen[column])
        return chosen.T
