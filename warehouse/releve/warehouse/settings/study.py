"""The whole study file, and reading it."""

import tomllib
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator
from pydantic_core import ErrorDetails

from releve.warehouse.errors import StudyError, did_you_mean, listing
from releve.warehouse.settings.base import Name, OneOrMany, Settings
from releve.warehouse.settings.compute import ComputeSettings
from releve.warehouse.settings.experiment import ExperimentSettings
from releve.warehouse.settings.labels import ClassSettings, LabelSettings, PathOrSection, VectorSettings
from releve.warehouse.settings.layers import LayerSettings, LayerZoneSettings, PolygonZoneSettings
from releve.warehouse.settings.sensor import SensorSettings
from releve.warehouse.settings.validation import ValidationSettings

STUDY_FILE = "study.toml"


def _kind_of_zone(section: Any) -> str:
    is_layer = "from_layer" in section if isinstance(section, dict) else isinstance(section, LayerZoneSettings)
    return "(layer)" if is_layer else "(polygons)"


ZoneSettings = Annotated[
    Annotated[PolygonZoneSettings, Tag("(polygons)")] | Annotated[LayerZoneSettings, Tag("(layer)")],
    Discriminator(_kind_of_zone),
]


class StudySettings(Settings):
    """The top of the study file."""

    crs: str | None = None
    """Coordinate system of objects, samples and zones, in metres. By default the first sensor's, or the local UTM zone."""  # noqa: E501
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds sampling, folds and learners."""
    area: Annotated[VectorSettings, PathOrSection] | None = None
    """The study boundary. By default, the footprints of all scenes."""
    sensors: dict[Name, SensorSettings] = Field(min_length=1)
    labels: Annotated[list[LabelSettings], OneOrMany] = []
    legend: dict[str, ClassSettings] = {}
    layers: dict[Name, LayerSettings] = {}
    zones: dict[Name, ZoneSettings] = {}
    experiments: dict[Name, ExperimentSettings] = Field(min_length=1)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)

    @property
    def parents(self) -> dict[str, str]:
        return {name: entry.parent for name, entry in self.legend.items() if entry.parent}

    @property
    def codes(self) -> dict[str, list[str]]:
        return {name: entry.codes for name, entry in self.legend.items()}

    @property
    def layer_zones(self) -> dict[str, LayerZoneSettings]:
        return {key: zone for key, zone in self.zones.items() if isinstance(zone, LayerZoneSettings)}

    @property
    def elevation_layers(self) -> list[str]:
        return [name for name, layer in self.layers.items() if layer.kind == "elevation"]

    @property
    def elevation_zones(self) -> dict[str, LayerZoneSettings]:
        """The sections of [zones] that cut an elevation layer into bands."""
        return {key: zone for key, zone in self.layer_zones.items() if zone.from_layer in self.elevation_layers}

    @property
    def patch_sizes_m(self) -> list[float]:
        return sorted({own.patches.size_m for own in self.with_variants.values() if own.unit == "patch"})

    @cached_property
    def with_variants(self) -> dict[str, ExperimentSettings]:
        """Every experiment, each followed by its variants."""
        found = {}
        for name, experiment in self.experiments.items():
            found[name] = experiment
            for variant, changes in experiment.variants.items():
                where, whole_name = f"[experiments.{name}.variants.{variant}]", f"{name}_{variant}"
                if whole_name in self.experiments or whole_name in found or "variants" in changes:
                    raise ValueError(f"{where} needs a name of its own, as {whole_name}, and cannot have variants.")
                try:
                    found[whole_name] = experiment.variant(variant)
                except ValidationError as error:
                    raise ValueError(f"{where}: {' '.join(map(_explain, error.errors()))}") from None
        return found

    @model_validator(mode="after")
    def _names_lead_somewhere(self) -> Self:
        for name, experiment in self.with_variants.items():
            if not self.labels and not experiment.trained:
                raise ValueError(f"labels is missing, and [experiments.{name}] has to learn from some. Add [[labels]].")
            sensors = [*experiment.sensors, *experiment.features.joined_sensors]
            _require(sensors, self.sensors, f"[experiments.{name}]", "sensors")
            if len(set(sensors)) < len(sensors):
                raise ValueError(f"[experiments.{name}] names a sensor twice: {listing(sensors)}. Remove one.")
        for name, zone in self.layer_zones.items():
            _require([zone.from_layer], self.layers, f"[zones.{name}]", "layers")
            if self.layers[zone.from_layer].kind != "classes" and not (zone.step or zone.breaks):
                raise ValueError(f"[zones.{name}] needs step or breaks, such as step = 200.")
        return self


def _require(names: Iterable[str], known: Collection[str], section: str, kind: str) -> None:
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" The {kind} are: {listing(known) or 'none'}."
            raise ValueError(f'{section} names "{name}", but there is no [{kind}.{name}].{hint}')


def read_settings(root: Path) -> StudySettings:
    path = root / STUDY_FILE
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise StudyError(
            f"{root} has no {STUDY_FILE}. Give a study's folder, or make one with `releve init`."
        ) from None
    except UnicodeDecodeError:
        raise StudyError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise StudyError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and paths need / or single quotes."
        ) from None
    return parse_settings(document, str(path))


def parse_settings(document: dict[str, Any], source: str) -> StudySettings:
    try:
        return StudySettings.model_validate(document)
    except ValidationError as error:
        raise StudyError("\n".join(f"{source}: {_explain(problem)}" for problem in error.errors())) from None


def _explain(problem: ErrorDetails) -> str:
    # Tags of alternatives are in brackets, and mean nothing to the reader.
    where = ".".join(
        str(part + 1 if isinstance(part, int) else part) for part in problem["loc"] if str(part)[0] not in "(["
    )
    if problem["type"] == "missing":
        return f"{where} is missing. Add it."
    if problem["type"] == "value_error":
        return f"{f'in {where}, ' if where else ''}{problem['ctx']['error']}"
    return f"{where} is {problem['input']!r}. {problem['msg']}."
