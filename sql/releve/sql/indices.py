"""spyndex's catalogue of spectral indices, compiled to any arithmetic, Ibis's included."""

import ast
import cmath
import importlib.util
import json
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

_KERNEL = re.compile(r"\bk([NGR])([NGRBL])\b")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: lambda value: value,
}


class Index(NamedTuple):
    name: str
    formula: str
    symbols: tuple[str, ...]
    """Its bands and constants."""


def _data(name: str) -> dict[str, Any]:
    # Importing spyndex would load pandas and more, to read the same file.
    spec = importlib.util.find_spec("spyndex")
    assert spec is not None and spec.origin is not None
    return json.loads((Path(spec.origin).parent / "data" / name).read_bytes())


@cache
def catalogue() -> dict[str, Index]:
    indices = _data("spectral-indices-dict.json")["SpectralIndices"]
    formulas = {name: _KERNEL.sub(_radial_kernel, index["formula"]) for name, index in indices.items()}
    return {
        name: Index(name, formula, tuple(sorted(set(re.findall(r"\b[A-Za-z]\w*", formula)))))
        for name, formula in formulas.items()
    }


def _radial_kernel(match: re.Match[str]) -> str:
    """kNR and its like, with the length scale that kNDVI's authors advise: the mean of the two values."""
    first, second = match.groups()
    return f"({math.e} ** (-2 * (({first} - {second}) / ({first} + {second})) ** 2))"


def needs_reflectance(formula: str, bands: Collection[str], constants: Mapping[str, float]) -> bool:
    """Whether the index would rank cells differently if all bands were in another unit, as EVI would."""

    def value(unit: float, step: float) -> complex:
        spectrum = {band: unit * (0.11 + step * position**1.5) for position, band in enumerate(sorted(bands))}
        return complex(evaluate(formula, {**spectrum, **constants}))

    # Another unit may stretch and shift an index, but no more.
    plain, scaled = ([value(unit, step) for step in (0.013, 0.029, 0.047)] for unit in (1, 100))
    crossed = [(a[1] - a[0]) * (b[2] - b[0]) for a, b in ((plain, scaled), (scaled, plain))]
    return not cmath.isclose(*crossed, rel_tol=1e-6, abs_tol=1e-12)


@cache
def constants() -> dict[str, float | None]:
    """Each constant's default, where it has one."""
    return {name: constant["default"] for name, constant in _data("constants.json").items()}


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    def walk(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return number
            case ast.Name(id=symbol):
                return values[symbol]
            case ast.UnaryOp(op=sign, operand=operand):
                return _OPERATORS[type(sign)](walk(operand))
            case ast.BinOp(left=left, op=sign, right=right):
                return _OPERATORS[type(sign)](walk(left), walk(right))
        raise ValueError(f"{formula} is more than arithmetic")

    return walk(ast.parse(formula.strip(), mode="eval").body)
