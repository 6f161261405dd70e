"""Descriptors of the neighbourhood of each cell in a grey image.

Each is a module of this package with `SETTINGS` in it. The module's name is its key in the study file.
"""

import importlib
import pkgutil

from releve.udfs.descriptors.base import DescriptorSettings

# Models depend on the order of the features, so it is fixed for these. Any other follows them.
_FIRST = ("glcm", "morphology", "local", "binary_patterns", "gradients", "gabor")


def descriptor_settings() -> dict[str, type[DescriptorSettings]]:
    found = (module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")
    return {name: importlib.import_module(f"{__name__}.{name}").SETTINGS for name in (*_FIRST, *found)}
