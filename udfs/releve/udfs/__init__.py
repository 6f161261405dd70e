"""Arrays in, arrays out: learners, scorers and image features."""

import importlib
from typing import Any

# Each name is imported when it is first used, so that importing the package loads nothing heavy.
_MODULE_OF = {
    "fast_predictor": "predictor",
    "glcm_texture": "descriptors.glcm",
    "morphological_profile": "descriptors.morphology",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
