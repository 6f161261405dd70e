"""The fitted models of an experiment, and how their answers become one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.decision import ACCEPTED, DISTANT, LOW_CONFIDENCE, ClassCentres, Decision, vote
from releve.udfs.learners import learner
from releve.udfs.model import Model
from releve.warehouse.errors import StudyError
from releve.warehouse.settings.experiment import DecisionSettings

VOTE = "ensemble"


class Member(NamedTuple):
    name: str
    learner: str
    model: Model

    def save(self, path: Path) -> None:
        np.savez(path, allow_pickle=False, **self.model.to_arrays())


@dataclass(frozen=True)
class Ensemble:
    """One model or several. Classes are positions in `classes`, and feature columns follow `features`."""

    members: Sequence[Member]
    best: int
    classes: Sequence[str]
    features: Sequence[str]
    may_be_missing: Sequence[str]
    """Features that some training sample lacked. The models know nothing of a gap in any other."""

    @classmethod
    def load(cls, root: Path, details: dict[str, Any]) -> Self:
        """From the details of an experiment's models in the manifest."""
        members = []
        for name, kind, path in details["members"]:
            try:
                with np.load(root / path, allow_pickle=False) as arrays:
                    members.append(Member(name, kind, learner(kind).load(arrays)))
            except (OSError, ValueError, KeyError) as error:
                raise StudyError(
                    f"The model {path} cannot be read ({error}). Delete it and use `releve run`."
                ) from None
        return cls(members, details["best"], details["classes"], details["features"], details["may_be_missing"])

    def details(self, paths: Sequence[str]) -> dict[str, Any]:
        members = [[member.name, member.learner, path] for member, path in zip(self.members, paths, strict=True)]
        return {**vars(self), "members": members}

    @property
    def name(self) -> str:
        return self.members[0].name if len(self.members) == 1 else VOTE

    def used_features(self) -> list[str]:
        used = np.unique(np.concatenate([member.model.used_features for member in self.members]))
        return [self.features[position] for position in used]

    def centres(self, landscape: NDArray) -> list[ClassCentres]:
        """For each member, from the classes that it gives an even sample of the mapped ground."""
        return [
            ClassCentres.measure(landscape, member.model.classify(landscape)[0], len(self.classes))
            for member in self.members
        ]

    def ask_each(
        self, features: NDArray, settings: DecisionSettings, centres: Sequence[ClassCentres] = ()
    ) -> list[Decision]:
        """Each member's answer. Given `centres`, it abstains where the cell is far from its class."""
        answers = []
        for position, member in enumerate(self.members):
            classes, confidence = member.model.classify(features)
            rejection = np.full(len(classes), ACCEPTED, np.uint8)
            if centres:
                rejection[centres[position].z_scores(features, classes) > settings.max_distance_z] = DISTANT
            answers.append(Decision(classes.astype(np.uint8), confidence, rejection))
        return answers

    def combine(self, answers: Sequence[Decision], settings: DecisionSettings) -> Decision:
        decision = answers[0]
        if len(answers) > 1:
            classes = np.array([answer.classes for answer in answers])
            abstains = np.array([answer.rejection != ACCEPTED for answer in answers])
            decision = vote(classes, abstains, self.best, settings.accept_votes, settings.min_votes)
        # Compared as float32, so that 0.6 of the trees is not less than 0.6.
        is_unsure = (decision.rejection == ACCEPTED) & (decision.confidence < np.float32(settings.min_confidence))
        return decision._replace(rejection=np.where(is_unsure, LOW_CONFIDENCE, decision.rejection).astype(np.uint8))
