"""Finding the steps in this package, and an order in which each comes after those that it needs."""

import importlib
import pkgutil
from functools import cache
from graphlib import TopologicalSorter

from releve.warehouse import steps
from releve.warehouse.reuse.stand_ins import with_stand_ins
from releve.warehouse.steps.base import Step
from releve.warehouse.study import Study


@cache
def step_kinds() -> list[type[Step]]:
    """Every class that names an asset."""
    modules = [importlib.import_module(f"{steps.__name__}.{own.name}") for own in pkgutil.iter_modules(steps.__path__)]
    return [
        kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type) and issubclass(kind, Step) and kind.__module__ == module.__name__
        if "name" in vars(kind) and "table" in vars(kind)
    ]


def study_steps(study: Study) -> tuple[dict[str, Step], dict[str, list[str]]]:
    """The study's steps by their keys, and the keys that each needs."""
    found = {
        step.key: step
        for kind in step_kinds()
        for experiment in (study.experiments.values() if kind.is_per_experiment else [None])
        for step in kind.instances(study, experiment)
    }
    found = with_stand_ins(found)
    needs = {key: [need.key for need in step.needs()] for key, step in found.items()}
    return {key: found[key] for key in TopologicalSorter(needs).static_order()}, needs
