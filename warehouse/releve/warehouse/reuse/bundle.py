"""A trained experiment as a folder of plain files, which another study can map with."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from releve.warehouse.errors import StudyError
from releve.warehouse.storage.layout import FORMAT_VERSION, check_format

if TYPE_CHECKING:
    from releve.warehouse.experiment import Experiment

RECORD = "model.json"
BORROWED_STEPS = ("models", "days", "components", "grey_scales")
"""The models, and the choices that were made once for the features that they learned from."""


class Result(BaseModel):
    """A step's entry, with files by their names in the folder."""

    files: dict[str, list[str]]
    attachments: list[str]
    rows: dict[str, int]
    details: dict[str, Any]

    @property
    def paths(self) -> list[str]:
        return [*self.attachments, *(path for own in self.files.values() for path in own)]


class Bundle(BaseModel):
    format: int = FORMAT_VERSION
    origin: str
    """Says where it was trained, and how well it did there."""
    cell_size_m: float
    wavelengths_nm: dict[str, float]
    usual_sizes: dict[str, tuple[float, float]]
    """The range of a few bands, by which other units are told."""
    results: dict[str, Result]

    @classmethod
    def of(cls, experiment: "Experiment") -> "Bundle":
        path = experiment.study.inputs.path(experiment.settings.trained or "") / RECORD
        try:
            document = json.loads(path.read_bytes())
            check_format(document["format"], path)
            return cls.model_validate(document)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise StudyError(
                f"trained under {experiment.section} needs {path}, which cannot be read ({type(error).__name__}). "
                "Restore it, or make the study again with `releve apply`."
            ) from None


def copy_results(experiment: "Experiment", folder: Path) -> dict[str, Result]:
    """Its files are named after their content, so they can share one folder."""
    study, results = experiment.study, {}
    folder.mkdir(parents=True, exist_ok=True)
    for name in BORROWED_STEPS:
        if entry := study.manifest.entries.get(f"{experiment.name}/{name}"):
            paths = Result(**vars(entry)).paths
            for path in paths:
                shutil.copyfile(study.root / path, folder / Path(path).name)
            results[name] = Result(**renamed(vars(entry), {path: Path(path).name for path in paths}))
    return results


def renamed(value: Any, names: dict[str, str]) -> Any:
    """Plain values, with these texts replaced wherever they stand."""
    if isinstance(value, dict):
        return {key: renamed(own, names) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [renamed(own, names) for own in value]
    return names.get(value, value) if isinstance(value, str) else value
