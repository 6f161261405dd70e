"""The fitted models of an experiment, and how their answers become one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from releve.udfs.applicability import Applicability
from releve.udfs.compound import load_model
from releve.udfs.decision import ACCEPTED, DISTANT, LOW_CONFIDENCE, NOT_APPLICABLE, ClassCentres, Decision, vote
from releve.udfs.learners import learner
from releve.udfs.model import Model
from releve.warehouse.errors import StudyError
from releve.warehouse.patches import network_errors
from releve.warehouse.settings.experiment import DecisionSettings
from releve.warehouse.storage.arrays import SAFETENSORS, load_arrays

VOTE, BLEND = "ensemble", "blend"


class Member(NamedTuple):
    name: str
    learner: str
    """Or `BLEND`."""
    model: Model

    @property
    def sees_images(self) -> bool:
        return self.learner != BLEND and learner(self.learner).sees_images


@dataclass(frozen=True)
class Ensemble:
    """One model or several. Classes are positions in `classes`, and feature columns follow `features`."""

    members: Sequence[Member]
    best: int | None
    """The member that decides close votes. None among the equals of several repeats."""
    classes: Sequence[str]
    features: Sequence[str]
    may_be_missing: Sequence[str]
    """Features that some training sample lacked. The models know nothing of a gap in any other."""
    sample_centres: ClassCentres
    applicability: Applicability | None = None

    @classmethod
    def load(cls, root: Path, details: dict[str, Any]) -> Self:
        """From what `save` returned."""

        def read(path: str, build: Callable[[Any], Any]) -> Any:
            try:
                with network_errors():
                    return build(load_arrays(root / path))
            except (OSError, ValueError, KeyError, TypeError) as error:
                raise StudyError(f"The model {path} cannot be read ({error}). Delete it and run again.") from None

        members = [
            Member(name, kind, read(path, lambda arrays, kind=kind: load_model(kind, arrays)))  # type: ignore[misc]
            for name, kind, path in details["members"]
        ]
        centres = read(details["sample_centres"], lambda arrays: ClassCentres(**arrays))
        exemplars = details.get("applicability")
        applicability = read(exemplars, lambda arrays: Applicability(**arrays)) if exemplars else None
        plain = (details[key] for key in ("best", "classes", "features", "may_be_missing"))
        return cls(members, *plain, centres, applicability)  # type: ignore[call-arg]

    def save(self, store: Callable[[Mapping[str, NDArray], str], str]) -> dict[str, Any]:
        """Plain values, with the path at which `store` put each set of arrays, given a suffix."""
        members = [
            [own.name, own.learner, store(own.model.to_arrays(), SAFETENSORS if own.sees_images else ".npz")]
            for own in self.members
        ]
        measures = {"sample_centres": self.sample_centres, "applicability": self.applicability}
        return (
            vars(self) | {"members": members} | {key: own and store(vars(own), ".npz") for key, own in measures.items()}
        )

    @property
    def name(self) -> str:
        return self.members[0].name if len(self.members) == 1 else VOTE

    def used_features(self, settings: DecisionSettings) -> list[str]:
        """Those that a decision needs. A spectral distance is measured over all."""
        if settings.max_distance_z is not None:
            return list(self.features)
        used = used_columns(self.members)
        if self.applicability and settings.applicability != "off":
            used = np.union1d(used, self.applicability.columns)
        return [self.features[position] for position in used]

    def required_features(self, settings: DecisionSettings) -> list[str]:
        """A cell that lacks one of these is no data in the map."""
        return sorted({*self.used_features(settings)} - {*self.may_be_missing})

    def layers(self, settings: DecisionSettings) -> list[str]:
        """What its decisions say of a cell beside its class and confidence."""
        has = {
            "dissimilarity": self.applicability and settings.applicability != "off",
            "disagreement": len({member.learner for member in self.members}) > 1,
        }
        return [name for name, is_there in has.items() if is_there]

    def map_centres(self, landscape: NDArray) -> list[ClassCentres]:
        """For each member, from the classes that it gives an even sample of the mapped ground."""
        return [
            ClassCentres.measure(landscape, member.model.classify(landscape)[0], len(self.classes))
            for member in self.members
        ]

    def ask_each(
        self,
        features: NDArray,
        settings: DecisionSettings,
        centres: Sequence[ClassCentres] = (),
        images: NDArray | None = None,
        with_probabilities: bool = False,
    ) -> list[Decision]:
        """Each member's answer. It abstains by a small margin or, given `centres`, far from its class."""
        answers, keeps_probabilities = [], with_probabilities and len(self.members) == 1
        for position, member in enumerate(self.members):
            model, seen = member.model, images if member.sees_images else features
            assert seen is not None
            if settings.min_margin or keeps_probabilities:
                probabilities = np.zeros((len(self.classes), len(features)), np.float32)
                probabilities[model.classes] = model.predict_proba(seen).T
                answer = Decision.of(probabilities, settings.min_margin)
                answer = answer if keeps_probabilities else answer._replace(probabilities=None)
            else:
                classes, confidence = model.classify(seen)
                answer = Decision(classes.astype(np.uint8), confidence, np.full(len(classes), ACCEPTED, np.uint8))
            if centres:
                answer.rejection[centres[position].z_scores(features, answer.classes) > settings.max_distance_z] = (
                    DISTANT
                )
            answers.append(answer)
        return answers

    def combine(
        self,
        answers: Sequence[Decision],
        features: NDArray,
        settings: DecisionSettings,
        with_probabilities: bool = False,
    ) -> Decision:
        """One decision, which `judged` finishes."""
        decision = answers[0]
        if len(answers) > 1:
            decision = put_to_vote(answers, [member.learner for member in self.members], self.best, settings)
            if with_probabilities:
                shares = np.zeros((len(self.classes), len(features)), np.float32)
                for answer in answers:
                    shares[answer.classes, np.arange(len(features))] += (answer.rejection == ACCEPTED) / len(answers)
                decision = decision._replace(probabilities=shares)
        if self.applicability and settings.applicability != "off":
            decision = decision._replace(dissimilarity=self.applicability.dissimilarity(features))
        return decision


