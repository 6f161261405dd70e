"""A recipe is a file in this package: the settings of one experiment, and nothing else."""

import tomllib
from importlib.resources import files
from typing import Any

from releve.warehouse.errors import StudyError, did_you_mean, listing


def recipe_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in files(__name__).iterdir() if file.name.endswith(".toml"))


def recipe(name: str) -> dict[str, Any]:
    if name not in recipe_names():
        hint = did_you_mean(name, recipe_names()) or f" The recipes are: {listing(recipe_names())}."
        raise StudyError(f'There is no recipe "{name}".{hint}')
    return tomllib.loads((files(__name__) / f"{name}.toml").read_text(encoding="utf-8"))
