"""What becomes of each cell or object of a map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, REJECTIONS, ClassCentres, Decision
from releve.warehouse.features.cells import Cells
from releve.warehouse.features.states import NODATA_REASONS, USABLE
from releve.warehouse.modelling.ensemble import Ensemble, judged
from releve.warehouse.settings.experiment import DecisionSettings
from releve.warehouse.storage.maps import Outcome


class Asked(NamedTuple):
    is_asked: NDArray[np.bool_]
    """For each cell that was read."""
    decision: Decision
    """For those that were asked."""


class Classifier:
    """An ensemble, asked about what a reader found."""

    def __init__(self, ensemble: Ensemble, centres: Sequence[ClassCentres], settings: DecisionSettings) -> None:
        self.ensemble, self.settings, self._centres = ensemble, settings, centres
        self.wanted = ensemble.used_features(settings)
        """The features to compute."""
        self._required = ensemble.required_features(settings)

    def ask(self, cells: Cells, names: Sequence[str], with_probabilities: bool = False) -> Asked:
        """`names` are the columns of `cells`, which may hold more than is wanted. The decision is not yet judged."""
        ensemble, positions = self.ensemble, {name: position for position, name in enumerate(names)}
        is_asked = cells.state == USABLE
        for name in self._required:
            is_asked &= ~np.isnan(cells.features[:, positions[name]])
        if not is_asked.any():
            nothing = np.zeros(0, np.uint8)
            layers = dict.fromkeys(ensemble.layers(self.settings), np.zeros(0, np.float32))
            probabilities = np.zeros((len(ensemble.classes), 0), np.float32)
            return Asked(is_asked, Decision(nothing, np.zeros(0, np.float32), nothing, probabilities, **layers))
        features = cells.features
        if list(names) != list(ensemble.features) or not is_asked.all():
            # Each column goes where the models expect it. Those that they never use hold 0.
            asked, wanted = np.flatnonzero(is_asked), set(self.wanted)
            columns = np.zeros((len(ensemble.features), len(asked)), np.float32)
            for name, column in zip(ensemble.features, columns, strict=True):
                if name in wanted:
                    # In its default mode, `take` writes to a copy first.
                    features[:, positions[name]].take(asked, out=column, mode="clip")
            features = columns.T
        images = None if cells.images is None else cells.images[is_asked]
        answers = ensemble.ask_each(features, self.settings, self._centres, images, with_probabilities)
        return Asked(is_asked, ensemble.combine(answers, features, self.settings, with_probabilities))

    def decide(self, cells: Cells, names: Sequence[str]) -> Asked:
        is_asked, decision = self.ask(cells, names)
        return Asked(is_asked, judged(decision, self.settings))


class Outcomes:
    """The numbers under which a map stores what became of its cells."""

    def __init__(self, classes: Sequence[str], masks: Sequence[str]) -> None:
        # These follow the order of the states, so that a state is the outcome of whatever no model is asked about.
        self.all = [
            *(Outcome(None, "nodata", reason) for reason in ("missing_feature", *NODATA_REASONS)),
            *(Outcome(None, "masked", mask) for mask in masks),
        ]
        self._first_rejection, self._first_class = len(self.all), len(self.all) + len(REJECTIONS)
        self.all += [Outcome(None, "rejected", reason) for reason in REJECTIONS]
        self.all += [Outcome(name, "classified") for name in classes]

    def masked_as(self, reason: str) -> int:
        return self.all.index(Outcome(None, "masked", reason))

    def of(self, state: NDArray, asked: Asked) -> NDArray[np.uint16]:
        outcome, decision = state.astype(np.uint16), asked.decision
        outcome[asked.is_asked] = np.where(
            decision.rejection == ACCEPTED,
            decision.classes + np.uint16(self._first_class),
            decision.rejection + np.uint16(self._first_rejection - 1),
        )
        return outcome