def used_columns(members: Sequence[Member]) -> NDArray[np.intp]:
    of_each = [member.model.used_features for member in members if not member.sees_images]
    return np.unique(np.concatenate([np.zeros(0, np.intp), *of_each]))


def put_to_vote(
    answers: Sequence[Decision], learners: Sequence[str], best: int | None, settings: DecisionSettings
) -> Decision:
    """`learners` names each answer's."""
    classes = np.array([answer.classes for answer in answers])
    abstains = np.array([answer.rejection for answer in answers])
    decision = vote(classes, abstains, best, settings.accept_votes, settings.min_votes)
    if len(kinds := set(learners)) == 1:
        return decision
    differing = np.zeros(classes.shape[1], np.float32)
    for kind in kinds:
        own = classes[np.array(learners) == kind]
        differing += vote(own, np.zeros(own.shape, bool), 0, None, None).classes != decision.classes
    return decision._replace(disagreement=differing / np.float32(len(kinds)))


def judged(decision: Decision, settings: DecisionSettings) -> Decision:
    """With the rejections that concern the decision as a whole."""
    rejection = decision.rejection.copy()
    # Compared as float32, so that 0.6 of the trees is not less than 0.6.
    rejection[(rejection == ACCEPTED) & (decision.confidence < np.float32(settings.min_confidence))] = LOW_CONFIDENCE
    if settings.applicability == "reject" and decision.dissimilarity is not None:
        rejection[is_outside(decision.dissimilarity)] = NOT_APPLICABLE
    return decision._replace(rejection=rejection)


def is_outside(dissimilarity: NDArray) -> NDArray[np.bool_]:
    """To the hundredth, as the map stores it."""
    return np.rint(100 * dissimilarity) > 100
