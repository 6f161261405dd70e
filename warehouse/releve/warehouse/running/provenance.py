"""The settings and software with which a result is computed."""

import json
import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata

from releve.warehouse.settings.study import StudySettings

_LIBRARIES = (
    *("releve", "duckdb", "ibis-framework", "pyarrow", "numpy", "scipy", "numba", "scikit-learn", "scikit-image"),
    *("lightgbm", "torch", "transformers", "rasterio", "pyproj", "shapely", "pyogrio", "spyndex", "dagster"),
)
_PASSWORD = re.compile(r'(?<=://)[^/"@]*@')
_URL_QUERY = re.compile(r'(://[^"?]*)\?[^"]*')


def setup_of(settings: StudySettings) -> dict[str, str]:
    """Each as JSON. Settings have their defaults filled in, variants spelt out, and no secret of a URL."""
    whole = settings.model_dump(mode="json", by_alias=True, exclude={"compute", "experiments"})
    whole["experiments"] = {
        name: own.model_dump(mode="json", by_alias=True, exclude={"variants"})
        for name, own in settings.with_variants.items()
    }
    return {"settings": _URL_QUERY.sub(r"\1", _PASSWORD.sub("", json.dumps(whole))), "software": _software()}


@cache
def _software() -> str:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return json.dumps(versions)
