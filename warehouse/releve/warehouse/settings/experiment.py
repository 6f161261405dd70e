"""[experiments.NAME]: one set of choices on one grid."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from releve.udfs.learners import learner, learner_names
from releve.warehouse.errors import did_you_mean, listing
from releve.warehouse.settings.analysis import AnalysisSettings
from releve.warehouse.settings.base import ClassText, Name, OneOrMany, Settings, Year
from releve.warehouse.settings.cleaning import CleaningSettings
from releve.warehouse.settings.features import FeatureSettings
from releve.warehouse.settings.objects import OBJECT_SOURCES, ObjectSettings
from releve.warehouse.settings.patches import PatchSettings
from releve.warehouse.settings.sampling import SamplingSettings
from releve.warehouse.settings.summary import SummarySettings

Percent = Annotated[float, Field(ge=0, le=100)]


class TrainingSettings(Settings):
    """How models are fitted."""

    model_per_year: bool = False
    """Fit each learner once per training year, and let the models vote. By default, once on all years."""
    balance_classes: bool = False
    """Weigh each class by the inverse of its frequency."""
    percentile_filter: tuple[Percent, Percent] | None = None
    """Train only on samples whose every feature lies within these percentiles of their class and year."""
    selection: Literal["none", "vsurf", "sffs"] = "none"
    """Select among the features, anew in each fold. The map then computes only those."""
    max_selected: int | None = Field(None, ge=1)
    """Keep only so many of the selected features, the best ranked first."""
    combine: Literal["vote", "blend"] = "vote"
    """Several learners vote; or inner folds choose among them, and up to three are blended into one model."""
    optional_features: dict[Name, Annotated[list[str], OneOrMany]] = {}
    """Groups of features that a blend tries with and without, each as patterns, such as { texture = "local*" }."""
    calibrate: bool = False
    """Calibrate each model's probabilities on inner folds, so that a threshold means the same for all."""
    hierarchy: bool = False
    """First tell the legend's parent classes apart, and then the classes within each."""
    vote_across_repeats: bool = False
    """Map by a vote of the models of each repeat's first fold. Each sample is tested by those that held it out."""
    budget: Literal["default", "paper"] = "default"
    """How far tuning and selection search: within a fixed number of fits, or with the papers' full settings."""

    @model_validator(mode="after")
    def _choices_fit(self) -> Self:
        if self.percentile_filter and self.percentile_filter[0] >= self.percentile_filter[1]:
            raise ValueError("percentile_filter needs the lower percentile first, such as [5, 95].")
        if self.optional_features and self.combine != "blend":
            raise ValueError('optional_features needs combine = "blend", which chooses among them.')
        if self.max_selected and self.selection == "none":
            raise ValueError('max_selected needs a selection, such as selection = "sffs".')
        return self


class DecisionSettings(Settings):
    """When a cell is rejected, though it was observed."""

    min_confidence: float = Field(0, ge=0, le=1)
    """Reject cells with a lower confidence."""
    min_margin: float = Field(0, ge=0, lt=1)
    """A model abstains unless its most probable class leads the next by more than this."""
    applicability: Literal["off", "show", "reject"] = "off"
    """Map how unlike the training samples each cell is, and perhaps reject those outside the area of applicability."""
    max_distance_z: float | None = None
    """A model abstains where a cell's distance from the centre of its class has a higher z-score."""
    distance_from: Literal["samples", "map"] = "samples"
    """Whose centre and usual distance: those of the class's training samples, or of the cells mapped as it."""
    accept_votes: int | None = Field(None, ge=1)
    """Votes that settle a cell. By default, a majority of the models: five of nine. Across repeats, half of them."""
    min_votes: int | None = Field(None, ge=1)
    """Votes below which a cell is rejected. From here up to accept_votes, the best model must agree. By default, a third of the models."""  # noqa: E501

    @property
    def needs_landscape(self) -> bool:
        return self.max_distance_z is not None and self.distance_from == "map"


