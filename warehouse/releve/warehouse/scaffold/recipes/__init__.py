"""A recipe is a file in this package: the settings of one experiment, and any that it needs elsewhere in the study."""

import tomllib
from importlib.resources import files
from typing import Any, NamedTuple

from releve.warehouse.errors import StudyError, did_you_mean, listing

_DEFAULT = "automatic"


class Recipe(NamedTuple):
    experiment: dict[str, Any]
    every_sensor: dict[str, Any]
    study: dict[str, Any]


def recipe_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in files(__name__).iterdir() if file.name.endswith(".toml"))


def recipe(name: str | None) -> Recipe:
    name = name or _DEFAULT
    if name not in recipe_names():
        hint = did_you_mean(name, recipe_names()) or f" The recipes are: {listing(recipe_names())}."
        raise StudyError(f'There is no recipe "{name}".{hint}')
    experiment = tomllib.loads((files(__name__) / f"{name}.toml").read_text(encoding="utf-8"))
    return Recipe(experiment, experiment.pop("every_sensor", {}), experiment.pop("study", {}))
