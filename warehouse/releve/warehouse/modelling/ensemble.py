"""The fitted models of an experiment, and how their answers become one."""

from collections.abc import Callable, Mapping, Sequence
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


@dataclass(frozen=True)
class Ensemble:
    """One model or several. Classes are positions in `classes`, and feature columns follow `features`."""

    members: Sequence[Member]
    best: int
    classes: Sequence[str]
    features: Sequence[str]
    may_be_missing: Sequence[str]
    """Features that some training sample lacked. The models know nothing of a gap in any other."""
    sample_centres: ClassCentres

    @classmethod
    def load(cls, root: Path, details: dict[str, Any]) -> Self:
        """From what `save` returned."""

        def read(path: str, build: Callable[[Any], Any]) -> Any:
            try:
                with np.load(root / path, allow_pickle=False) as arrays:
                    return build(arrays)
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise StudyError(f"The model {path} cannot be read ({error}). Delete it and run again.") from None

        members = [Member(name, kind, read(path, learner(kind).load)) for name, kind, path in details["members"]]
        centres = read(details["sample_centres"], lambda arrays: ClassCentres(**arrays))
        return cls(
            members, details["best"], details["classes"], details["features"], details["may_be_missing"], centres
        )

    def save(self, store: Callable[[Mapping[str, NDArray]], str]) -> dict[str, Any]:
        """Plain values, with the path at which `store` put each set of arrays."""
        members = [[name, kind, store(model.to_arrays())] for name, kind, model in self.members]
        return vars(self) | {"members": members, "sample_centres": store(vars(self.sample_centres))}

    @property
    def name(self) -> str:
        return self.members[0].name if len(self.members) == 1 else VOTE

    def used_features(self) -> list[str]:
        used = np.unique(np.concatenate([member.model.used_features for member in self.members]))
        return [self.features[position] for position in used]

    def map_centres(self, landscape: NDArray) -> list[ClassCentres]:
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
