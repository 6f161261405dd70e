"""spyndex's catalogue of spectral indices."""

import importlib.util
import json
import math
import re
from functools import cache
from pathlib import Path
from typing import Any

_KERNEL = re.compile(r"\bk([NGR])([NGRBL])\b")


@cache
def formulas() -> dict[str, str]:
    indices = _data("spectral-indices-dict.json")["SpectralIndices"]
    return {name: _KERNEL.sub(_radial_kernel, index["formula"]) for name, index in indices.items()}


@cache
def constants() -> dict[str, float | None]:
    """Each constant's default, where it has one."""
    return {name: constant["default"] for name, constant in _data("constants.json").items()}


@cache
def band_symbols() -> set[str]:
    return set(_data("bands.json"))


def _data(name: str) -> dict[str, Any]:
    # Importing spyndex would load pandas and more, to read the same file.
    spec = importlib.util.find_spec("spyndex")
    assert spec is not None and spec.origin is not None
    return json.loads((Path(spec.origin).parent / "data" / name).read_bytes())


def _radial_kernel(match: re.Match[str]) -> str:
    """kNR and its like, with the length scale that kNDVI's authors advise: the mean of the two values."""
    first, second = match.groups()
    return f"({math.e} ** (-2 * (({first} - {second}) / ({first} + {second})) ** 2))"
