"""The learners that a study can name. Each is a module of this package with a `LEARNER` in it."""

import importlib
import pkgutil
from functools import cache

from releve.udfs.learners.base import Learner


def learner_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"]


@cache
def learner(name: str) -> Learner:
    if name not in learner_names():
        raise KeyError(name)
    return importlib.import_module(f"{__name__}.{name}").LEARNER