class ExperimentSettings(Settings):
    """One set of choices, on the grid of its first sensor."""

    sensors: Annotated[list[Name], OneOrMany] = Field(min_length=1)
    """The sensors to train on and map. Their bands bind by name. Change uses the first that has the year."""
    train_years: Annotated[list[Year], OneOrMany] | None = Field(None, min_length=1)
    """Years whose labels train. By default, all. Labels of other mapped years only test."""
    map_years: Annotated[list[Year], OneOrMany] | None = None
    """Years to map. By default, all. An empty list validates without mapping."""
    trained: str | None = None
    """A folder of models that `releve apply` copied from another study. The experiment then maps without training."""
    unit: Literal["pixel", "object", "patch"] = "pixel"
    """What is classified. Objects are set under [objects], and patches under [patches]."""
    classes: list[ClassText] | None = Field(None, min_length=2)
    """Use only the labels of these classes."""
    masks: dict[Name, str] = {}
    """Ground to leave out, each a SQL condition on layers and features. Its name is the reason in the map."""
    learners: dict[str, dict[str, Annotated[list[float], OneOrMany]]] = Field({"forest": {}}, min_length=1)
    """The learners and their parameters. A list of values is tuned. Several vote, or are blended."""
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    decision: DecisionSettings = Field(default_factory=DecisionSettings)
    objects: ObjectSettings = Field(default_factory=ObjectSettings)
    patches: PatchSettings = Field(default_factory=PatchSettings)
    cleaning: CleaningSettings = Field(default_factory=CleaningSettings)
    summary: SummarySettings = Field(default_factory=SummarySettings)
    analysis: AnalysisSettings = Field(default_factory=AnalysisSettings)
    variants: dict[Name, dict[str, Any]] = {}
    """Other settings to compare on the same folds, each as the keys that differ. A variant is the experiment EXPERIMENT_NAME, and is mapped only if it sets map_years."""  # noqa: E501

    @model_validator(mode="after")
    def _a_blend_sees_one_thing(self) -> Self:
        if self.training.combine == "blend" and (
            networks := [own for own in self.learners if learner(own).sees_images]
        ):
            raise ValueError(
                f'combine = "blend" takes learners of features, and {networks[0]} looks at images. Let them vote, or '
                'give the others its view with features = ["embeddings"] under patches.'
            )
        return self

    def variant(self, name: str) -> "ExperimentSettings":
        """A variant's keys replace these, one by one within the sections."""
        merged = self.model_dump(exclude_unset=True, exclude={"variants", "analysis", "summary"})
        merged["analysis"] = {"bootstraps": self.analysis.bootstraps}
        for key, value in self.variants[name].items():
            is_section = isinstance(getattr(self, key, None), Settings) and isinstance(value, dict)
            merged[key] = merged.get(key, {}) | value if is_section else value
            if key == "objects" and is_section and value.keys() & set(OBJECT_SOURCES):
                merged[key] = (
                    dict.fromkeys(OBJECT_SOURCES)
                    | {k: v for k, v in merged[key].items() if k not in OBJECT_SOURCES}
                    | value
                )
        return ExperimentSettings.model_validate(merged)

    @field_validator("learners")
    @classmethod
    def _learners_take_these_parameters(
        cls, learners: dict[str, dict[str, list[float]]]
    ) -> dict[str, dict[str, list[float]]]:
        for name, grid in learners.items():
            if name not in learner_names():
                hint = did_you_mean(name, learner_names()) or f" The learners are {listing(learner_names())}."
                raise ValueError(f'unknown learner "{name}".{hint}')
            known = learner(name).parameters
            for key, values in grid.items():
                if key not in known:
                    hint = did_you_mean(key, known) or f" Its parameters are {listing(known)}."
                    raise ValueError(f'{name} has no parameter "{key}".{hint}')
                allowed = known[key]
                if not values or any(
                    not allowed.lowest <= value <= allowed.highest or (allowed.is_whole and value % 1)
                    for value in values
                ):
                    raise ValueError(
                        f"{key} of {name} is [{listing(f'{value:g}' for value in values)}]. Use "
                        f"{'whole ' if allowed.is_whole else ''}numbers from {allowed.lowest:g} to {allowed.highest:g}."
                    )
                grid[key] = [int(value) if allowed.is_whole else value for value in dict.fromkeys(values)]
        return learners
